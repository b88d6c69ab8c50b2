// Unit quaternions, with their own series for the sine, cosine and arctangent: a C library's differ between machines.
#pragma once

#include "math/vectors.h"

namespace surefoot {

enum class Series { cosine, sine_over_x, arctangent_over_x };

template <Series Kind, int Term, class Real>
constexpr Real kCoefficient = [] {
  double value = Term % 2 ? -1 : 1;
  if (Kind == Series::arctangent_over_x) return value / (2 * Term + 1);
  for (int n = 2; n <= 2 * Term + (Kind == Series::sine_over_x); ++n) value /= n;
  return value;
}();

// A Taylor series in x^2, from term `First` up to `Terms`. After the first, Horner's rule takes two terms at a time,
// which halves the wait.
template <Series Kind, int Terms, int First = 0, class Lane>
SUREFOOT_INLINE Lane taylor(Lane square) {
  constexpr auto own = kCoefficient<Kind, First, RealOf<Lane>>, next = kCoefficient<Kind, First + 1, RealOf<Lane>>;
  if constexpr (First == 0) {
    return own + square * taylor<Kind, Terms, 1>(square);
  } else if constexpr (First + 1 == Terms) {
    return splat<Lane>(own);
  } else if constexpr (First + 2 == Terms) {
    return own + square * next;
  } else {
    return (own + square * next) + (square * square) * taylor<Kind, Terms, First + 2>(square);
  }
}

// Cody and Waite's reduction: 2 pi is split so that its first part times the turns is exact.
template <class Lane>
Lane less_whole_turns(Lane angle) {
  using Real = RealOf<Lane>;
  const Lane turns = round(angle * Real(0.15915494309189535));
  return (angle - turns * Real(6.28125)) - turns * Real(1.9353071795864769e-3);
}

template <class Lane>
struct HalfAngle {
  Lane cosine, sine;
};

template <class Lane>
struct Quat {
  static constexpr int kTerms = is_single<Lane> ? 7 : 11;  // of the series
  Lane w;
  Vec3<Lane> v;

  static Quat of(const RealOf<Lane>* q) { return {splat<Lane>(q[0]), Vec3<Lane>::of(q + 1)}; }
  static Quat load(const Lane* q) { return {q[0], Vec3<Lane>::load(q + 1)}; }
  void store(Lane* q) const { q[0] = w, v.store(q + 1); }

  // The turn by twice `half`, which is at most a little over pi / 2 long. The series are exact to rounding there.
  static Quat exponential(const Vec3<Lane>& half, Lane half_squared) {
    const Lane square = min(half_squared, splat<Lane>(2.5));
    return {taylor<Series::cosine, kTerms>(square), half * taylor<Series::sine_over_x, kTerms>(square)};
  }

  static Quat from_rotation_vector(const Vec3<Lane>& turn) {
    const Vec3<Lane> half = turn * RealOf<Lane>(0.5);
    return exponential(half, dot(half, half));
  }

  // The cosine and sine of half of any angle. Whole turns are taken out, which can only change a quaternion's sign.
  static HalfAngle<Lane> halve(Lane angle) {
    using Real = RealOf<Lane>;
    constexpr double pi = 3.14159265358979323846;
    const Lane turns = round(angle * Real(0.5 / pi));
    const Lane half = clamp(angle * Real(0.5) - turns * Real(pi), splat<Lane>(-1.58), splat<Lane>(1.58));
    return {taylor<Series::cosine, kTerms>(half * half), half * taylor<Series::sine_over_x, kTerms>(half * half)};
  }

  static Quat about(const Vec3<Lane>& axis, Lane angle) {
    const HalfAngle<Lane> half = halve(angle);
    return {half.cosine, axis * half.sine};
  }

  // This, and then a turn about its own x, y or z axis.
  Quat turned_about(int axis, Lane c, Lane s) const {
    if (axis == 0) return {w * c - v.x * s, {v.x * c + w * s, v.y * c + v.z * s, v.z * c - v.y * s}};
    if (axis == 1) return {w * c - v.y * s, {v.x * c - v.z * s, v.y * c + w * s, v.z * c + v.x * s}};
    return {w * c - v.z * s, {v.x * c + v.y * s, v.y * c - v.x * s, v.z * c + w * s}};
  }

  // The shorter rotation's axis times its angle. The angle is 8 atan(t), with t from two half-angle formulas.
  Vec3<Lane> rotation_vector() const {
    const Lane sum = 1 + abs(w);
    const Lane scale = 1 / (sum + sqrt(sum + sum));
    const Lane ratio = taylor<Series::arctangent_over_x, is_single<Lane> ? 8 : 20>(dot(v, v) * scale * scale);
    return v * (8 * sign(w) * scale * ratio);
  }

  friend Quat operator*(const Quat& a, const Quat& b) {
    return {a.w * b.w - dot(a.v, b.v), b.v * a.w + a.v * b.w + cross(a.v, b.v)};
  }

  friend Vec3<Lane> operator*(const Quat& q, const Vec3<Lane>& point) {
    const Vec3<Lane> t = cross(q.v + q.v, point);
    return point + t * q.w + cross(q.v, t);
  }

  Quat inverse() const { return {w, -v}; }

  Quat normalized() const {
    const Lane scale = 1 / sqrt(w * w + dot(v, v));
    return {w * scale, v * scale};
  }

  Mat3<Lane> matrix() const {
    const Vec3<Lane> d = v + v, s = d * w;
    const Lane xx = v.x * d.x, yy = v.y * d.y, zz = v.z * d.z, xy = v.x * d.y, xz = v.x * d.z, yz = v.y * d.z;
    return {{1 - yy - zz, xy + s.z, xz - s.y}, {xy - s.z, 1 - xx - zz, yz + s.x}, {xz + s.y, yz - s.x, 1 - xx - yy}};
  }
};

}  // namespace surefoot
