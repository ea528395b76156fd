/* Text files that the build compiles in; see cmake/embed.cmake. */
#ifndef RIFFLE_BASE_EMBEDDED_H
#define RIFFLE_BASE_EMBEDDED_H

/* A list of these ends with a null name. */
typedef struct riffle_embedded_file {
    const char *name;
    const char *text;
} riffle_embedded_file;

extern const riffle_embedded_file riffle_embedded_tables[];
extern const riffle_embedded_file riffle_embedded_kernels[];

#endif
