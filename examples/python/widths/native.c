#include <Python.h>

static PyObject *long_bits(PyObject *module, PyObject *nothing) {
    return PyLong_FromSize_t(8 * sizeof(long));
}

static PyMethodDef functions[] = {{"long_bits", long_bits, METH_NOARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", NULL, -1, functions};

PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&module); }
