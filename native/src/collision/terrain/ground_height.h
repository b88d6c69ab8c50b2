// The ground's height below a point: a vertical line against the terrain, in double precision.
#pragma once

#include "math/vectors.h"
#include "model/model.h"

namespace surefoot {

// `Lane` gives each instruction set its own copy, as everywhere in the kernel.
template <class Lane>
class GroundHeight {
 public:
  // The plane is at this distance from the world's origin.
  GroundHeight(const Model<RealOf<Lane>>& model, double plane)
      : model_(model), terrain_(model.terrain), plane_(plane) {}

  // The highest surface at or below the point. From inside the ground, it is the first surface above.
  [[gnu::noinline]] double below(double x, double y, double z) const {
    const Grid& grid = terrain_.grid;
    const auto* up = model_.ground_normal;
    double height = grid.has_plane && up[2] > 1e-6 ? (plane_ - up[0] * x - up[1] * y) / up[2] : -kFar;
    const double column = (x - grid.origin[0]) * grid.inverse_spacing,
                 row = (y - grid.origin[1]) * grid.inverse_spacing;
    if (column >= 0 && column < grid.size[0] && row >= 0 && row < grid.size[1]) {
      const int cell = int(row) * grid.size[0] + int(column);
      do {  // up through solids that stand on one another
        z = larger(z, height);
        for (int i = terrain_.cell_starts[cell]; i < terrain_.cell_starts[cell + 1]; ++i) {
          const Obstacle& own = terrain_.obstacles[terrain_.cell_items[i]];
          if (x < own.low[0] || x > own.high[0] || y < own.low[1] || y > own.high[1]) continue;
          if (own.high[2] <= height || own.low[2] > z + kSeam) continue;
          const Interval inside = crossing(own, x, y);
          if (inside.low <= inside.high && own.centre[2] + inside.low <= z + kSeam) {
            height = larger(height, own.centre[2] + inside.high);
          }
        }
      } while (height > z);
    }
    return height > -kFar ? height : grid.lowest;
  }

 private:
  static constexpr double kFar = 1e30, kSeam = 1e-6;
  static double larger(double a, double b) { return a > b ? a : b; }
  static double smaller(double a, double b) { return a < b ? a : b; }

  // The part of a line that is inside a solid.
  struct Interval {
    double low = -kFar, high = kFar;

    // Keeps the part where start + t * rate <= limit.
    void cut(double start, double rate, double limit) {
      if (rate > 1e-12) {
        high = smaller(high, (limit - start) / rate);
      } else if (rate < -1e-12) {
        low = larger(low, (limit - start) / rate);
      } else if (start > limit) {
        low = kFar, high = -kFar;
      }
    }

    void cut(double start, double rate, double least, double most) {
      cut(start, rate, most), cut(-start, -rate, -least);
    }

    // Keeps the part within the ellipsoid that has these inverse half sizes.
    void cut(const double* start, const double* rate, const double (&inverse)[3]) {
      double a = 0, b = 0, c = -1;
      for (int i = 0; i < 3; ++i) {
        const double p = start[i] * inverse[i], d = rate[i] * inverse[i];
        a += d * d, b += p * d, c += p * p;
      }
      if (a < 1e-20 || b * b < a * c) return cut(c, 0, 0);
      const double half = __builtin_sqrt(b * b - a * c) / a;
      cut(b / a, 1, -half, half);
    }
  };

  // In heights over the obstacle's centre.
  Interval crossing(const Obstacle& own, double x, double y) const {
    double start[3], rate[3];
    for (int i = 0; i < 3; ++i) {
      start[i] = own.axes[i][0] * (x - own.centre[0]) + own.axes[i][1] * (y - own.centre[1]), rate[i] = own.axes[i][2];
    }
    if (own.kind == kHeightField) return crossing(terrain_.fields[own.table], start, rate);
    Interval inside;
    if (own.kind == kBox) {
      for (int i = 0; i < 3; ++i) inside.cut(start[i], rate[i], -own.half[i], own.half[i]);
    } else if (own.kind == kEllipsoid) {
      inside.cut(start, rate, {1 / own.half[0], 1 / own.half[1], 1 / own.half[2]});
    } else if (own.kind == kMesh) {
      const Hull& hull = model_.hulls.hulls[own.table];
      for (int i = hull.first_face; i < hull.end_face; ++i) {
        const auto& face = model_.hulls.faces[i];
        const auto along = [&](const double* v) {
          return face.normal[0] * v[0] + face.normal[1] * v[1] + face.normal[2] * v[2];
        };
        inside.cut(along(start), along(rate), face.offset);
      }
    } else {  // a cylinder, with a sphere at each end unless it is only that
      const double inverse = 1 / own.radius;
      inside.cut(start, rate, {inverse, inverse, 0}), inside.cut(start[2], rate[2], -own.half[2], own.half[2]);
      if (inside.low > inside.high) inside = {kFar, -kFar};
      for (int end = -1; end <= 1 && own.kind != kCylinder; end += 2) {
        const double from_end[3] = {start[0], start[1], start[2] - end * own.half[2]};
        Interval ball;
        ball.cut(from_end, rate, {inverse, inverse, inverse});
        inside = {smaller(inside.low, ball.low), larger(inside.high, ball.high)};
      }
    }
    return inside;
  }

  // Down the line, its height over the field is linear between the triangles' edges. In an upright field it meets none.
  Interval crossing(const HeightField& field, const double* start, const double* rate) const {
    const double last[2] = {field.columns - 1.0, field.rows - 1.0};
    double from[3], step[3];  // in cells: along x, along y and across the diagonals
    Interval inside;
    for (int i = 0; i < 2; ++i) {
      from[i] = start[i] / field.spacing[i], step[i] = rate[i] / field.spacing[i];
      inside.cut(from[i], step[i], 0, last[i]);
    }
    from[2] = from[0] - from[1], step[2] = step[0] - step[1];
    inside.cut(start[2], rate[2], -field.bottom, field.scale);
    if (inside.low > inside.high) return inside;

    const auto clearance = [&](double t) {
      const double u = from[0] + t * step[0], v = from[1] + t * step[1];
      const int column = int(smaller(larger(u, 0), last[0] - 1)), row = int(smaller(larger(v, 0), last[1] - 1));
      const float* near = &terrain_.heights[field.first_height + row * field.columns + column];
      const double first = near[0], opposite = near[field.columns + 1], x = u - column, y = v - row;
      const double between = x > y ? near[1] : near[field.columns];
      const double height = first + (between - first) * larger(x, y) + (opposite - between) * smaller(x, y);
      return start[2] + t * rate[2] - height * field.scale;
    };
    for (double above = clearance(inside.high); above > 0;) {
      double next = inside.low;
      for (int i = 0; i < 3; ++i) {
        const double speed = __builtin_fabs(step[i]),
                     place = (from[i] + inside.high * step[i]) * (step[i] < 0 ? -1 : 1);
        if (speed > 1e-9) next = larger(next, inside.high - (place - __builtin_ceil(place - 1e-6) + 1) / speed);
      }
      const double there = clearance(next);
      if (there <= 0) return {inside.low, next - (inside.high - next) * there / (above - there)};
      if (next <= inside.low || next >= inside.high) return {kFar, -kFar};
      inside.high = next, above = there;
    }
    return inside;
  }

  const Model<RealOf<Lane>>& model_;
  const Terrain& terrain_;
  const double plane_;
};

}  // namespace surefoot
