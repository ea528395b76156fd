/* What the operations on sorted data share. */
#ifndef RIFFLE_PYTHON_SORTED_H
#define RIFFLE_PYTHON_SORTED_H

#include "binding.h"

/* Numbers and times in native order, and byte strings. */
static inline bool is_key(const array *input)
{
    PyArray_Descr *dtype = input->dtype;
    return input->view.type != RIFFLE_BYTES || dtype->type_num == NPY_STRING ||
           (dtype->type_num == NPY_VOID && !PyDataType_HASFIELDS(dtype));
}

/* All these functions end with the same arguments. */
enum { COMMON_ARGUMENTS = 3 };

typedef struct sorted_call {
    bool descending, assume_sorted;
    const char *parameters;
    riffle_device *device;
    PyArray_Descr *dtype; /* of the keys */
    size_t bytes;         /* of the inputs */
    riffle_stream *stream;
    PyThreadState *state;
    PyObject *results; /* a list */
    bool is_counted;   /* the results are cut to `length` */
    result_length length;
} sorted_call;

typedef reading sorted_function(sorted_call *call, PyObject *const *arguments);

/* Gives the one result, or a tuple of several. */
PyObject *call_sorted(sorted_function *function, Py_ssize_t own_arguments,
                      PyObject *const *arguments, Py_ssize_t count);

reading read_argument(sorted_call *call, PyObject *object, array *column);
/* All keys of a call have one dtype. */
reading read_keys(sorted_call *call, PyObject *object, riffle_view *keys);

/* Takes the reference, which may be null after a failure. */
bool add_result(sorted_call *call, PyObject *result);
/* A new result of one dimension. Those of one call are all counted, or none is. */
bool add_list(sorted_call *call, PyArray_Descr *dtype, size_t capacity, bool is_counted,
              riffle_view *view);

/* The operation goes between these two. */
bool start_call(sorted_call *call);
reading finish_call(sorted_call *call, riffle_status status);

bool add_search(PyObject *module);

#endif
