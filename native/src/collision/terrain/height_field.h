// A shape against a height field, by MuJoCo's rules. The field is a prism under each triangle, and each prism gives its
// own contacts. One whose normal leans into a neighbouring prism is turned to the triangle's normal, or dropped.
#pragma once

#include "collision/narrowphase.h"
#include "collision/terrain/prism.h"

namespace surefoot {

template <class Lane>
class FieldCollider {
 public:
  using Real = RealOf<Lane>;

  FieldCollider(const FieldView<Lane>& field, const Convex<Lane>& shape, bool multiccd, ContactList<Lane>& contacts)
      : field_(field), shape_(shape), multiccd_(multiccd), contacts_(contacts), skin_(shape.skin + contacts.margin) {}

  // Lists the triangles that each world may touch, and then takes every world's first, every world's second and so on.
  [[gnu::noinline, gnu::flatten]] void run(Mask<Lane> wanted) {
    const Lane zero{};
    const Mat3<Lane> axes = identity<Lane>();
    const Vec3<Lane> reach{shape_.extent(axes.x), shape_.extent(axes.y), shape_.extent(axes.z)};
    const Vec3<Lane> core_low = shape_.centre - reach, core_high = shape_.centre + reach, skin{skin_, skin_, skin_};
    const Vec3<Lane> low = core_low - skin, high = core_high + skin, wall = field_.diagonal_wall();
    const Lane wall_extent = shape_.extent(wall);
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
        // How far the shape's core is beside the cell, beyond the diagonal and above each triangle.
        const Lane x = max(max(near.x - core_high.x, core_low.x - next_far.x), zero);
        const Lane y = max(max(near.y - core_high.y, core_low.y - next_far.y), zero);
        const Lane across = dot(shape_.centre - near, wall), ridge = max(near.z, next_far.z);
        const auto reaches = [&](Lane beyond, Lane third) {
          const Lane aside = max(beyond - wall_extent, zero), above = max(core_low.z - max(ridge, third), zero);
          return here & (max(x * x + y * y, aside * aside) + above * above <= skin_ * skin_);
        };
        enlist({column, row, zero + 1}, {near, next_far, far}, reaches(across, far.z));
        enlist({column, row, zero - 1}, {near, next_near, next_far}, reaches(-across, next_near.z));
        near = next_near, far = next_far;
      }
    }
    collide_listed();
  }

 private:
  static constexpr int kListed = 16;
  static constexpr int kGraze =
      7;  // a shape that is this many times deeper in a triangle's plane only grazes its prism

  struct Listed {
    Lane column, row;
    Lane half;  // 1 for the upper triangle, -1 for the lower, 0 for none
  };

  // Unless the triangle's plane or a face of the shape's box separates them.
  void enlist(const Listed& triangle, const Vec3<Lane> (&corners)[3], Mask<Lane> wanted) {
    const Vec3<Lane> normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
    const Lane extent = shape_.kind == kSphere ? Lane{} : shape_.extent(normal);
    const Lane height = max(dot(shape_.centre - corners[0], normal) - extent, Lane{});
    wanted &= height * height <= skin_ * skin_ * dot(normal, normal);
    if (shape_.kind == kCapsule) {  // as seen along its axis
      const Vec3<Lane>& axis = shape_.axes.z;
      const Vec3<Lane> aside = unit(Vec3<Lane>{axis.y, -axis.x, Lane{}}), up = cross(aside, axis);
      const auto reach = [&](const Vec3<Lane>& d) {
        return max(dot(corners[0], d), max(dot(corners[1], d), dot(corners[2], d))) - dot(shape_.centre, d);
      };
      const Lane beside = min(min(reach(aside), reach(-aside)), Lane{}), below = min(reach(up), Lane{});
      wanted &= beside * beside + below * below <= skin_ * skin_;
    }
    for (int i = 0; i < 3 && shape_.kind > kCapsule; ++i) {
      const Vec3<Lane> up = shape_.axes[i] * sign(shape_.axes[i].z);
      const Lane top = max(dot(corners[0], up), max(dot(corners[1], up), dot(corners[2], up)));
      wanted &= dot(shape_.centre, up) - top < shape_.half[i] + skin_;
    }
    listed_[longest_] = Listed{};
    for (int i = 0; i <= longest_; ++i) {
      const Mask<Lane> here = wanted & (counts_ == Real(i));
      Listed& entry = listed_[i];
      entry = {select(here, triangle.column, entry.column), select(here, triangle.row, entry.row),
               select(here, triangle.half, entry.half)};
    }
    counts_ += masked(wanted, splat<Lane>(1));
    longest_ += any<Lane>(counts_ > Real(longest_));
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
    longest_ = 0, counts_ = Lane{};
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
    ContactPoint<Lane> contact{};
    Mask<Lane> solved = shape_.kind == kBox || shape_.kind == kCapsule ? wanted : Mask<Lane>{};
    if (shape_.kind == kBox) contact = between_box_and_prism(shape_, prism, triangle.normal);
    if (shape_.kind == kCapsule) contact = between_capsule_and_triangle(shape_, field_, triangle, solved);
    if (any<Lane>(wanted & ~solved)) {
      DistanceSearch<Lane> search(shape_, prism, contacts_.margin, wanted & ~solved);
      contact = select(solved, contact, search.run(triangle.normal)), wanted = solved | search.near;
    }
    wanted &= contact.distance < contacts_.margin;
    if (!any<Lane>(wanted)) return;
    wanted &= ~turn_if_hindered(triangle, contact, wanted & (dot(contact.normal, triangle.normal) < Real(1 - 1e-6)));
    if (multiccd_) {
      ContactList<Lane> own(contacts_.margin);
      wanted &= ~add_manifold(prism, shape_, -contact.normal, wanted, own);
      own.swap_shapes();
      for (int i = 0; i < own.size(); ++i) add(triangle, own[i], own.holds(i), i);
    }
    add(triangle, contact, wanted);
  }

  // Returns the worlds in which a neighbouring prism is in the way of the contact's normal.
  [[gnu::noinline, gnu::flatten]] Mask<Lane> turn_if_hindered(const Triangle<Lane>& triangle,
                                                              const ContactPoint<Lane>& contact, Mask<Lane> wanted) {
    if (!any<Lane>(wanted)) return wanted;
    auto [blocked, bent] = field_.hindrance(triangle, contact.on_second(), contact.normal, wanted);
    if (!any<Lane>(blocked)) return blocked;
    const Vec3<Lane> lowest = shape_.centre + shape_.support(-triangle.normal, blocked) - triangle.normal * shape_.skin;
    if (shape_.kind != kSphere) bent &= ~add_if_over(triangle, lowest, blocked);
    bent &= kGraze * (contacts_.margin - contact.distance) > contacts_.margin - triangle.height_of(lowest);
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

  const FieldView<Lane>& field_;
  const Convex<Lane>& shape_;
  const bool multiccd_;
  ContactList<Lane>& contacts_;
  const Lane skin_;  // with the margin
  Listed listed_[kListed];
  Lane counts_{};
  int longest_ = 0;
};

}  // namespace surefoot
