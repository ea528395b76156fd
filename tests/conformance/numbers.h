/* Numbers of every type as long doubles, which hold them all exactly. NaT reads as NaN. */
#ifndef RIFFLE_TESTS_NUMBERS_H
#define RIFFLE_TESTS_NUMBERS_H

#include "kernels.h"

#include <math.h>

typedef long double number;

bool is_float(riffle_type type);
bool is_integer(riffle_type type);

number lowest_of(riffle_type type);
number highest_of(riffle_type type);

number number_at(riffle_type type, const void *array, size_t index);

/* To the nearest float of the type, or the even one of two. */
number rounded_to(riffle_type type, number x);
/* The spacing of the type's floats around x. */
number ulp_of(riffle_type type, number x);
/* The integer of the type with the same low bits. */
number wrapped_to(riffle_type type, uint64_t bits);
uint64_t low_bits(number x);

/* Tells the zeros apart, and takes NaNs as equal. */
bool same_number(number a, number b);

/* A mix of the extremes, small numbers and any bits. */
void *mixed_numbers(riffle_type type, size_t count);

/* Whether to try this type. Devices compile a kernel for each, so they try `count` at full effort,
 * and other ones for another seed. */
bool is_sampled(riffle_type type, size_t count);

/* Cuts work into the smallest pieces that the back end allows, or leaves the tuning row alone. */
const char *random_parameters(void);

#endif
