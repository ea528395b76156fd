/* New NumPy arrays. The system would clear every page of a large one, which takes longer than most
 * operations, so those get their memory from the CPU's caching allocator. NumPy owns it still. */
#include "binding.h"

#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* From here on, malloc tends to give freed memory back to the system. */
#define LEAST_CACHED ((size_t)256 << 10)

/* NumPy does not always know the size of what it frees. */
typedef union header {
    riffle_memory memory;
    char line[64];
} header;

static void *allocate(void *cpu, size_t bytes)
{
    riffle_memory memory;
    if (riffle_caching_allocator()->allocate(NULL, cpu, bytes + sizeof(header), &memory))
        return NULL;
    header *start = memory.handle;
    start->memory = memory;
    return start + 1;
}

static void *allocate_zeros(void *cpu, size_t count, size_t item_bytes)
{
    void *data = allocate(cpu, count * item_bytes);
    return data ? memset(data, 0, count * item_bytes) : NULL;
}

static void release(void *cpu, void *data, size_t bytes)
{
    (void)bytes;
    if (data) riffle_caching_allocator()->release(NULL, cpu, ((header *)data - 1)->memory);
}

/* A large part stays where it is, and the huge pages past it go back to the system. */
static void *resize(void *cpu, void *data, size_t bytes)
{
    header *start = (header *)data - 1;
    size_t had = start->memory.bytes - sizeof *start;
    if (bytes <= had && bytes >= (bytes < HUGE_PAGE ? had / 5 * 2 : had / 4)) {
        size_t kept = (bytes + sizeof *start + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
        if (kept < had) madvise((char *)start + kept, start->memory.bytes - kept, MADV_DONTNEED);
        return data;
    }
    void *moved = allocate(cpu, bytes);
    if (!moved) return NULL;
    memcpy(moved, data, bytes < had ? bytes : had);
    release(cpu, data, had);
    return moved;
}

static PyObject *handler;

typedef struct request {
    PyArray_Descr *dtype;
    int rank;
    const size_t *shape;
    PyArrayObject *model; /* of that shape, for the order of the axes; or null */
} request;

static PyObject *new_plain_array(const request *asked)
{
    Py_INCREF((PyObject *)asked->dtype);
    return asked->model ? PyArray_NewLikeArray(asked->model, NPY_KEEPORDER, asked->dtype, false)
                        : PyArray_NewFromDescr(&PyArray_Type, asked->dtype, asked->rank,
                                               (const npy_intp *)asked->shape, NULL, NULL, 0, NULL);
}

/* A handler that the user has set is left to do its work. */
static PyObject *new_large_array(const request *asked)
{
    PyObject *usual = PyDataMem_GetHandler();
    if (!usual) return NULL;
    PyObject *replaced = PyDataMem_SetHandler(usual == PyDataMem_DefaultHandler ? handler : usual),
             *result = replaced ? new_plain_array(asked) : NULL, *error[3];
    Py_XDECREF(replaced);
    PyErr_Fetch(&error[0], &error[1], &error[2]);
    replaced = PyDataMem_SetHandler(usual);
    Py_DECREF(usual);
    if (!replaced) Py_CLEAR(result);
    Py_XDECREF(replaced);
    if (error[0]) PyErr_Restore(error[0], error[1], error[2]);
    return result;
}

static PyObject *new_host_array(const request *asked)
{
    size_t bytes = (size_t)PyDataType_ELSIZE(asked->dtype);
    for (int axis = 0; axis < asked->rank; axis++)
        bytes *= asked->shape[axis];
    return bytes < LEAST_CACHED ? new_plain_array(asked) : new_large_array(asked);
}

PyObject *new_array(riffle_device *device, PyArray_Descr *dtype, int rank, const size_t *shape)
{
    return device ? new_tensor(device, dtype, rank, shape)
                  : new_host_array(&(request){dtype, rank, shape});
}

PyObject *new_array_like(PyArrayObject *model, PyArray_Descr *dtype)
{
    return new_host_array(
        &(request){dtype, PyArray_NDIM(model), (const size_t *)PyArray_DIMS(model), model});
}

bool prepare_results(riffle_device *cpu)
{
    static PyDataMem_Handler functions = {
        "riffle", 1, {NULL, allocate, allocate_zeros, resize, release}};
    functions.allocator.ctx = cpu;
    handler = PyCapsule_New(&functions, "mem_handler", NULL);
    return handler;
}
