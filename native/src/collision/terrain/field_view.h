// Each world's own triangles of a height field.
//
// All is in the field's axes, about the rig's origin, and cells are counted from the one that is nearest to that.
#pragma once

#include "collision/convex.h"

namespace surefoot {

template <class Lane>
struct Triangle {
  Lane column, row;  // of its cell
  Mask<Lane> upper;  // whether it is on the diagonal's side of greater y
  Vec3<Lane> corners[3], normal;

  Lane height_of(const Vec3<Lane>& point) const { return dot(point - corners[0], normal); }
};

template <class Lane>
class FieldView {
 public:
  using Real = RealOf<Lane>;

  // The rig's origin is at `origin(lane, axis)` from the field's first vertex.
  template <class Origin>
  FieldView(const Terrain& terrain, const HeightField& field, Origin origin)
      : field_(field), heights_(terrain.heights.items), spacing_{Real(field.spacing[0]), Real(field.spacing[1])} {
    for (int lane = 0; lane < width<Lane>; ++lane) {
      for (int axis = 0; axis < 2; ++axis) {
        const double place = origin(lane, axis), cell = place / field.spacing[axis], last = last_vertex(axis);
        const int base = cell > 0 ? int(cell < last ? cell : last) : 0;
        at(base_[axis], lane) = Real(base), at(offset_[axis], lane) = Real(base * field.spacing[axis] - place);
      }
      at(offset_[2], lane) = Real(-origin(lane, 2));
    }
  }

  // The level of the prisms' feet.
  Lane bottom() const { return offset_[2] - Real(field_.bottom); }

  // The normal of the wall between a cell's prisms, towards the lower triangle.
  Vec3<Lane> diagonal_wall() const { return unit<Lane>({splat<Lane>(spacing_[1]), splat<Lane>(-spacing_[0]), Lane{}}); }

  // A coordinate, in cells.
  Lane cells(const Vec3<Lane>& point, int axis) const { return (point[axis] - offset_[axis]) * (1 / spacing_[axis]); }

  // The cell that is nearest to it.
  Lane cell(const Vec3<Lane>& point, int axis) const {
    return round(clamp(cells(point, axis) - Real(0.5), -base_[axis], Real(last_vertex(axis) - 1) - base_[axis]));
  }

  Mask<Lane> covers(Lane column, Lane row) const {
    column += base_[0], row += base_[1];
    return (column >= 0) & (column <= Real(last_vertex(0))) & (row >= 0) & (row <= Real(last_vertex(1)));
  }

  Vec3<Lane> vertex(Lane column, Lane row) const {
    const Lane index = within(row, 1) * Real(field_.columns) + within(column, 0);
    const float* heights = heights_ + field_.first_height;
    return {offset_[0] + column * spacing_[0], offset_[1] + row * spacing_[1],
            offset_[2] + gather(index, [&](int i) { return heights[i]; }) * Real(field_.scale)};
  }

  // No vertex of the cells from here to kTile - 1 further, along both axes, is higher.
  Lane ceiling(Lane column, Lane row) const {
    const auto tile = [](Lane cell) { return round((cell - Real(kTile - 1) / 2) * (Real(1) / kTile)); };
    const Lane index = tile(within(row, 1)) * Real(last_vertex(0) / kTile + 1) + tile(within(column, 0));
    return offset_[2] + gather(index, [&](int i) { return heights_[field_.first_tile + i]; }) * Real(field_.scale);
  }

  Triangle<Lane> triangle(Lane column, Lane row, Mask<Lane> upper) const {
    const Lane up = masked(upper, splat<Lane>(1));
    Triangle<Lane> own{column,
                       row,
                       upper,
                       {vertex(column, row), vertex(column + 1, row + up), vertex(column + 1 - up, row + 1)},
                       Vec3<Lane>{}};
    own.normal = unit(cross(own.corners[1] - own.corners[0], own.corners[2] - own.corners[0]));
    return own;
  }

  // Whether a point lies over a triangle.
  Mask<Lane> is_over(const Triangle<Lane>& triangle, const Vec3<Lane>& point) const {
    const Vec3<Lane> inside = depths_in(triangle, point);
    return min(inside.x, min(inside.y, inside.z)) > Real(-1e-5);
  }

  // The first of the four features that a triangle's contacts have.
  Lane feature(const Triangle<Lane>& triangle) const {
    const auto wrapped = [](Lane cell) {
      return cell - kFieldPeriod * round((cell - Real(kFieldPeriod - 1) / 2) * (Real(1) / kFieldPeriod));
    };
    const Lane cell = wrapped(triangle.row + base_[1]) * kFieldPeriod + wrapped(triangle.column + base_[0]);
    return cell * 8 + masked(triangle.upper, splat<Lane>(4));
  }

  // For a point on a triangle's sides: where a triangle beyond those sides rises above the plane with this normal, and
  // where that one is also out of this one's plane.
  struct Hindrance {
    Mask<Lane> blocked, bent;
  };
  [[gnu::noinline, gnu::flatten]] Hindrance hindrance(const Triangle<Lane>& triangle, const Vec3<Lane>& point,
                                                      const Vec3<Lane>& normal, Mask<Lane> wanted) const {
    const Vec3<Lane> inside = depths_in(triangle, point);
    constexpr Real across[3][2] = {{0, -1}, {2, 1}, {0, 1}};  // the vertex beyond that side of a lower triangle
    const Real size = spacing_[0] < spacing_[1] ? spacing_[0] : spacing_[1];
    Hindrance result{};
    for (int side = 0; side < 3; ++side) {
      const Lane first = splat<Lane>(across[side][0]), second = splat<Lane>(across[side][1]);
      const Lane column = triangle.column + select(triangle.upper, second, first),
                 row = triangle.row + select(triangle.upper, first, second);
      const Mask<Lane> adjacent = wanted & (inside[side] < Real(1e-3)) & covers(column, row);
      const Vec3<Lane> neighbour = vertex(column, row);
      const Mask<Lane> rises = adjacent & (dot(neighbour - point, normal) > Real(2e-4) * size);
      const Lane bend = triangle.height_of(neighbour);
      result.blocked |= rises, result.bent |= rises & ((bend > Real(0.005) * size) | (bend < Real(-1e-4) * size));
    }
    return result;
  }

 private:
  // How far a point is inside each side, in cells. An upper triangle is a lower one with x and y exchanged.
  Vec3<Lane> depths_in(const Triangle<Lane>& triangle, const Vec3<Lane>& point) const {
    const Lane u = cells(point, 0) - triangle.column, v = cells(point, 1) - triangle.row;
    const Lane larger = select(triangle.upper, v, u), smaller = select(triangle.upper, u, v);
    return {smaller, 1 - larger, larger - smaller};
  }

  int last_vertex(int axis) const { return (axis ? field_.rows : field_.columns) - 1; }
  Lane within(Lane vertex, int axis) const {
    return clamp(vertex + base_[axis], Lane{}, splat<Lane>(last_vertex(axis)));
  }

  const HeightField& field_;
  const float* heights_;
  const Real spacing_[2];
  Lane base_[2], offset_[3];  // the vertex from which cells are counted, and its place at the height 0
};

}  // namespace surefoot
