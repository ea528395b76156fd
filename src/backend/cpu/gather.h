/* Reading a tile of a program's array that is not dense. */
#ifndef RIFFLE_CPU_GATHER_H
#define RIFFLE_CPU_GATHER_H

#include "backend/program.h"

/* What is kept from one tile to the next: some whole rows of a wide matrix that lies by columns, or
 * copies of a row that repeats. */
typedef struct riffle_band riffle_band;

/* Fewer elements stay in the cache anyway. */
#define RIFFLE_LEAST_BANDED ((size_t)16384)

/* A multiple of the cache line; 0 if the array needs none. */
size_t riffle_band_bytes(const riffle_program_array *array, size_t bytes);
riffle_band *riffle_start_band(char *room);

void riffle_gather_line(char *to, const char *from, ptrdiff_t stride, size_t count, size_t bytes);

/* For both, `band` is null if the array needs none. The first gives null unless the elements lie
 * together somewhere. The second may clobber a cache line past a group of them or more. */
const char *riffle_find_tile(const riffle_program_array *array, size_t bytes, size_t begin,
                             size_t count, riffle_band *band);
void riffle_gather_tile(const riffle_program_array *array, size_t bytes, size_t begin, size_t count,
                        riffle_band *band, char *to);

#endif
