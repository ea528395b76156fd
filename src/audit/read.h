/* Files of measurements and of models. docs/audit.md specifies the formats. */
#ifndef RIFFLE_AUDIT_READ_H
#define RIFFLE_AUDIT_READ_H

#include "audit/records.h"

/* Both tell the format by the contents. Call records_free whatever the result. */
riffle_status read_measurements(const char *path, record_set *set);
/* One record for each class, so that the two have the same numbers. */
riffle_status read_model(const char *path, record_set *model);

/* The formats. `text` is UTF-8 with a zero at its end alone, and lines that end in '\n'. */
riffle_status read_csv(const char *text, bool is_model, record_set *set);
riffle_status read_json(char *text, record_set *set);
riffle_status read_exegesis(const char *text, record_set *set);

/* The line breaks between two places in a text. */
size_t count_lines(const char *begin, const char *end);

#endif
