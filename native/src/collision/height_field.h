// A shape against a height field, by MuJoCo's rules. The field is a prism under each triangle, and each prism gives its
// own contacts. One whose normal leans into a neighbouring prism is turned to the triangle's normal, or dropped.
//
// All is in the field's axes, about the rig's origin, and cells are counted from the one that is nearest to that.
#pragma once

#include "collision/narrowphase.h"

namespace surefoot {

template <class Lane>
struct Triangle {
  Lane column, row;  // of its cell
  Mask<Lane> upper;  // whether it is on the diagonal's side of greater y
  Vec3<Lane> corners[3], normal;

  void find_normal() { normal = unit(cross(corners[1] - corners[0], corners[2] - corners[0])); }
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

  [[gnu::noinline]] Vec3<Lane> vertex(const Lane& column, const Lane& row) const {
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
    own.find_normal();
    return own;
  }

  // Whether a point lies over a triangle.
  Mask<Lane> is_over(const Triangle<Lane>& triangle, const Vec3<Lane>& point) const {
    const Lane u = cells(point, 0) - triangle.column, v = cells(point, 1) - triangle.row;
    const Lane larger = select(triangle.upper, v, u), smaller = select(triangle.upper, u, v);
    return max(max(larger - 1, -smaller), smaller - larger) < Real(1e-5);
  }

  // The first of the four features that a triangle's contacts have.
  Lane feature(const Triangle<Lane>& triangle) const {
    const auto wrapped = [](Lane cell) {
      return cell - kFieldPeriod * round((cell - Real(kFieldPeriod - 1) / 2) * (Real(1) / kFieldPeriod));
    };
    const Lane cell = wrapped(triangle.row + base_[1]) * kFieldPeriod + wrapped(triangle.column + base_[0]);
    return cell * 8 + masked(triangle.upper, splat<Lane>(4));
  }

  // For a point of a triangle's rim: where the surface next to it rises above the plane with this normal, and where
  // that surface is also out of the triangle's own plane.
  struct Hindrance {
    Mask<Lane> blocked, bent;
  };
  [[gnu::noinline]] Hindrance hindrance(const Triangle<Lane>& triangle, const Vec3<Lane>& point,
                                        const Vec3<Lane>& normal, Mask<Lane> wanted) const {
    const Lane u = cells(point, 0), v = cells(point, 1), column = round(u), row = round(v);
    const Real size = spacing_[0] < spacing_[1] ? spacing_[0] : spacing_[1];
    Hindrance result{};
    for (int k = 0; k < 6;
         ++k) {  // the nearest vertex's neighbours, a sixth of a turn apart if the triangles were regular
      const Real side = k < 3 ? 1 : -1, x = k % 3 < 2 ? side : 0, y = k % 3 > 0 ? side : 0;
      const Lane towards = (u - column) * (x - y / 2) + (v - row) * (y - x / 2);
      const Mask<Lane> adjacent = wanted & (towards > Real(-1e-3)) & covers(column + x, row + y);
      if (!any<Lane>(adjacent)) continue;
      const Vec3<Lane> neighbour = vertex(column + x, row + y);
      const Mask<Lane> rises = adjacent & (dot(neighbour - point, normal) > Real(0.002) * size);
      result.blocked |= rises, result.bent |= rises & (abs(triangle.height_of(neighbour)) > Real(0.005) * size);
    }
    return result;
  }

 private:
  int last_vertex(int axis) const { return (axis ? field_.rows : field_.columns) - 1; }
  Lane within(Lane vertex, int axis) const {
    return clamp(vertex + base_[axis], Lane{}, splat<Lane>(last_vertex(axis)));
  }

  const HeightField& field_;
  const float* heights_;
  const Real spacing_[2];
  Lane base_[2], offset_[3];  // the vertex from which cells are counted, and its place at the height 0
};

template <class Lane>
class FieldCollider {
 public:
  using Real = RealOf<Lane>;

  FieldCollider(const FieldView<Lane>& field, const Convex<Lane>& shape, bool multiccd, ContactList<Lane>& contacts)
      : field_(field), shape_(shape), multiccd_(multiccd), contacts_(contacts), skin_(shape.skin + contacts.margin) {}

