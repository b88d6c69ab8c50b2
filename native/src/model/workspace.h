// The workspace of a step. A thread has one, and uses it for each block of worlds in turn.
#pragma once

#include "math/rotation.h"
#include "model/state.h"

namespace surefoot {

template <class Lane>
struct Pose {
  Vec3<Lane> position;  // from the origin
  Quat<Lane> orientation;
  Mat3<Lane> rotation;
};

// One degree of freedom's part in M = L D L^T. With S its axis and I the articulated inertia, D = S . I S + diagonal.
template <class Lane>
struct Factor {
  Twist<Lane> axis;       // S / sqrt(D)
  Wrench<Lane> response;  // I S / sqrt(D)
  Lane scale;             // 1 / sqrt(D)
};

// The rig as one rigid body, and the momentum that its joints add to that body's.
template <class Lane>
struct Centroidal {
  RigidInertia<Lane> inertia;
  Wrench<Lane> joint_momentum;  // the angular part is about the centre of mass
};

template <class Lane>
struct Contact {
  Vec3<Lane> point;
  Vec3<Lane> normal;  // the direction in which the first side is pushed; for a limit, in its joint's coordinates
  Lane gap;           // negative when overlapping
};

template <class Lane>
struct Bounds {
  Vec3<Lane> low, high;
};

// A candidate that is active in at least one world of the block.
struct Hit {
  int candidate;
  unsigned lanes;
};

// Each world's k-th active constraint of a kind. An empty slot has candidate 0 and no degree of freedom.
template <class Lane>
struct Slot {
  Contact<Lane> contact;
  Lane candidate, dof, other_dof;
  Lane friction, recovery, impedance_near, impedance_deep, inverse_width;
};

// Three rows of Y = J L^-T D^-1/2: a contact's normal and two tangents, or three frictionless constraints.
template <class Lane>
struct Rows {
  int begin, end;  // its entries, on the degrees of freedom where any world's rows are not zero
  bool frictional;
  Vec3<Lane> root[kRootDofs];  // on a floating root, which has no entries in the list
  Vec3<Lane> impulse;
  Vec3<Lane> step, keep, aim;  // unclamped, an update is keep * impulse + aim - step * speed
  Lane a10, a20, a21;          // of Y Y^T
  Lane friction;
};

template <class Lane>
struct Scratch {
  Vec3<Lane> origin;  // the root body's, in the world
  Centroidal<Lane> centroidal;
  Wrench<Lane> external_impulse;  // the impulse of pushes, drag and the ground in this step
  Mask<Lane> live;

  // By body.
  Pose<Lane>* pose;
  RigidInertia<Lane>* inertia;
  Twist<Lane>*twist, *change;
  Wrench<Lane>* force;
  ArticulatedInertia<Lane>* branches;
  Wrench<Lane>* branch_force;

  // By degree of freedom.
  Twist<Lane>* axis;
  Factor<Lane>* factor;
  Lane *coordinate, *torque, *diagonal, *speed;
  Lane *whitened_free, *whitened;  // D^1/2 L^T v, before and after the constraints

  // By joint, by actuator and by position.
  Quat<Lane>* turn;
  Lane *control, *actuator_force, *slope, *first_qpos;

  // Constraints.
  Shape<Lane>* shape;
  Bounds<Lane>* bounds;
  int* near_pairs;
  Hit* hits;
  Contact<Lane>* contacts;
  int* hit_of_slot;
  Slot<Lane>* slots[kConstraintKinds];
  int slot_count[kConstraintKinds];
  Rows<Lane>* rows;
  int rows_count;
  int* entry_dof;
  Vec3<Lane>* entry;

  template <class Real>
  Scratch(const Model<Real>& model, Arena<Lane>& arena) {
    const auto take = [&](long count, auto*&... arrays) { ((arena.take(arrays, count), arena.fence()), ...); };
    take(model.bodies.size, pose, inertia, twist, change, force, branches, branch_force);
    take(model.dofs.size, axis, factor, coordinate, torque, diagonal, speed, whitened_free, whitened);
    take(model.actuators.size, control, actuator_force, slope);
    take(model.joints.size, turn);
    take(model.qpos_size, first_qpos);
    take(model.geoms.size, shape, bounds);
    long candidates = 1, all_slots = 1;  // lists are filled without branching, and so written one past their end
    for (int kind = 0; kind < kConstraintKinds; ++kind) {
      take(model.slots[kind] + 2, slots[kind]);  // to fill the last three rows
      candidates += model.candidates[kind].size;
      all_slots += model.slots[kind];
    }
    take(all_slots * width<Lane>, hit_of_slot);
    take(all_slots, rows);
    take(candidates, near_pairs, hits, contacts);
    take(all_slots * model.dofs.size, entry_dof, entry);
  }
};

// All that a pass reads and writes, for one block of worlds.
template <class Lane>
struct Block : Scratch<Lane> {
  using Real = RealOf<Lane>;
  const Model<Real>& model;
  State<Lane> state;
  Parameters<Lane> parameters;

  Block(const Model<Real>& model, Arena<Lane>&& scratch, Real* state, const Real* parameters)
      : Scratch<Lane>(model, scratch),
        model(model),
        state(model, Arena<Lane>(state)),
        parameters(model, Arena<Lane>(parameters)) {}
};

}  // namespace surefoot
