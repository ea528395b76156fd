/* Element types as files and users spell them. */
#ifndef RIFFLE_CLI_DTYPE_H
#define RIFFLE_CLI_DTYPE_H

#include "command.h"

typedef struct file_type {
    riffle_type type;
    bool big_endian;
    char code[32]; /* NumPy's, without the byte order: "f4", "M8[ns]"; empty if it has none */
    char name[48]; /* "float32", "datetime64[ns]" */
} file_type;

/* NumPy's form in a file: "<f4". False if that is no key type. */
bool type_from_descr(const char *descr, file_type *type);

/* That, NumPy's name or Riffle's: "float32", "f32". */
riffle_status type_from_option(const char *text, file_type *type);

#define KEY_TEXT_BYTES 32

/* Writes keys[index] so that it reads back exactly; a time as its ticks. False if that is no JSON
 * number: "nan", "inf", "-inf" or "NaT". */
bool format_key(riffle_type type, const char *keys, size_t index, char text[KEY_TEXT_BYTES]);

void swap_bytes(char *elements, size_t count, size_t element_bytes);

#endif
