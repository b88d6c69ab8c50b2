// All that XPBD's passes read and write, for one block of worlds.
#pragma once

#include "model/workspace.h"
#include "xpbd/links.h"

namespace surefoot::xpbd {

// What stays the same through a call, in the link's own frame.
template <class Lane>
struct Constants {
  Lane inverse_mass;
  Symmetric3<Lane> inverse_inertia;
  Vec3<Lane> arm, parent_arm;  // from each of the two centres to the joint
  Vec3<Lane> mobility;         // for each of the joint's axes, a bound on its acceleration under a unit torque
};

// Where a link would end the substep if nothing held it, and the corrections so far. All with the world's axes.
template <class Lane>
struct Prediction {
  Vec3<Lane> centre;
  Mat3<Lane> rotation;
  Symmetric3<Lane> inverse_inertia;
  Lane inverse_mass;
  Vec3<Lane> shift, turn;

  Vec3<Lane> moved(const Vec3<Lane>& arm) const { return shift + cross(turn, arm); }

  // `push` is a multiplier along its constraint's gradient: a force times the substep squared.
  void correct(const Vec3<Lane>& arm, const Vec3<Lane>& push) {
    shift += push * inverse_mass, turn += inverse_inertia * cross(arm, push);
  }

  // How far a point moves along a unit direction, under a unit push that way.
  Lane mobility(const Vec3<Lane>& arm, const Vec3<Lane>& direction) const {
    const Vec3<Lane> lever = cross(arm, direction);
    return inverse_mass + dot(lever, inverse_inertia * lever);
  }

  // The same for every direction: 1 / m - [arm] I^-1 [arm].
  Symmetric3<Lane> mobility(const Vec3<Lane>& r) const {
    const Symmetric3<Lane>& w = inverse_inertia;
    const Vec3<Lane> wx{w.xx, w.xy, w.xz}, wy{w.xy, w.yy, w.yz}, wz{w.xz, w.yz, w.zz};
    const Vec3<Lane> x = cross(wy * r.z - wz * r.y, r), y = cross(wz * r.x - wx * r.z, r);
    const Vec3<Lane> z = cross(wx * r.y - wy * r.x, r);
    return {inverse_mass + x.x, inverse_mass + y.y, inverse_mass + z.z, x.y, x.z, y.z};
  }
};

// A joint between two predictions.
template <class Lane>
struct Opening {
  Vec3<Lane> arm, parent_arm, gap;
  Symmetric3<Lane> mass;  // takes a gap to the push that closes it
};

// A point that is on the ground in at least one world.
template <class Lane>
struct Touch {
  int point, body;
  Vec3<Lane> arm;
  Mask<Lane> pressed;
};

template <class Lane>
struct Scratch {
  Constants<Lane>* constants;
  Prediction<Lane>* predicted;  // by body; the one before the first is the world
  Quat<Lane>* relative;         // each link's orientation in its parent, at the start of the substep
  Vec3<Lane>* point;            // the centre of each ground candidate's sphere, from its link's centre
  Lane* radius;
  Opening<Lane>* openings;
  Touch<Lane>* touches;

  template <class Real>
  Scratch(const Model<Real>& model, Arena<Lane>& arena) {
    const auto take = [&](Index count, auto*&... arrays) { ((arena.take(arrays, count), arena.fence()), ...); };
    take(model.bodies.size + 1, constants, predicted, relative, openings);
    take(model.candidates[kGround].size, point, radius, touches);
  }
};

template <class Lane>
struct Workspace : Scratch<Lane> {
  using Real = RealOf<Lane>;
  Block<Lane>& block;
  const Model<Real>& model;
  const Real h;
  const int first_jointed;  // a floating root has no joint to solve
  Frame<Lane>& frame;
  Link<Lane>* links;
  Vec3<Lane>* slip;
  Link<Lane> world{};
  Vec3<Lane> angular_momentum{};  // about the frame's origin, from outside impulses alone
  int touch_count = 0;

  Workspace(Block<Lane>& block, Arena<Lane>& arena)
      : Scratch<Lane>(block.model, arena),
        block(block),
        model(block.model),
        h(model.dt / model.xpbd_substeps),
        first_jointed(model.floating),
        frame(*reinterpret_cast<Frame<Lane>*>(block.state.links)),
        links(reinterpret_cast<Link<Lane>*>(&frame + 1)),
        slip(reinterpret_cast<Vec3<Lane>*>(links + model.bodies.size)) {
    world.orientation.w = splat<Lane>(1);
    *this->constants++ = Constants<Lane>{};
    *this->predicted = Prediction<Lane>{};
    this->predicted++->rotation = world.orientation.matrix();
  }

  Link<Lane>& parent_of(int body) { return body ? links[model.bodies[body].parent] : world; }
  const Joint<Real>& joint_of(int body) const { return model.joints[model.bodies[body].first_joint]; }

  // How fast a link turns in its parent, in its own frame.
  Vec3<Lane> joint_spin(int body) { return links[body].spin - this->relative[body].inverse() * parent_of(body).spin; }

  // An angular impulse in the link's frame, and its reaction on the parent.
  void twist_joint(int body, const Vec3<Lane>& impulse) {
    links[body].spin += this->constants[body].inverse_inertia * impulse;
    parent_of(body).spin -=
        this->constants[model.bodies[body].parent].inverse_inertia * (this->relative[body] * impulse);
  }
};

}  // namespace surefoot::xpbd
