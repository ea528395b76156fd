// Riffle's streams and tensors, freed at the end of a scope.
#ifndef RIFFLE_BENCH_DEVICE_ARRAY_HPP
#define RIFFLE_BENCH_DEVICE_ARRAY_HPP

#include "compare.hpp"

struct DeviceStream {
    riffle_device *device = nullptr;
    riffle_stream *stream = nullptr;

    explicit DeviceStream(const char *name)
    {
        require(riffle_device_find(name, &device));
        require(riffle_stream_create(device, &stream));
    }
    DeviceStream(const DeviceStream &) = delete;
    ~DeviceStream() { riffle_stream_destroy(stream); }

    void finish(riffle_status queued) const
    {
        require(queued), require(riffle_stream_synchronize(stream));
    }
};

template <class T> struct DeviceArray {
    riffle_tensor *tensor = nullptr;
    riffle_view view;

    DeviceArray(const DeviceStream &place, const Array<T> &host)
    {
        require(riffle_tensor_create(place.device, ::view(host), &tensor));
        view = riffle_tensor_view(tensor);
        require(riffle_upload(::view(host), view));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() { riffle_tensor_destroy(tensor); }

    Array<T> fetched() const
    {
        Array<T> host(view.shape[0]);
        require(riffle_download(view, ::view(host)));
        return host;
    }
};

#endif
