// What each world has of its own: its state and its parameters.
//
// Each is one table of numbers, and the structs here are views of it. Their constructors are the one statement of its
// layout: given a `RowType` in place of an `Arena`, they describe a world's row to Python.
#pragma once

#include "math/spatial.h"
#include "model/model.h"
#include "xpbd/links.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace surefoot {

// Hands out consecutive arrays from one allocation. Starting from address 0, it measures how large that must be.
template <class Lane>
struct Arena {
  decltype(sizeof 0) next;
  bool allocated;

  explicit Arena(const void* memory) : next(reinterpret_cast<decltype(next)>(memory)), allocated(memory) {}

  template <class Item>
  void take(Item*& array, Index count) {
    next = (next + alignof(Item) - 1) / alignof(Item) * alignof(Item);  // a pointer is wider than a lane of one float
    array = reinterpret_cast<Item*>(next);
    next += (sizeof(Item) * count + sizeof(Lane) - 1) / sizeof(Lane) * sizeof(Lane);
  }

  template <class Item>
  void take(const char* /* name */, Item*& array, Index count) {
    take(array, count);
  }

  // AddressSanitizer sees one array of an allocation overrun into the next only if there is a forbidden gap between.
  void fence() {
#ifdef __SANITIZE_ADDRESS__
    if (allocated) __asan_poison_memory_region(reinterpret_cast<void*>(next), 32 * sizeof(Lane));
    next += 32 * sizeof(Lane);
#endif
  }
};

// A constraint that was active in the last step: the next one starts from its impulse.
template <class Lane>
struct WarmStart {
  Lane key;  // that of its slot; 0 if empty. Full slots come first.
  Vec3<Lane> impulse;
};

// What the general search last found for a pair of the rig's geoms. Pairs share these places by their index, and the
// key is 1 + the index of the last that wrote.
template <class Lane>
struct Separation {
  Lane key;
  Vec3<Lane> normal;  // in the second shape's frame
};

template <class Lane>
struct LastSimplex {
  Lane key;
  Vec3<Lane> first[3], second[3];  // in each shape's frame
};

// How many sets of three rows are there in every step.
template <class Real>
SUREFOOT_INLINE int joint_row_sets(const Model<Real>& model) {
  return model.dry_friction.size + model.connects.size + model.couplings.size;
}

template <class Lane>
struct State {
  Lane *qpos, *qvel, *activation, *actuator_force;
  Lane* remainder;  // what rounding took from a floating root's position, and then from each unlimited joint's
  Lane* links;      // XPBD's own state; empty for the other solver
  Lane* dropped;    // constraints that found no slot, since the state was set
  Lane* diverged;
  WarmStart<Lane>* warm_start[kConstraintKinds];
  Vec3<Lane>* warm_torque[kConstraintKinds];  // beside each of those, for wide contacts
  Vec3<Lane>* joint_impulses;                 // of the dry friction, the connects and the couplings
  Separation<Lane>* separations;
  LastSimplex<Lane>* simplices;
  const Lane* end;

  template <class Real, class Layout>
  State(const Model<Real>& model, Layout&& arena) {
    arena.take("qpos", qpos, model.qpos_size);
    arena.take("qvel", qvel, model.dofs.size);
    arena.take("activation", activation, model.actuators.size);
    arena.take("actuator_force", actuator_force, model.actuators.size);
    arena.take("remainder", remainder, model.remainders);
    arena.take("links", links, xpbd::state_size<Lane>(model));
    arena.take("dropped", dropped, 1);
    arena.take("diverged", diverged, 1);
    arena.take("limit_impulses", warm_start[kLimit], model.slots[kLimit]);
    arena.take("self_impulses", warm_start[kSelf], model.slots[kSelf]);
    arena.take("ground_impulses", warm_start[kGround], model.slots[kGround]);
    warm_torque[kLimit] = nullptr;
    arena.take("self_torques", warm_torque[kSelf], model.wide_contacts * model.slots[kSelf]);
    arena.take("ground_torques", warm_torque[kGround], model.wide_contacts * model.slots[kGround]);
    arena.take("joint_impulses", joint_impulses, joint_row_sets(model));
    arena.take("separations", separations, model.separations);
    arena.take("simplices", simplices, model.simplices);
    arena.take(end, 0);
  }
};

// A capsule. For any other shape, the capsule that holds it: along a cylinder's axis, or along the longest side.
template <class Lane>
struct Capsule {
  Vec3<Lane> centre, axis;
  Lane radius, half_length;
};

template <class Lane>
struct Shape : Capsule<Lane> {
  Vec3<Lane> side;  // the x axis of the box that holds it. Spheres and capsules use none of these.
  Lane half_x, half_y;
};

// All in the frame of the body concerned, except the pushes.
template <class Lane>
struct Parameters {
  const Vec3<Lane>* offset;  // of each body in its parent
  const RigidInertia<Lane>* inertia;
  const Vec3<Lane>* anchor;
  const Shape<Lane>* shape;
  const Lane* ground;                    // its distance from the world's origin, along its normal
  const Lane* strength;                  // scales each actuator's force and its limit
  const Lane* friction;                  // scales every coefficient
  const Wrench<Lane>* push;              // on each body, at its centre of mass, in the world's frame
  const Lane *body_weight, *dof_weight;  // MuJoCo's invweight0: inverse masses in the pose as drawn
  const Lane *stiffness, *damping;       // scale each servo's kp and kv

  template <class Real, class Layout>
  Parameters(const Model<Real>& model, Layout&& arena) {
    arena.take("offset", offset, model.bodies.size);
    arena.take("inertia", inertia, model.bodies.size);
    arena.take("anchor", anchor, model.joints.size);
    arena.take("shape", shape, model.geoms.size);
    arena.take("ground", ground, 1);
    arena.take("strength", strength, model.actuators.size);
    arena.take("friction", friction, 1);
    arena.take("push", push, model.bodies.size);
    arena.take("body_weight", body_weight, model.weighted * model.bodies.size);
    arena.take("dof_weight", dof_weight, model.weighted * model.dofs.size);
    arena.take("stiffness", stiffness, model.actuators.size);
    arena.take("damping", damping, model.actuators.size);
  }
};

}  // namespace surefoot
