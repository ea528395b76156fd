/* Copies. Both sides have the same type and shape, any strides, and no `length`. Of quantized
 * data they move only the integers. */
#ifndef RIFFLE_COPY_H
#define RIFFLE_COPY_H

#include <riffle/stream.h>
#include <riffle/view.h>

/* Within the stream's device. */
RIFFLE_API riffle_status riffle_copy(riffle_stream *stream, riffle_view from, riffle_view to);

/* From host memory into a view of a tensor, and back. Each follows the work of the streams that
 * have used the tensor, returns when the copy is done, and reports their first fault. */
RIFFLE_API riffle_status riffle_upload(riffle_view from, riffle_view to);
RIFFLE_API riffle_status riffle_download(riffle_view from, riffle_view to);

#endif
