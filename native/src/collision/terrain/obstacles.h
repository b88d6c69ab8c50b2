// The rig's shapes against static shapes and height fields.
//
// Each world walks the grid's cells under its own rig. In a round, the worlds whose next obstacles are of one group
// bring them into lanes, and test them together. A world's contacts keep the order of its own walk.
#pragma once

#include "collision/bounds.h"
#include "collision/slots.h"
#include "collision/terrain/height_field.h"

namespace surefoot {

// Where the rig's origin is in the world, with what rounding took from it.
template <class Lane>
struct ExactOrigin {
  double place[width<Lane>][3];

  explicit ExactOrigin(const Block<Lane>& block) {
    Vec3<Lane> rest{};
    for (int i = 0; i < block.model.root_slides; ++i) {
      const auto& joint = block.model.joints[i];
      if (joint.remainder >= 0) rest += block.axis[joint.dof].linear * block.state.remainder[joint.remainder];
    }
    for (int lane = 0; lane < width<Lane>; ++lane) {
      for (int axis = 0; axis < 3; ++axis)
        place[lane][axis] = double(at(block.origin[axis], lane)) + at(rest[axis], lane);
    }
  }
};

// One world's walk through the obstacles whose boxes meet its own.
template <class Lane>
class GridWalk {
 public:
  const Obstacle* obstacle = nullptr;

  void start(const Terrain& terrain, const double* origin, const Bounds<Lane>& bounds, int lane) {
    for (int axis = 0; axis < 3; ++axis) {
      low_[axis] = origin[axis] + at(bounds.low[axis], lane), high_[axis] = origin[axis] + at(bounds.high[axis], lane);
    }
    const Grid& grid = terrain.grid;
    for (int axis = 0; axis < 2; ++axis) {
      const double from = (low_[axis] - grid.origin[axis]) * grid.inverse_spacing;
      const double to = (high_[axis] - grid.origin[axis]) * grid.inverse_spacing;
      if (!(from <= to && to >= 0 && from < grid.size[axis])) return;
      first_[axis] = from > 0 ? int(from) : 0, last_[axis] = to < grid.size[axis] ? int(to) : grid.size[axis] - 1;
    }
    column_ = first_[0] - 1, row_ = first_[1], item_ = end_ = 0;
    advance(terrain);
  }

  // An obstacle that reaches into several of the cells counts in the first.
  void advance(const Terrain& terrain) {
    for (;;) {
      while (item_ < end_) {
        obstacle = &terrain.obstacles[terrain.cell_items[item_++]];
        bool meets = (column_ == first_[0] || column_ == obstacle->first_cell[0]) &
                     (row_ == first_[1] || row_ == obstacle->first_cell[1]);
        for (int axis = 0; axis < 3; ++axis)
          meets &= (low_[axis] < obstacle->high[axis]) & (obstacle->low[axis] < high_[axis]);
        if (meets) return;
      }
      if (++column_ > last_[0]) column_ = first_[0], ++row_;
      if (row_ > last_[1]) break;
      const int cell = row_ * terrain.grid.size[0] + column_;
      item_ = terrain.cell_starts[cell], end_ = terrain.cell_starts[cell + 1];
    }
    obstacle = nullptr;
  }

 private:
  double low_[3], high_[3];
  int first_[2], last_[2], column_, row_, item_, end_;
};

template <class Lane>
class TerrainCollider {
 public:
  using Real = RealOf<Lane>;

  // With `clearances`, no contact is added: each body's number there is lowered to the distance of its contacts.
  TerrainCollider(Block<Lane>& block, Lane* clearances)
      : block_(block),
        model_(block.model),
        terrain_(block.model.terrain),
        origin_(block),
        clearances_(clearances),
        ahead_(model_.soft || clearances ? 0 : model_.dt) {}

  [[gnu::noinline, gnu::flatten]] void run(Mask<Lane> wanted) {
    const Bounds<Lane> whole = find_bounds();
    GridWalk<Lane> walks[width<Lane>];
    unsigned walking = 0;
    for_lanes(bits<Lane>(wanted), [&](int lane) {
      walks[lane].start(terrain_, origin_.place[lane], whole, lane);
      walking |= unsigned(walks[lane].obstacle != nullptr) << lane;
    });
    while (walking) {
      const Obstacle& leader = *walks[__builtin_ctz(walking)].obstacle;
      Round round{};
      for_lanes(walking, [&](int lane) {
        if (walks[lane].obstacle->group != leader.group) return;
        bring(*walks[lane].obstacle, lane, round);
        walks[lane].advance(terrain_);
        if (!walks[lane].obstacle) walking &= ~(1u << lane);
      });
      leader.kind == kHeightField ? collide_with_field(leader, round) : collide_with_shapes(leader, round);
    }
  }

 private:
  // An obstacle for each world that has one, about its origin.
  struct Round {
    Shape<Lane> shape;
    Bounds<Lane> bounds;
    Lane hull, first_feature, present;
  };

  // How far any point of a geom can go in the time that contacts are seen ahead.
  Lane travel(int index) const {
    if (!ahead_) return Lane{};
    const Shape<Lane>& shape = block_.shape[index];
    const Twist<Lane>& twist = block_.twist[model_.geoms[index].body];
    const Vec3<Lane> velocity = velocity_at(twist, shape.centre);
    const Lane turning = sqrt(dot(twist.angular, twist.angular)) * (shape.half_length + shape.radius);
    return (sqrt(dot(velocity, velocity)) + turning) * ahead_;
  }

