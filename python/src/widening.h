#ifndef RIFFLE_PYTHON_WIDENING_H
#define RIFFLE_PYTHON_WIDENING_H

#include "binding.h"

enum { MOST_ELEMENTWISE_FUNCTIONS = 24 };

/* Each is a riffle_type. */
typedef struct widening {
    uint8_t inputs, result;
} widening;

/* For one or two inputs; `read` is null for those that are no arrays. It needs conversion unless
 * plain casts of the arrays keep every value. */
reading find_widening(size_t number, const char *name, PyObject *const *objects,
                      const array *const *read, Py_ssize_t count, widening *found);

PyObject *set_widening_rules(PyObject *module, PyObject *function);

#endif
