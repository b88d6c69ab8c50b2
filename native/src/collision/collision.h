// Finding the active constraints, each of which goes to `add_contact`.
//
// Under the rigid model the ground and the limits look one step ahead, so that a fast limb stops at them and not inside
// them. That needs the free speeds and twists. Nothing looks ahead under the soft model.
#pragma once

#include "collision/plane.h"
#include "collision/self_collision.h"
#include "collision/terrain/obstacles.h"

namespace surefoot {

template <class Lane>
SUREFOOT_PASS void place_shapes(Block<Lane>& block, bool only_colliding = false) {
  const bool packs = only_colliding && block.model.pair_geoms.size;
  const Lane margin = splat<Lane>(block.model.pair_margin), scale = splat<Lane>(kCells / 2 / block.model.reach);
  for (int index = 0; index < block.model.geoms.size; ++index) {
    const Geom& geom = block.model.geoms[index];
    if (only_colliding && !geom.collides) continue;
    const Pose<Lane>& pose = block.pose[geom.body];
    const Shape<Lane>& own = block.parameters.shape[index];
    Shape<Lane>& shape = block.shape[index];
    shape.centre = pose.position + pose.rotation * own.centre;
    shape.axis = pose.rotation * own.axis;
    shape.radius = own.radius, shape.half_length = own.half_length;
    if (geom.kind > kCapsule)
      shape.side = pose.rotation * own.side, shape.half_x = own.half_x, shape.half_y = own.half_y;
    if (packs) block.packed_bounds[index] = packed(bounds_of<Lane>(shape, margin), scale);
  }
}

// A ball's limit is on its whole angle. A hinge or slide is held at the end of its range that it is heading for.
template <class Lane>
SUREFOOT_PASS void find_limits(Block<Lane>& block) {
  const auto& model = block.model;
  const RealOf<Lane> ahead = model.soft ? 0 : model.dt;
  const Lane* speed = model.soft ? block.state.qvel : block.speed;
  for (int index = 0; index < model.candidates[kLimit].size; ++index) {
    const auto& limit = model.candidates[kLimit][index];
    const auto& joint = model.joints[limit.first];
    Vec3<Lane> normal{};
    Lane gap, opening;
    if (joint.kind == kBall) {
      const Vec3<Lane> turn = Vec3<Lane>::load(block.coordinate + joint.dof);
      const Vec3<Lane> later = turn + Vec3<Lane>::load(speed + joint.dof) * ahead;  // its length bounds the angle ahead
      const RealOf<Lane> safe = (limit.range[1] - limit.softness.margin) * RealOf<Lane>(0.999);
      if (safe > 0 && !any<Lane>(max(dot(turn, turn), dot(later, later)) > safe * safe)) continue;
      const Lane angle = sqrt(dot(turn, turn));
      normal = turn * (-1 / max(angle, splat<Lane>(1e-9)));
      gap = limit.range[1] - limit.softness.margin - angle;
      opening = dot(normal, Vec3<Lane>::load(speed + joint.dof));
    } else {
      const Lane position = block.coordinate[joint.dof], from_middle = position - (limit.range[0] + limit.range[1]) / 2;
      if (model.soft && !any<Lane>(min(position - limit.range[0], limit.range[1] - position) < limit.softness.margin))
        continue;
      normal.x = -sign(from_middle + ahead * speed[joint.dof]);
      gap = select(normal.x > 0, position - limit.range[0], limit.range[1] - position) - limit.softness.margin;
      opening = normal.x * speed[joint.dof];
    }
    const Mask<Lane> found = min(gap, gap + ahead * opening) < 0;
    if (any<Lane>(found)) add_contact<kLimit>(block, index, Lane{}, {Vec3<Lane>{}, normal, gap}, found);
  }
}

// Needs the bodies placed and the joints' coordinates, and fills the slots.
template <class Lane>
void collide(Block<Lane>& block) {
  clear_slots(block);
  place_shapes(block, true);
  find_limits(block);
  collide_with_itself(block);
  collide_with_plane(block);
  if (block.model.terrain.obstacles.size) TerrainCollider<Lane>(block, nullptr).run(block.live);
}

}  // namespace surefoot
