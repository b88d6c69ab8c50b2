// Arithmetic on vectors and wxyz quaternions, as numpy's generalised ufuncs: numpy broadcasts, casts and iterates.
//
// In numpy itself each of these is dozens of calls, whose overhead would be most of the cost of fitting a short clip.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <Python.h>
#include <numpy/ndarraytypes.h>
#include <numpy/ufuncobject.h>

#include <array>
#include <cmath>

namespace surefoot {
namespace {

template <class Real>
using Vector = std::array<Real, 3>;
template <class Real>
using Quaternion = std::array<Real, 4>;
template <class Real>
using Matrix = std::array<Vector<Real>, 3>;

template <class Real, std::size_t size>
Real dot(const std::array<Real, size>& a, const std::array<Real, size>& b) {
  Real sum = 0;
  for (std::size_t i = 0; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

template <class Real, std::size_t size>
std::array<Real, size> scaled(std::array<Real, size> a, Real factor) {
  for (Real& entry : a) entry *= factor;
  return a;
}

// Zero stays zero.
template <class Real, std::size_t size>
std::array<Real, size> unit(const std::array<Real, size>& a) {
  const Real length = std::sqrt(dot(a, a));
  return length == 0 ? a : scaled(a, 1 / length);
}

template <class Real>
Vector<Real> cross(Vector<Real> a, Vector<Real> b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

template <class Real>
Quaternion<Real> multiply(Quaternion<Real> first, Quaternion<Real> second) {
  const auto [a, b, c, d] = first;
  const auto [w, x, y, z] = second;
  return {a * w - b * x - c * y - d * z, a * x + b * w + c * z - d * y, a * y - b * z + c * w + d * x,
          a * z + b * y - c * x + d * w};
}

template <class Real>
Quaternion<Real> inverse(Quaternion<Real> q) {
  return {q[0], -q[1], -q[2], -q[3]};
}

// v + w t + u x t, where u is the vector part and t = 2 u x v.
template <class Real>
Vector<Real> rotate(Quaternion<Real> q, Vector<Real> v) {
  const Vector<Real> u{q[1], q[2], q[3]}, t = scaled(cross(u, v), Real(2)), more = cross(u, t);
  return {v[0] + q[0] * t[0] + more[0], v[1] + q[0] * t[1] + more[1], v[2] + q[0] * t[2] + more[2]};
}

template <class Real>
Matrix<Real> to_matrix(Quaternion<Real> q) {
  const auto [w, x, y, z] = q;
  return {{{1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)},
           {2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)},
           {2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)}}};
}

// Each row of `outer` is the quaternion times one of its own entries; the largest is the most exact.
template <class Real>
Quaternion<Real> to_quaternion(Matrix<Real> m) {
  const auto [xx, xy, xz] = m[0];
  const auto [yx, yy, yz] = m[1];
  const auto [zx, zy, zz] = m[2];
  const Quaternion<Real> outer[] = {{1 + xx + yy + zz, zy - yz, xz - zx, yx - xy},
                                    {zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx},
                                    {xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy},
                                    {yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz}};
  int best = 0;
  for (int row = 1; row < 4; ++row) best = outer[row][row] > outer[best][best] ? row : best;
  return unit(outer[best]);
}

template <class Real>
Quaternion<Real> from_rotation_vector(Vector<Real> v) {
  const Real angle = std::sqrt(dot(v, v)), factor = angle == 0 ? Real(0.5) : std::sin(angle / 2) / angle;
  return {std::cos(angle / 2), v[0] * factor, v[1] * factor, v[2] * factor};
}

template <class Real>
Vector<Real> to_rotation_vector(Quaternion<Real> q) {
  const Vector<Real> u{q[1], q[2], q[3]};
  const Real sine = std::sqrt(dot(u, u));
  return sine == 0 ? u : scaled(u, std::copysign(Real(2), q[0]) * std::atan2(sine, std::abs(q[0])) / sine);
}

template <class Real>
Quaternion<Real> between(Vector<Real> first, Vector<Real> second) {
  const Vector<Real> start = unit(first), end = unit(second);
  Vector<Real> axis = cross(start, end);
  const Real sine = std::sqrt(dot(axis, axis));
  if (sine < Real(1e-10)) {
    axis = cross(cross(start, std::abs(start[0]) < Real(0.9) ? Vector<Real>{1, 0, 0} : Vector<Real>{0, 1, 0}), start);
  }
  return from_rotation_vector(scaled(unit(axis), std::atan2(sine, dot(start, end))));
}

template <class Real>
Vector<Real> normalise(Vector<Real> v) {
  return unit(v);
}

template <class Real>
Vector<Real> within(Matrix<Real> axes, Vector<Real> v) {
  Vector<Real> result;
  for (int axis = 0; axis < 3; ++axis)
    result[axis] = axes[0][axis] * v[0] + axes[1][axis] * v[1] + axes[2][axis] * v[2];
  return result;
}

// Gram-Schmidt. Vectors that are zero or parallel still give a rotation.
template <class Real>
Matrix<Real> frame_along(Vector<Real> exact, Vector<Real> near) {
  const Vector<Real> x = unit(Vector<Real>{exact[0], exact[1], exact[2] + Real(1e-12)});
  Vector<Real> across = cross(x, near);
  if (dot(across, across) < Real(1e-20))
    across = cross(x, std::abs(x[1]) < Real(0.9) ? Vector<Real>{0, 1, 0} : Vector<Real>{1, 0, 0});
  const Vector<Real> y = unit(cross(across, x)), z = cross(x, y);
  return {{{x[0], y[0], z[0]}, {x[1], y[1], z[1]}, {x[2], y[2], z[2]}}};
}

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
}  // namespace surefoot

PyMODINIT_FUNC PyInit_rotations() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "rotations", nullptr, -1};
  if (PyUFunc_ImportUFuncAPI() < 0) return nullptr;
  PyObject* module = PyModule_Create(&definition);
  if (module && !surefoot::add_all(module)) Py_CLEAR(module);
  return module;
}
