/* Room for a piece of a file, on the host and on the device that works on it. */
#ifndef RIFFLE_CLI_PIECE_H
#define RIFFLE_CLI_PIECE_H

#include "command.h"

typedef struct piece {
    riffle_tensor *host, *remote; /* the second is null on the CPU */
    char *data;                   /* of the host's */
} piece;

/* Call piece_destroy whatever the result. */
riffle_status piece_create(piece *p, riffle_device *device, riffle_type type, size_t capacity);
void piece_destroy(piece *p);

/* The first `count` elements, where the device has them. */
riffle_view piece_view(const piece *p, size_t count);
riffle_status piece_upload(const piece *p, size_t count);
riffle_status piece_download(const piece *p, size_t count);

#endif