  // Returns the box around all.
  Bounds<Lane> find_bounds() {
    Bounds<Lane> whole = empty_bounds<Lane>();
    for (int index = 0; index < model_.geoms.size; ++index) {
      if (!model_.geoms[index].meets_terrain) continue;
      const Bounds<Lane>& own = block_.bounds[index] =
          bounds_of<Lane>(block_.shape[index], travel(index) + Real(terrain_.grid.margin));
      whole = around(whole, own);
    }
    return whole;
  }

  void bring(const Obstacle& own, int lane, Round& round) const {
    const auto put_place = [&](Vec3<Lane>& to, const double* place) {
      const double* origin = origin_.place[lane];
      const double offset[3] = {place[0] - origin[0], place[1] - origin[1], place[2] - origin[2]};
      put(to, lane, offset);
    };
    Shape<Lane>& shape = round.shape;
    put_place(round.bounds.low, own.low), put_place(round.bounds.high, own.high), put_place(shape.centre, own.centre);
    put(shape.side, lane, own.axes[0]), put(shape.axis, lane, own.axes[2]);
    at(round.hull, lane) = Real(own.table);
    at(shape.half_x, lane) = Real(own.half[0]), at(shape.half_y, lane) = Real(own.half[1]);
    at(shape.half_length, lane) = Real(own.half[2]), at(shape.radius, lane) = Real(own.radius);
    at(round.first_feature, lane) = Real(own.first_feature), at(round.present, lane) = 1;
  }

  // Calls `collide(geom, worlds, contacts)` for each geom near the round's obstacles, and takes the contacts.
  template <class Collide>
  void for_near_geoms(const Obstacle& leader, const Round& round, Collide collide) {
    const int* candidates = &terrain_.candidates[leader.material * model_.geoms.size];
    for (int index = 0; index < model_.geoms.size; ++index) {
      if (candidates[index] < 0) continue;
      const Mask<Lane> near = (round.present > 0) & meet(block_.bounds[index], round.bounds);
      if (!any<Lane>(near)) continue;
      const Geom& geom = model_.geoms[index];
      ContactList<Lane> contacts(travel(index) + model_.candidates[kGround][candidates[index]].softness.margin);
      collide(PlacedGeom<Lane>{geom.kind, block_.shape[index], {&model_.hulls, splat<Lane>(geom.hull)}}, near,
              contacts);
      if (contacts.size()) take(candidates[index], round.first_feature, contacts);
    }
  }

  [[gnu::noinline, gnu::flatten]] void collide_with_shapes(const Obstacle& leader, const Round& round) {
    const PlacedGeom<Lane> obstacle{leader.kind, round.shape, {&model_.hulls, round.hull}};
    for_near_geoms(leader, round, [&](const PlacedGeom<Lane>& geom, Mask<Lane> near, ContactList<Lane>& contacts) {
      if (leader.kind > kCapsule) near &= may_touch<Lane>(geom.shape, Box<Lane>(round.shape), contacts.margin);
      if (!any<Lane>(near)) return;
      if (geom.kind < leader.kind) return collide_shapes(geom, obstacle, model_.multiccd, near, contacts);
      collide_shapes(obstacle, geom, model_.multiccd, near, contacts);
      contacts.swap_shapes();
    });
  }

  // A height field is a group of its own.
  [[gnu::noinline, gnu::flatten]] void collide_with_field(const Obstacle& own, const Round& round) {
    const FieldView<Lane> field(terrain_, terrain_.fields[own.table], [&](int lane, int axis) {
      const double *place = origin_.place[lane], *along = own.axes[axis];
      return along[0] * (place[0] - own.centre[0]) + along[1] * (place[1] - own.centre[1]) +
             along[2] * (place[2] - own.centre[2]);
    });
    const Mat3<Lane> axes = Box<Lane>(round.shape).axes;
    for_near_geoms(own, round, [&](const PlacedGeom<Lane>& geom, Mask<Lane> near, ContactList<Lane>& contacts) {
      Convex<Lane> shape = geom.convex();
      shape.centre = axes.transposed_times(shape.centre);
      shape.axes = {axes.transposed_times(shape.axes.x), axes.transposed_times(shape.axes.y),
                    axes.transposed_times(shape.axes.z)};
      FieldCollider<Lane>(field, shape, model_.multiccd, contacts).run(near);
      for (int i = 0; i < contacts.size(); ++i) {
        contacts[i].point = axes * contacts[i].point, contacts[i].normal = axes * contacts[i].normal;
      }
    });
  }

  [[gnu::noinline, gnu::flatten]] void take(int index, const Lane& first_feature, ContactList<Lane>& contacts) {
    const Candidate<Real>& candidate = model_.candidates[kGround][index];
    for (int i = 0; i < contacts.size(); ++i) {
      const ContactPoint<Lane>& own = contacts[i];
      if (clearances_) {
        Lane& clearance = clearances_[candidate.body];
        clearance = select(contacts.holds(i), min(clearance, own.distance), clearance);
        continue;
      }
      const Lane gap = own.distance - candidate.softness.margin;
      const Vec3<Lane> point = model_.soft ? own.point : own.on_first();
      const Lane opening = dot(own.normal, velocity_at(block_.twist[candidate.body], point)) * ahead_;
      add_contact<kGround>(block_, index, first_feature + own.feature, {point, own.normal, gap},
                           contacts.holds(i) & (min(gap, gap + opening) < 0));
    }
  }

  Block<Lane>& block_;
  const Model<Real>& model_;
  const Terrain& terrain_;
  const ExactOrigin<Lane> origin_;
  Lane* const clearances_;
  const Real ahead_;
};

}  // namespace surefoot
