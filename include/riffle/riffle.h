/* Riffle: array primitives at memory speed. Valid C11 and C++11.
 * Any thread may call any function at any time, unless its comment says otherwise. */
#ifndef RIFFLE_RIFFLE_H
#define RIFFLE_RIFFLE_H

#include <riffle/arena.h>
#include <riffle/copy.h>
#include <riffle/device.h>
#include <riffle/elementwise.h>
#include <riffle/graph.h>
#include <riffle/group.h>
#include <riffle/histogram.h>
#include <riffle/interop.h>
#include <riffle/kernel.h>
#include <riffle/matmul.h>
#include <riffle/memory.h>
#include <riffle/merge.h>
#include <riffle/quantize.h>
#include <riffle/reduce.h>
#include <riffle/select.h>
#include <riffle/sort.h>
#include <riffle/sorted.h>
#include <riffle/status.h>
#include <riffle/stream.h>
#include <riffle/tensor.h>
#include <riffle/view.h>

#endif
