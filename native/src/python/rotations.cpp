// Arithmetic on vectors and wxyz quaternions, as numpy's generalised ufuncs: numpy broadcasts, casts and iterates.
//
// In numpy itself each of these is dozens of calls, whose overhead would be most of the cost of fitting a short clip.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <Python.h>
#include <numpy/ndarraytypes.h>
#include <numpy/ufuncobject.h>

#include "fitting/rotations.h"

namespace surefoot::fitting {
namespace {

// How a number, or an array of them, lies in numpy's memory: it has one stride for each of its axes.
template <class Value>
struct Strided {
  static constexpr int axes = 0;
  static Value read(const char* at, const npy_intp*) { return *reinterpret_cast<const Value*>(at); }
  static void write(char* at, const npy_intp*, Value value) { *reinterpret_cast<Value*>(at) = value; }
};

template <class Entry, std::size_t size>
struct Strided<std::array<Entry, size>> {
  static constexpr int axes = 1 + Strided<Entry>::axes;
  static std::array<Entry, size> read(const char* at, const npy_intp* strides) {
    std::array<Entry, size> value;
    for (npy_intp i = 0; i < npy_intp(size); ++i) value[i] = Strided<Entry>::read(at + i * *strides, strides + 1);
    return value;
  }
  static void write(char* at, const npy_intp* strides, const std::array<Entry, size>& value) {
    for (npy_intp i = 0; i < npy_intp(size); ++i) Strided<Entry>::write(at + i * *strides, strides + 1, value[i]);
  }
};

// numpy gives each operand's step from one item to the next, and then the strides within each operand.
template <auto function>
struct Loop;

template <class Result, class Only, Result (*function)(Only)>
struct Loop<function> {
  static constexpr int inputs = 1;
  static void run(char** data, const npy_intp* counts, const npy_intp* steps, void*) {
    for (npy_intp i = 0; i < counts[0]; ++i) {
      const Result result = function(Strided<Only>::read(data[0] + i * steps[0], steps + 2));
      Strided<Result>::write(data[1] + i * steps[1], steps + 2 + Strided<Only>::axes, result);
    }
  }
};

template <class Result, class First, class Second, Result (*function)(First, Second)>
struct Loop<function> {
  static constexpr int inputs = 2;
  static void run(char** data, const npy_intp* counts, const npy_intp* steps, void*) {
    const npy_intp *first = steps + 3, *second = first + Strided<First>::axes;
    for (npy_intp i = 0; i < counts[0]; ++i) {
      const Result result = function(Strided<First>::read(data[0] + i * steps[0], first),
                                     Strided<Second>::read(data[1] + i * steps[1], second));
      Strided<Result>::write(data[2] + i * steps[2], second + Strided<Second>::axes, result);
    }
  }
};

template <auto single, auto twice>
bool add(PyObject* module, const char* name, const char* signature) {
  constexpr int inputs = Loop<single>::inputs;
  static PyUFuncGenericFunction loops[] = {Loop<single>::run, Loop<twice>::run};
  static void* unused[] = {nullptr, nullptr};
  static char types[2 * (inputs + 1)];
  for (int i = 0; i <= inputs; ++i) types[i] = NPY_FLOAT, types[inputs + 1 + i] = NPY_DOUBLE;
  PyObject* ufunc =
      PyUFunc_FromFuncAndDataAndSignature(loops, unused, types, 2, inputs, 1, PyUFunc_None, name, "", 0, signature);
  const bool added = PyModule_AddObjectRef(module, name, ufunc) == 0;
  Py_XDECREF(ufunc);
  return added;
}

#define SUREFOOT_ADD(name, signature) add<name<float>, name<double>>(module, #name, signature)

bool add_all(PyObject* module) {
  return SUREFOOT_ADD(cross, "(3),(3)->(3)") && SUREFOOT_ADD(multiply, "(4),(4)->(4)") &&
         SUREFOOT_ADD(inverse, "(4)->(4)") && SUREFOOT_ADD(rotate, "(4),(3)->(3)") &&
         SUREFOOT_ADD(to_matrix, "(4)->(3,3)") && SUREFOOT_ADD(to_quaternion, "(3,3)->(4)") &&
         SUREFOOT_ADD(from_rotation_vector, "(3)->(4)") && SUREFOOT_ADD(to_rotation_vector, "(4)->(3)") &&
         SUREFOOT_ADD(between, "(3),(3)->(4)") && SUREFOOT_ADD(within, "(3,3),(3)->(3)") &&
         SUREFOOT_ADD(normalise, "(3)->(3)") && SUREFOOT_ADD(frame_along, "(3),(3)->(3,3)");
}

}  // namespace
}  // namespace surefoot::fitting

PyMODINIT_FUNC PyInit_rotations() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "rotations", nullptr, -1};
  if (PyUFunc_ImportUFuncAPI() < 0) return nullptr;
  PyObject* module = PyModule_Create(&definition);
  if (module && !surefoot::fitting::add_all(module)) Py_CLEAR(module);
  return module;
}
