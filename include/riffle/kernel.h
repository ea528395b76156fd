/* The caller's own kernels, on streams and in graphs. */
#ifndef RIFFLE_KERNEL_H
#define RIFFLE_KERNEL_H

#include <riffle/stream.h>
#include <riffle/view.h>

/* The units that a kernel keeps busy, by which a graph may interleave it with others. */
typedef enum riffle_class {
    RIFFLE_CLASS_OTHER,
    RIFFLE_CLASS_MATRIX,
    RIFFLE_CLASS_VECTOR,
    RIFFLE_CLASS_MIXED
} riffle_class;

#define RIFFLE_MAX_KERNEL_ARRAYS 32

/* Work on the indices below `count`. Everything but `context` is copied by the call. */
typedef struct riffle_user_kernel {
    const char *name; /* for messages; may be null */
    riffle_class kernel_class;
    size_t count;

    /* All the arrays that it touches, which it sees dense. It may also read those that it writes.
     */
    const riffle_view *reads;
    size_t read_count;
    const riffle_view *writes;
    size_t write_count;

    /* On the CPU: called for ranges of up to `tile` indices, from several threads at once, or with
     * a `tile` of 0, once for all. `arrays` has the reads and then the writes. A failure is a fault
     * of the stream. It must not use streams, events or tensors. */
    riffle_status (*function)(void *context, void *const *arrays, size_t begin, size_t end);
    void *context;
    size_t tile;

    /* On a device: statements of OpenCL C or CUDA for the index `i`, over the pointers in0, in1,
     * ... and out0, out1, ... Types are named u8, i32, f32 and so on in both. */
    const char *source;
} riffle_user_kernel;

RIFFLE_API riffle_status riffle_launch(riffle_stream *stream, const riffle_user_kernel *kernel);

#endif
