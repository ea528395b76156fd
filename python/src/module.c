/* The module itself, errors, devices and threads. */
#define RIFFLE_IMPORTS_NUMPY
#include "binding.h"

bool succeeded(riffle_status status)
{
    PyObject *kind = PyExc_ValueError;
    switch (status) {
    case RIFFLE_OK: return true;
    case RIFFLE_ERROR_TYPE: kind = PyExc_TypeError; break;
    case RIFFLE_ERROR_MEMORY: kind = PyExc_MemoryError; break;
    case RIFFLE_ERROR_UNAVAILABLE:
    case RIFFLE_ERROR_DEVICE: kind = PyExc_RuntimeError; break;
    default: break;
    }
    PyErr_Format(kind, "%s", riffle_last_error());
    return false;
}

int to_device(PyObject *name, void *result)
{
    const char *text;
    return PyArg_Parse(name, "s", &text) && succeeded(riffle_device_find(text, result));
}

static PyObject *empty_cache(PyObject *module, PyObject *name)
{
    (void)module;
    riffle_device *device;
    if (!to_device(name, &device)) return NULL;
    riffle_empty_cache(device);
    Py_RETURN_NONE;
}

static PyObject *describe_device(PyObject *module, PyObject *number)
{
    (void)module;
    size_t index = PyLong_AsSize_t(number);
    if (PyErr_Occurred()) return NULL;
    const riffle_device_info *info = riffle_device_describe(riffle_device_at(index));
    if (!info) Py_RETURN_NONE;
    return Py_BuildValue("ssssK", info->name, info->model, info->architecture, info->driver,
                         (unsigned long long)info->memory_bytes);
}

static PyObject *set_threads(PyObject *module, PyObject *arguments)
{
    (void)module;
    int threads;
    if (!PyArg_ParseTuple(arguments, "i", &threads) || !succeeded(riffle_set_threads(threads)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *get_threads(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return PyLong_FromLong(riffle_get_threads());
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyMethodDef functions[] = {
        {"describe_device", describe_device, METH_O, NULL},
        {"may_have_rounded", may_have_rounded, METH_O, NULL},
        {"empty_cache", empty_cache, METH_O, NULL},
        {"set_threads", set_threads, METH_VARARGS, NULL},
        {"get_threads", get_threads, METH_NOARGS, NULL},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "riffle._core", .m_size = -1,
                                     .m_methods = functions};
    riffle_device *cpu;
    if (PyArray_ImportNumPyAPI() < 0 || !succeeded(riffle_device_find("cpu", &cpu)) ||
        !prepare_results(cpu))
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module && !add_matmul(module)) Py_CLEAR(module);
    if (module &&
        (PyModule_AddStringConstant(module, "version", riffle_version()) < 0 ||
         !add_tensors(module) || !add_merge(module) || !add_sort(module) || !add_dlpack(module) ||
         !add_quantization(module) || !add_planner(module) || !add_elementwise(module) ||
         !add_reduce(module) || !add_select(module) || !add_graphs(module)))
        Py_CLEAR(module);
    if (module && !add_sorted(module)) Py_CLEAR(module);
    return module;
}
