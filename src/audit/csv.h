/* The cells of CSV (RFC 4180, with any separator) and the numbers in them. */
#ifndef RIFFLE_AUDIT_CSV_H
#define RIFFLE_AUDIT_CSV_H

#include "audit/support.h"

#define MOST_CELLS 128

/* A copy of one goes on from the same place. */
typedef struct csv_reader {
    const char *file, *next;
    size_t next_line;
    char separator;
    char *buffer; /* for the cells; as long as the text, with its zero */
} csv_reader;

/* Cells have no blanks around them. Empty ones at the end do not count, and those past `count` are
 * empty. */
typedef struct csv_row {
    size_t line, count;
    const char *cells[MOST_CELLS];
} csv_row;

/* The next row that is not empty, until the next call. At the end its count is 0. After a failure
 * the reader is at the next line. */
riffle_status csv_next_row(csv_reader *reader, csv_row *row);

/* '.' or ',' if the cell is a number that shows which is the decimal mark; 0 for "12" or "1,234".
 */
char csv_decimal_mark(const char *cell);

/* The other mark, or a space or apostrophe, may group thousands. With a `mark` of 0 neither is
 * allowed. */
bool csv_number(const char *cell, char mark, double *number);

/* Quoted where necessary, and kept from running as a formula in a spreadsheet. */
void csv_write_text(FILE *out, const char *text);

/* With no more digits than it takes to read the same number back. */
void csv_write_number(FILE *out, double number);

#endif
