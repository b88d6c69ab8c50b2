// How high the rig is over the ground.
#pragma once

#include "collision/plane.h"
#include "collision/terrain/ground_height.h"
#include "collision/terrain/obstacles.h"

namespace surefoot {

// From a point about the rig's origin, straight down to the ground.
template <class Lane>
[[gnu::noinline]] Lane height_over_ground(const Block<Lane>& block, const ExactOrigin<Lane>& origin,
                                          const Vec3<Lane>& point) {
  Lane result;
  for (int lane = 0; lane < width<Lane>; ++lane) {
    const GroundHeight<Lane> ground(block.model, at(*block.parameters.ground, lane));
    const double *place = origin.place[lane], z = place[2] + at(point.z, lane);
    at(result, lane) = RealOf<Lane>(z - ground.below(place[0] + at(point.x, lane), place[1] + at(point.y, lane), z));
  }
  return result;
}

template <class Lane>
[[gnu::noinline]] Lane ground_height_below_root(const Block<Lane>& block) {
  Lane result;
  for (int lane = 0; lane < width<Lane>; ++lane) {
    const GroundHeight<Lane> ground(block.model, at(*block.parameters.ground, lane));
    const auto root = [&](int axis) {
      return double(at(block.origin[axis], lane)) + at(block.pose[0].position[axis], lane);
    };
    at(result, lane) = RealOf<Lane>(ground.below(root(0), root(1), root(2)));
  }
  return result;
}

// Calls `visit(body, point)` for each body's lowest point, or for its origin if it has no geom.
template <class Lane, class Visit>
void for_lowest_point_of_bodies(const Block<Lane>& block, const Vec3<Lane>& up, Visit visit) {
  const auto& geoms = block.model.geoms;
  for (int body = 0, index = 0; body < block.model.bodies.size; ++body) {  // geoms are in their bodies' order
    Vec3<Lane> lowest = block.pose[body].position;
    Lane least = splat<Lane>(1e30);
    const auto consider = [&](int, const Vec3<Lane>& point) {
      const Lane height = dot(up, point);
      lowest = select(height < least, point, lowest), least = min(least, height);
    };
    for (; index < geoms.size && geoms[index].body == body; ++index) {
      if (has_fixed_points(geoms[index].kind)) {
        for_lowest_points(geoms[index].kind, block.shape[index], up, consider);
      } else {
        consider(0, lowest_point(block, index, up));
      }
    }
    visit(body, lowest);
  }
}

// The height of each body's lowest point over the ground. On terrain a body may touch elsewhere, as at the edge of a
// stair, and its lowest point may graze a wall. So there a clearance is negative by the depth of a contact, and only
// so.
template <class Lane>
SUREFOOT_PASS void find_clearances(Block<Lane>& block, Lane* clearances) {
  const Terrain& terrain = block.model.terrain;
  const Vec3<Lane> up = Vec3<Lane>::of(block.model.ground_normal);
  const Lane height = origin_height(block);
  if (!terrain.obstacles.size) {
    return for_lowest_point_of_bodies(
        block, up, [&](int body, const Vec3<Lane>& point) { clearances[body] = height + dot(up, point); });
  }
  const ExactOrigin<Lane> origin(block);
  for_lowest_point_of_bodies(block, up, [&](int body, const Vec3<Lane>& point) {
    clearances[body] = max(height_over_ground(block, origin, point), Lane{});
    if (terrain.grid.has_plane) clearances[body] = min(clearances[body], height + dot(up, point));
  });
  TerrainCollider<Lane>(block, clearances).run(Lane{} == 0);
}

}  // namespace surefoot
