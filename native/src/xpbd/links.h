// XPBD moves each body freely, as a link, and then pulls the links together. This is what it keeps of them.
//
// The links are the true state: `qpos` and `qvel` are read off them. They live in a frame that falls freely with a
// floating rig's centre of mass, so gravity does not act in it and its numbers stay small anywhere in the world.
#pragma once

#include "math/rotation.h"
#include "model/model.h"

namespace surefoot::xpbd {

template <class Lane>
struct Link {
  Vec3<Lane> centre, velocity;
  Quat<Lane> orientation;
  Vec3<Lane> spin, motor;  // in its own frame; `motor` is the torque of its joint in the last substep
};

template <class Lane>
struct Frame {
  Lane ready;  // 0 until the links have been made from `qpos` and `qvel`
  Vec3<Lane> origin, velocity;
};

// The frame, each link, and how far each point on the ground has moved from where it stuck.
template <class Lane, class Real>
SUREFOOT_INLINE Index state_size(const Model<Real>& model) {
  const Index bytes = sizeof(Frame<Lane>) + sizeof(Link<Lane>) * model.bodies.size +
                      sizeof(Vec3<Lane>) * model.candidates[kGround].size;
  return model.xpbd_substeps ? bytes / sizeof(Lane) : 0;
}

}  // namespace surefoot::xpbd