  // Lists the triangles that each world may touch, and then takes every world's first, every world's second and so on.
  [[gnu::noinline, gnu::flatten]] void run(Mask<Lane> wanted) {
    const Lane zero{}, one = splat<Lane>(1);
    const Vec3<Lane> reach{shape_.extent({one, zero, zero}) + skin_, shape_.extent({zero, one, zero}) + skin_,
                           shape_.extent({zero, zero, one}) + skin_};
    const Vec3<Lane> low = shape_.centre - reach, high = shape_.centre + reach;
    const Lane first_column = field_.cell(low, 0), last_column = field_.cell(high, 0);
    const Lane first_row = field_.cell(low, 1), last_row = field_.cell(high, 1);
    const Mask<Lane> small = max(last_column - first_column, last_row - first_row) < Real(kTile);
    wanted &= ~(small & (low.z > field_.ceiling(first_column, first_row))) & (high.z > field_.bottom());
    for (Lane row = first_row; any<Lane>(wanted & (row <= last_row)); row += 1) {
      Vec3<Lane> near = field_.vertex(first_column, row), far = field_.vertex(first_column, row + 1);
      Mask<Lane> here;
      for (Lane column = first_column; any<Lane>(here = wanted & (row <= last_row) & (column <= last_column));
           column += 1) {
        const Vec3<Lane> next_near = field_.vertex(column + 1, row), next_far = field_.vertex(column + 1, row + 1);
        here &= low.z < max(max(near.z, far.z), max(next_near.z, next_far.z));
        if (any<Lane>(here)) {
          enlist({column, row, zero == 0, {near, next_far, far}, Vec3<Lane>{}}, here);
          enlist({column, row, zero != 0, {near, next_near, next_far}, Vec3<Lane>{}}, here);
        }
        near = next_near, far = next_far;
      }
    }
    collide_listed();
  }

 private:
  static constexpr int kListed = 16;

  // Unless the triangle's plane, its diagonal wall or a face of the shape's box separates them.
  [[gnu::noinline, gnu::flatten]] void enlist(Triangle<Lane>&& triangle, Mask<Lane> wanted) {
    triangle.find_normal();
    const Vec3<Lane>* corners = triangle.corners;
    wanted &= triangle.height_of(shape_.centre) < shape_.extent(triangle.normal) + skin_;
    const Vec3<Lane> diagonal = select(triangle.upper, corners[1] - corners[0], corners[0] - corners[2]);
    const Vec3<Lane> wall = unit(Vec3<Lane>{diagonal.y, -diagonal.x, Lane{}});
    wanted &= dot(shape_.centre - corners[0], wall) < shape_.extent(wall) + skin_;
    for (int i = 0; i < 3 && shape_.kind > kCapsule; ++i) {
      const Vec3<Lane> up = shape_.axes[i] * sign(shape_.axes[i].z);
      const Lane top = max(dot(corners[0], up), max(dot(corners[1], up), dot(corners[2], up)));
      wanted &= dot(shape_.centre, up) - top < shape_.half[i] + skin_;
    }
    for (unsigned lanes = bits<Lane>(wanted); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes), place = counts_[lane]++;
      if (place == longest_) listed_[longest_++] = Listed{};
      Listed& entry = listed_[place];
      at(entry.column, lane) = at(triangle.column, lane), at(entry.row, lane) = at(triangle.row, lane);
      at(entry.half, lane) = triangle.upper[lane] ? 1 : -1;
    }
    if (longest_ == kListed) collide_listed();
  }

  [[gnu::noinline, gnu::flatten]] void collide_listed() {
    for (int i = 0; i < longest_; ++i) {
      const Triangle<Lane> triangle = field_.triangle(listed_[i].column, listed_[i].row, listed_[i].half > 0);
      Mask<Lane> wanted = listed_[i].half != 0;
      if (shape_.kind == kSphere) {
        const Mask<Lane> above = field_.covers(field_.cells(shape_.centre, 0), field_.cells(shape_.centre, 1)) &
                                 (shape_.centre.z > field_.bottom());
        collide_sphere(triangle, wanted & above);
        wanted &= ~above;
      }
      if (any<Lane>(wanted)) collide_prism(triangle, wanted);
    }
    longest_ = 0;
    for (int& count : counts_) count = 0;
  }

