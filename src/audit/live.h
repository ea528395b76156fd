/* Measures a device against the tables in force, for an audit. */
#ifndef RIFFLE_AUDIT_LIVE_H
#define RIFFLE_AUDIT_LIVE_H

#include "audit/audit.h"
#include "audit/subject.h"

typedef void progress_listener(const char *activity, size_t done, size_t total);

/* Gives the audit a class for each subject, with costs as its records and the row as its model. */
riffle_status measure_tables(const lab *l, subject_list *subjects, progress_listener *show,
                             audit *a);

#endif
