/* The methods of a Tensor that give views of it. */
#ifndef RIFFLE_PYTHON_VIEWS_H
#define RIFFLE_PYTHON_VIEWS_H

#include "binding.h"

PyObject *subscript(tensor_object *self, PyObject *key);
/* For iterating. */
PyObject *item_at(PyObject *self, Py_ssize_t index);
Py_ssize_t length_of(tensor_object *self);
PyObject *swap_axes(tensor_object *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *reverse_axes(tensor_object *self, void *nothing);
PyObject *reshape(tensor_object *self, PyObject *shape);

#endif
