// MuJoCo's friction cones, for a contact of N rows: filling one, and relaxing it within a sweep.
//
// A pyramid's unknowns are the impulses along its edges, normal +- friction row. An elliptic cone's are the rows' own.
// A row that a world's contact lacks is zero, and changes no bit of the others.
#pragma once

#include "model/workspace.h"

namespace surefoot {

// MuJoCo's contact frame: the first tangent is the one suggested, or else the world's y or z, made square to the
// normal.
template <class Lane>
Mat3<Lane> contact_frame(const Slot<Lane>& slot) {
  using Real = RealOf<Lane>;
  const Vec3<Lane>& normal = slot.normal;
  const auto across = [&](const Vec3<Lane>& v) { return v - normal * dot(normal, v); };
  const Lane use_y = masked(abs(normal.y) < Real(0.5), splat<Lane>(1));
  const Vec3<Lane> given = across(slot.tangent);
  Vec3<Lane> tangent = select(dot(given, given) > Real(1e-8), given, across({Lane{}, use_y, 1 - use_y}));
  tangent = tangent * (1 / sqrt(dot(tangent, tangent)));
  return {normal, tangent, cross(normal, tangent)};
}

// The smallest edge impulses that add up to these of the rows. The normal becomes what they really add up to.
template <int N, class Lane>
void spread_over_edges(Lane* rows, const Mask<Lane>* present, Lane* edges) {
  const Lane one = splat<Lane>(1);
  Lane pairs{}, total{}, below{};
  for (int j = 1; j < N; ++j) pairs += masked(present[j], one);
  Lane level = rows[0] / pairs;
  for (int j = 1; j < N; ++j) {
    total += masked(present[j], max(abs(rows[j]), level)), below += masked(present[j] & (abs(rows[j]) < level), one);
  }
  level += (rows[0] - total) / max(below, one);
  rows[0] = Lane{};
  for (int j = 1; j < N; ++j) {
    const Lane both = masked(present[j], max(abs(rows[j]), level));
    edges[2 * j - 2] = (both + rows[j]) / 2, edges[2 * j - 1] = (both - rows[j]) / 2, rows[0] += both;
  }
}

template <int N, class Lane>
void sum_edges(const Lane* edges, Lane* rows) {
  rows[0] = Lane{};
  for (int j = 1; j < N; ++j)
    rows[0] += edges[2 * j - 2] + edges[2 * j - 1], rows[j] = edges[2 * j - 2] - edges[2 * j - 1];
}

template <int N, class Lane>
void prepare_pyramid(Cone<Lane>& cone, const Mask<Lane>* present) {
  const Lane a = cone(0, 0), r = cone.regularisation;
  for (int j = 1; j < N; ++j) {
    const Lane g = cone(j, 0), c = cone(j, j), plus = a + c + r + 2 * g, minus = a + c + r - 2 * g;
    const Lane determinant = 4 * max(a * c - g * g, Lane{}) + r * (2 * (a + c) + r);
    const Mask<Lane> used = present[j] & (a + c > RealOf<Lane>(1e-12));
    const Lane inverse = masked(used & (determinant > RealOf<Lane>(1e-30)), 1 / determinant);
    const Lane plus_step = masked(used, 1 / plus), minus_step = masked(used, 1 / minus);
    cone.edges[j - 1] = {plus_step,         minus_step,    (a - c) * plus_step, (a - c) * minus_step,
                         (a - c) * inverse, plus * inverse};
  }
}

// Each two opposite edges are solved exactly, as one 2 x 2 complementarity problem. One edge at a time would converge
// slowly wherever a foot slides much more easily than it sinks. `speed` comes in, and the rows' change goes out.
template <int N, class Lane>
void relax_pyramid(Cone<Lane>& cone, Lane* edges, Lane* speed, Mask<Lane> active) {
  // The slope along each edge is the normal's speed, and these. Sums are grouped so that little waits for the last
  // edge.
  Lane plus_slope[N], minus_slope[N], normal{};
  unrolled<N - 1>([&](int pair) {
    const int j = pair + 1;
    plus_slope[j] = (speed[0] + speed[j]) + (cone.regularisation * edges[2 * pair] - (cone.target[0] + cone.target[j]));
    minus_slope[j] =
        (speed[0] - speed[j]) + (cone.regularisation * edges[2 * pair + 1] - (cone.target[0] - cone.target[j]));
  });
  Lane sunk{};
  unrolled<N - 1>([&](int pair) {
    const int j = pair + 1;
    const auto& own = cone.edges[pair];
    const Lane old_plus = edges[2 * pair], old_minus = edges[2 * pair + 1];
    const Lane up = j > 1 ? plus_slope[j] + sunk : plus_slope[j], down = j > 1 ? minus_slope[j] + sunk : minus_slope[j];
    const Lane guess = min(own.both_minus * down - own.both_plus * up, old_minus);
    const Lane plus = masked(active, max(own.plus_coupling * guess - own.plus_step * up, -old_plus));
    const Lane minus = masked(active, max(-own.minus_step * down - own.minus_coupling * plus, -old_minus));
    edges[2 * pair] = old_plus + plus, edges[2 * pair + 1] = old_minus + minus;
    const Lane along = plus + minus, across = speed[j] = plus - minus;
    normal = j > 1 ? normal + along : along;
    sunk += cone(0, 0) * along + cone(j, 0) * across;
#pragma GCC unroll 5
    for (int k = j + 1; k < N; ++k) {
      const Lane slid = cone(k, 0) * along + cone(k, j) * across;
      plus_slope[k] += slid, minus_slope[k] -= slid;
    }
  });
  speed[0] = normal;
}

// A diagonal metric with one weight for all friction rows, in which projecting onto the cone has a closed form. It is
// at least three quarters of the contact's block of A, so a step in it always descends.
template <int N, class Lane>
void prepare_elliptic(Cone<Lane>& cone) {
  using Real = RealOf<Lane>;
  Lane friction = larger_eigenvalue(cone(1, 1), cone(2, 2), cone(2, 1)), coupling{};
  for (int j = 3; j < N; ++j) friction += cone(j, j);
  for (int j = 1; j < N; ++j) coupling += cone(j, 0) * cone(j, 0);
  const Mask<Lane> used = cone(0, 0) + friction > Real(1e-12);
  const Lane normal = cone(0, 0) + cone.regularisation;
  friction += cone.friction_regularisation;
  const Lane caution = 1 + sqrt(coupling / (normal * friction + Real(1e-30))) / 2;
  cone.normal_step = masked(used, 1 / (caution * normal));
  cone.friction_step = masked(used & (friction > Real(1e-20)), 1 / (caution * friction));
  cone.friction_share = masked(used, friction / (normal + friction));
}

// Projected gradient steps. `speed` comes in, and the rows' change goes out.
template <int N, class Lane>
void relax_elliptic(Cone<Lane>& cone, Lane* impulse, Lane* speed, Mask<Lane> active) {
  constexpr int kSteps = 2;
  Lane now[N], excess[N];
#pragma GCC unroll 6
  for (int j = 0; j < N; ++j) now[j] = impulse[j], excess[j] = speed[j] - cone.target[j];
#pragma GCC unroll 4
  for (int step = 0; step < kSteps; ++step) {
    Lane next[N], square = splat<Lane>(1e-30);
    next[0] = now[0] - cone.normal_step * (excess[0] + cone.regularisation * now[0]);
#pragma GCC unroll 5
    for (int j = 1; j < N; ++j) {
      next[j] = now[j] - cone.friction_step * (excess[j] + cone.friction_regularisation * now[j]);
      square += next[j] * next[j];
    }
    const Lane length = sqrt(square), inverse_square = 1 / square;
    next[0] = max(max(next[0], Lane{}), next[0] + cone.friction_share * (length - next[0]));
    const Lane scale = min(next[0] * (length * inverse_square), splat<Lane>(1));
#pragma GCC unroll 6
    for (int j = 0; j < N; ++j) {
      if (j) next[j] *= scale;
#pragma GCC unroll 6
      for (int k = 0; k < N; ++k) excess[k] += cone(k, j) * (next[j] - now[j]);
      now[j] = next[j];
    }
  }
#pragma GCC unroll 6
  for (int j = 0; j < N; ++j) {
    const Lane kept = select(active, now[j], impulse[j]);
    speed[j] = kept - impulse[j], impulse[j] = kept;
  }
}

}  // namespace surefoot
