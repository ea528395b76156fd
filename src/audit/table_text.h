/* Putting measured rows into the text of a table, whose other lines stay as they are. */
#ifndef RIFFLE_AUDIT_TABLE_TEXT_H
#define RIFFLE_AUDIT_TABLE_TEXT_H

#include "audit/subject.h"

/* The file's text, or a new table's if there is no file, with a row for each subject that has a
 * cost. For free(), whatever the result. */
riffle_status table_with_rows(const char *path, const subject_list *subjects, char **text);

#endif
