/* The forms in which a judged audit is written, and the wording that they share. */
#ifndef RIFFLE_AUDIT_REPORT_H
#define RIFFLE_AUDIT_REPORT_H

#include "audit/audit.h"

void write_text_report(FILE *out, const audit *a);
void write_json_report(FILE *out, const audit *a);
void write_html_report(FILE *out, const audit *a);
void write_clusters_csv(FILE *out, const audit *a);

typedef struct finding_words {
    const char *key, *label, *heading;
} finding_words;

extern const finding_words words_for[FINDING_KINDS];

/* Short text that needs no escaping. */
typedef struct phrase {
    char text[256];
} phrase;

/* "2 mismatches", "No mismatch", "3 clusters, no model" */
phrase verdict_of(const audit *a);
/* The counts and the settings. */
phrase scope_of(const audit *a);
/* "3", "noise", "error", "several" */
phrase cluster_name(uint32_t cluster);
/* "0.25" or "25%" */
phrase distance_text(double amount, bool relative);
/* Why the finding is of its kind. `figures` is unused for a failure. */
phrase reason_for(const audit *a, const finding *f, const summary *figures);

/* Writes text as its medium needs. */
typedef void text_writer(FILE *out, const char *text);

/* The first few benchmarks of the finding, with their configurations. */
void write_benchmarks(FILE *out, const audit *a, const finding *f, text_writer *write);

/* False if a member before this one has its benchmark. */
static inline bool starts_benchmark(const audit *a, const finding *f, size_t member)
{
    return member == 0 || a->set.records[f->members[member]].benchmark !=
                              a->set.records[f->members[member - 1]].benchmark;
}

/* Text from the audit's user, as it may stand in an element or a quoted attribute. */
void write_html_text(FILE *out, const char *text);

/* An SVG picture of a class's records beside its model. `findings` are all that the class has. */
void write_plot(FILE *out, const audit *a, const finding *findings, size_t count);

#endif
