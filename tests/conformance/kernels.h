/* Streams, events and graphs that last until release_arrays, and a kernel of the user's. */
#ifndef RIFFLE_TESTS_KERNELS_H
#define RIFFLE_TESTS_KERNELS_H

#include "reference.h"

riffle_stream *new_stream(void);
riffle_event *new_event(void);
/* It is capturing the test's stream. */
riffle_graph *new_graph(void);
riffle_tensor *new_variable(riffle_graph *graph, riffle_view like);
riffle_view temporary(riffle_graph *graph, riffle_view like);

/* out = 3 out + x, of 32-bit integers. */
riffle_status mix(riffle_stream *on, riffle_class kernel_class, riffle_view x, riffle_view out);

/* A device runs the calls between these as a graph, which needs few kernels for them all. */
void begin_batch(void);
void end_batch(void);

#endif
