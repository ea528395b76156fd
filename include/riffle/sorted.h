/* Work on sorted data.
 *
 * Keys have one dimension and one type. RIFFLE_BYTES keys are byte strings, ordered as by memcmp.
 * NaN and NaT come last in both directions, and -0 equals +0. Indices and counts are RIFFLE_I64.
 *
 * Any input may have a `length`. Where the data decides the number of results, the first output
 * needs a `length`, which receives it and stands for the other outputs too; what lies beyond it is
 * unspecified. If the results do not fit, that is an error, and the length still says how many
 * there are. Outputs overlap nothing. */
#ifndef RIFFLE_SORTED_H
#define RIFFLE_SORTED_H

#include <riffle/comparison.h>
#include <riffle/join.h>
#include <riffle/runs.h>
#include <riffle/search.h>
#include <riffle/sets.h>

#endif
