// Three-dimensional vectors and matrices of lanes.
#pragma once

#include "math/lane.h"

namespace surefoot {

template <class Lane>
struct Vec3 {
  Lane x, y, z;

  static Vec3 of(const RealOf<Lane>* v) { return {splat<Lane>(v[0]), splat<Lane>(v[1]), splat<Lane>(v[2])}; }
  static Vec3 load(const Lane* v) { return {v[0], v[1], v[2]}; }
  void store(Lane* v) const { v[0] = x, v[1] = y, v[2] = z; }
  const Lane& operator[](int i) const { return i == 0 ? x : i == 1 ? y : z; }
  Lane& operator[](int i) { return i == 0 ? x : i == 1 ? y : z; }

  friend Vec3 operator+(const Vec3& a, const Vec3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend Vec3 operator-(const Vec3& a, const Vec3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend Vec3 operator-(const Vec3& a) { return {-a.x, -a.y, -a.z}; }
  friend Vec3 operator*(const Vec3& a, Lane s) { return {a.x * s, a.y * s, a.z * s}; }
  friend Vec3 operator*(const Vec3& a, RealOf<Lane> s) { return {a.x * s, a.y * s, a.z * s}; }
  void operator+=(const Vec3& b) { *this = *this + b; }
  void operator-=(const Vec3& b) { *this = *this - b; }
  friend Lane dot(const Vec3& a, const Vec3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
  friend Vec3 cross(const Vec3& a, const Vec3& b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  }
  friend Vec3 select(Mask<Lane> mask, const Vec3& a, const Vec3& b) {
    return {select(mask, a.x, b.x), select(mask, a.y, b.y), select(mask, a.z, b.z)};
  }
  // The nearest point of the box with these half sizes.
  friend Vec3 clamp(const Vec3& a, const Vec3& half) {
    return {clamp(a.x, -half.x, half.x), clamp(a.y, -half.y, half.y), clamp(a.z, -half.z, half.z)};
  }
};

// Stored by columns, so a rotation's columns are its frame's axes.
template <class Lane>
struct Mat3 {
  Vec3<Lane> x, y, z;

  const Vec3<Lane>& operator[](int i) const { return i == 0 ? x : i == 1 ? y : z; }
  friend Vec3<Lane> operator*(const Mat3& m, const Vec3<Lane>& v) { return m.x * v.x + m.y * v.y + m.z * v.z; }
  Vec3<Lane> transposed_times(const Vec3<Lane>& v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
  void operator+=(const Mat3& b) { x += b.x, y += b.y, z += b.z; }
};

template <class Lane>
struct Symmetric3 {
  Lane xx, yy, zz, xy, xz, yz;

  friend Vec3<Lane> operator*(const Symmetric3& m, const Vec3<Lane>& v) {
    return {m.xx * v.x + m.xy * v.y + m.xz * v.z, m.xy * v.x + m.yy * v.y + m.yz * v.z,
            m.xz * v.x + m.yz * v.y + m.zz * v.z};
  }
  friend Symmetric3 operator+(const Symmetric3& a, const Symmetric3& b) {
    return {a.xx + b.xx, a.yy + b.yy, a.zz + b.zz, a.xy + b.xy, a.xz + b.xz, a.yz + b.yz};
  }
  void operator+=(const Symmetric3& b) { *this = *this + b; }

  // Subtracts a a^T.
  void subtract_square(const Vec3<Lane>& a) {
    xx -= a.x * a.x, yy -= a.y * a.y, zz -= a.z * a.z, xy -= a.x * a.y, xz -= a.x * a.z, yz -= a.y * a.z;
  }

  // R M R^T.
  Symmetric3 rotated(const Mat3<Lane>& r) const {
    const Vec3<Lane> row_x{r.x.x, r.y.x, r.z.x}, row_y{r.x.y, r.y.y, r.z.y}, row_z{r.x.z, r.y.z, r.z.z};
    const Vec3<Lane> a = *this * row_x, b = *this * row_y, c = *this * row_z;
    return {dot(row_x, a), dot(row_y, b), dot(row_z, c), dot(row_y, a), dot(row_z, a), dot(row_z, b)};
  }

  // M^-1 v, by an LDL^T factorisation. Cramer's determinant would underflow for a small body.
  Vec3<Lane> solve(const Vec3<Lane>& v) const {
    const Lane l10 = xy / xx, l20 = xz / xx, d1 = yy - l10 * xy, e = yz - l20 * xy, l21 = e / d1;
    const Lane w1 = v.y - l10 * v.x;
    const Lane r2 = (v.z - l20 * v.x - l21 * w1) / (zz - l20 * xz - l21 * e);
    const Lane r1 = w1 / d1 - l21 * r2;
    return {v.x / xx - l10 * r1 - l20 * r2, r1, r2};
  }
};

// Of the symmetric matrix [a, c; c, b].
template <class Lane>
Lane larger_eigenvalue(Lane a, Lane b, Lane c) {
  const Lane spread = (a - b) / 2;
  return (a + b) / 2 + sqrt(spread * spread + c * c);
}

// A right-handed frame whose x is the given unit vector (Duff et al. 2017).
template <class Lane>
Mat3<Lane> frame_about(const Vec3<Lane>& n) {
  const Lane s = sign(n.z), a = -1 / (s + n.z), b = n.x * n.y * a;
  return {n, {1 + s * n.x * n.x * a, s * b, -s * n.x}, {b, s + n.y * n.y * a, -n.y}};
}

}  // namespace surefoot