  // The nearest point of the prism is on its top, on an edge of that, or on a wall.
  void collide_sphere(const Triangle<Lane>& triangle, Mask<Lane> wanted) {
    const Vec3<Lane>& centre = shape_.centre;
    wanted &= ~add_if_over(triangle, centre - triangle.normal * shape_.skin, wanted);
    if (!any<Lane>(wanted)) return;
    Vec3<Lane> offset{};
    Lane least = splat<Lane>(1e30);
    const auto consider = [&](const Vec3<Lane>& own) {
      const Lane square = dot(own, own);
      offset = select(square < least, own, offset), least = min(square, least);
    };
    const Mask<Lane> sunk = triangle.height_of(centre) < 0;
    const bool walls = any<Lane>(wanted & sunk);
    for (int i = 0; i < 3; ++i) {
      const Vec3<Lane> edge = triangle.corners[(i + 1) % 3] - triangle.corners[i], from = centre - triangle.corners[i];
      const auto beside = [&](Lane along) { return from - edge * clamp(along, Lane{}, splat<Lane>(1)); };
      consider(beside(dot(from, edge) / dot(edge, edge)));
      if (!walls) continue;
      const Vec3<Lane> level = beside((from.x * edge.x + from.y * edge.y) / (edge.x * edge.x + edge.y * edge.y));
      consider({level.x, level.y, select(sunk & (level.z < 0), Lane{}, splat<Lane>(1e10))});
    }
    const Mask<Lane> buried = wanted & sunk & field_.is_over(triangle, centre);
    if (any<Lane>(buried)) add(triangle, on_top(triangle, centre - triangle.normal * shape_.skin), buried);
    const Lane length = sqrt(least + Real(1e-30));
    const Vec3<Lane> normal = offset * (1 / length);
    const ContactPoint<Lane> contact = contact_from(centre - normal * shape_.skin, normal, length - shape_.skin);
    wanted &= ~buried & (contact.distance < contacts_.margin);
    if (any<Lane>(wanted)) add(triangle, contact, wanted & ~turn_if_hindered(triangle, contact, wanted));
  }

  [[gnu::noinline]] void collide_prism(const Triangle<Lane>& triangle, Mask<Lane> wanted) {
    const Convex<Lane> prism(triangle.corners, field_.bottom());
    DistanceSearch<Lane> search(shape_, prism, contacts_.margin, wanted);
    const ContactPoint<Lane> contact = search.run(triangle.normal);
    wanted = search.near;
    if (!any<Lane>(wanted)) return;
    if (multiccd_) {
      ContactList<Lane> own(contacts_.margin);
      const Mask<Lane> level = dot(contact.normal, triangle.normal) > Real(kParallelCosine);
      wanted &= ~turn_if_hindered(triangle, contact, wanted & ~level);
      wanted &= ~add_manifold(prism, shape_, -contact.normal, wanted, own);
      own.swap_shapes();
      for (int i = 0; i < own.size(); ++i) add(triangle, own[i], own.holds(i), i);
    }
    add(triangle, contact, wanted & ~turn_if_hindered(triangle, contact, wanted));
  }

  // Returns the worlds in which a neighbouring prism is in the way of the contact's normal.
  [[gnu::noinline]] Mask<Lane> turn_if_hindered(const Triangle<Lane>& triangle, const ContactPoint<Lane>& contact,
                                                Mask<Lane> wanted) {
    wanted &= dot(contact.normal, triangle.normal) < Real(1 - 1e-6);
    if (!any<Lane>(wanted)) return wanted;
    auto [blocked, bent] = field_.hindrance(triangle, contact.on_second(), contact.normal, wanted);
    if (shape_.kind != kSphere && any<Lane>(blocked)) {
      const Vec3<Lane> lowest = shape_.centre + shape_.support(-triangle.normal) - triangle.normal * shape_.skin;
      bent &= ~add_if_over(triangle, lowest, blocked);
    }
    add_if_over(triangle, contact.on_first(), bent);
    return blocked;
  }

  static ContactPoint<Lane> on_top(const Triangle<Lane>& triangle, const Vec3<Lane>& point) {
    return contact_from(point, triangle.normal, triangle.height_of(point));
  }

  // Puts a point of the shape against the triangle. Returns the worlds in which it lies over that.
  Mask<Lane> add_if_over(const Triangle<Lane>& triangle, const Vec3<Lane>& point, Mask<Lane> wanted) {
    const ContactPoint<Lane> contact = on_top(triangle, point);
    wanted &= field_.is_over(triangle, contact.on_second());
    add(triangle, contact, wanted);
    return wanted;
  }

  void add(const Triangle<Lane>& triangle, ContactPoint<Lane> contact, Mask<Lane> found, int number = 0) {
    if (!any<Lane>(found)) return;
    contact.feature = field_.feature(triangle) + Real(number);
    contacts_.add(contact, found);
  }

  struct Listed {
    Lane column, row;
    Lane half;  // 1 for the upper triangle, -1 for the lower, 0 for none
  };

  const FieldView<Lane>& field_;
  const Convex<Lane>& shape_;
  const bool multiccd_;
  ContactList<Lane>& contacts_;
  const Lane skin_;  // with the margin
  Listed listed_[kListed];
  int counts_[width<Lane>]{}, longest_ = 0;
};

}  // namespace surefoot
