// The lane that moves are computed in, and the functions that they need beyond the solver's. None is a C library's, so
// a move has the same bits on every machine and in a browser.
#pragma once

#include "math/rotation.h"

namespace surefoot::moves {

// Every target has this width. The solver, which takes nearly all of the time, runs at the widest that there is.
using Lane = LaneOf<float, 4>::type;
using Vector = Vec3<Lane>;
using Matrix = Mat3<Lane>;
using Rotation = Quat<Lane>;

constexpr int kLanes = width<Lane>;
constexpr float kPi = 3.14159265358979323846;

inline Lane all(float value) { return splat<Lane>(value); }
inline Lane length(const Vector& v) { return sqrt(dot(v, v)); }
inline Lane level_length(const Vector& v) { return sqrt(v.x * v.x + v.y * v.y); }
inline Vector up_cross(const Vector& v) { return {-v.y, v.x, Lane{}}; }
inline Vector row(const Matrix& m, int i) { return {m.x[i], m.y[i], m.z[i]}; }

// The angle, from 0 to pi, that has this cosine and this sine.
inline Lane angle_of(Lane cosine, Lane sine) {
  const Lane acute = Rotation{abs(cosine), {sine, Lane{}, Lane{}}}.rotation_vector().x / 2;
  return select(cosine < 0, kPi - acute, acute);
}

// sin(2 pi turns). Each half turn changes its sign.
inline Lane sine_of_turns(Lane turns) {
  const Lane halves = round(2 * turns), angle = (2 * turns - halves) * kPi;
  const Lane value = angle * taylor<Series::sine_over_x, 7>(angle * angle);
  return select(halves == 2 * round(halves / 2), value, -value);
}

// exp(-x) for x >= 0, as exp(-x / 32) to the 32nd power.
inline Lane decay(Lane x) {
  const Lane y = min(x, all(24)) / 32;
  Lane value = 1 / (1 + y * (1 + y / 2 * (1 + y / 3 * (1 + y / 4 * (1 + y / 5)))));
  for (int i = 0; i < 5; ++i) value *= value;
  return value;
}

}  // namespace surefoot::moves
