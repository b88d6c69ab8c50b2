// Single vectors, wxyz quaternions and matrices by rows, laid out as numpy has them.
#pragma once

#include <array>
#include <cmath>

namespace surefoot::fitting {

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

using Point = Vector<double>;
using Axes = Matrix<double>;  // a frame, whose columns are its axes

inline Point operator+(const Point& a, const Point& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
inline Point operator-(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline Point operator*(double factor, const Point& a) { return scaled(a, factor); }
inline Point operator*(const Axes& m, const Point& v) { return {dot(m[0], v), dot(m[1], v), dot(m[2], v)}; }
inline Axes operator*(const Axes& a, const Axes& b) { return {within(b, a[0]), within(b, a[1]), within(b, a[2])}; }
inline Point column(const Axes& m, int axis) { return {m[0][axis], m[1][axis], m[2][axis]}; }
inline Axes transposed(const Axes& m) { return {column(m, 0), column(m, 1), column(m, 2)}; }
inline double length(const Point& v) { return std::sqrt(dot(v, v)); }

}  // namespace surefoot::fitting
