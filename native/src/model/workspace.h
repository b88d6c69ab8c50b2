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
  Wrench<Lane> response;  // I S / sqrt(D)
  Lane scale;             // 1 / sqrt(D)
  Lane coupling;          // S . the next degree of freedom's `response`, if this one moves it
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
  Vec3<Lane> normal;     // the direction in which the first side is pushed; for a limit, in its joint's coordinates
  Lane gap;              // the signed distance, less the margin
  Vec3<Lane> tangent{};  // the direction of the first friction row, if the shapes suggest one
};

template <class Lane>
struct Bounds {
  Vec3<Lane> low, high;
};

// A box on a coarse grid. One whole number holds the three coordinates of a corner.
template <class Lane>
struct PackedBounds {
  Mask<Lane> low, high;
};

// Each world's k-th active constraint of a kind. An empty slot has the key 0 and no degree of freedom.
template <class Lane>
struct Slot {
  Lane key;  // 1 + candidate + count of candidates * feature
  Lane dof, other_dof, distance;
  Vec3<Lane> normal, point;
  Lane firmness;  // the soft law's R, or the rigid law's impedance
  Lane target, damping, friction;
  Vec3<Lane> tangent;
  Mat3<Lane> frame;  // a cone's normal and two tangents
  Lane second_friction;
  Vec3<Lane> turning_friction;
};

template <class Lane>
struct Slots {
  Slot<Lane>* items;
  int count;  // in the busiest world
  int filled[width<Lane>];
};

// What bounds a set of rows' impulses. A wide contact has two sets: the second is its torque.
enum Law { kUnilateral, kBounded, kCoulomb, kPyramid, kElliptic, kWidePyramid, kWideElliptic };

// Three rows of Y = J L^-T D^-1/2: a contact's normal and two tangents, or three separate constraints.
template <class Lane>
struct Rows {
  int begin, end;  // its entries, on the degrees of freedom where any world's rows are not zero
  int law;
  unsigned lanes;              // the worlds that have any of these rows
  Lane* impulse;               // its unknowns, among those of all rows
  Vec3<Lane> root[kRootDofs];  // on a floating root, which has no entries in the list
  Vec3<Lane> step, keep, aim;  // unclamped, an update is keep * impulse + aim - step * speed
  Lane a10, a20, a21;          // of Y Y^T, times the later row's step
  Vec3<Lane> bound;            // on each impulse; for Coulomb's law, x is the friction
};

// A soft contact of 3 or 6 rows. Each friction row is scaled by its coefficient, so that the cone is |friction| <=
// normal.
template <class Lane>
struct Cone {
  // Two opposite edges of a pyramid, and the inverse of their 2 x 2 block of A.
  struct Edges {
    Lane plus_step, minus_step, plus_coupling, minus_coupling, both_plus, both_minus;
  };

  Lane regularisation, friction_regularisation;
  Lane normal_step, friction_step, friction_share;  // an elliptic cone's diagonal metric
  Lane target[6];
  Lane gram[21];  // the lower triangle of Y Y^T, by rows
  Edges edges[5];

  Lane& operator()(int i, int j) { return gram[i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j]; }
};

template <class Lane>
struct Scratch {
  Vec3<Lane> origin;  // the root body's, in the world
  Centroidal<Lane> centroidal;
  Wrench<Lane> external_impulse;  // the impulse of pushes, drag and the ground in this step
  Lane dropped;
  Vec3<Lane>* overlaps = nullptr;  // if set, contacts take no slot, and are summed here: see `OverlapRows`
  Mask<Lane> live;
  bool stepping = false;  // or else only reading, which leaves the state alone
  bool delayed = false;   // whether `next_control` waits for `delay` steps
  Lane delay;

  // By body.
  Pose<Lane>* pose;
  RigidInertia<Lane>* inertia;
  Twist<Lane>*twist, *change;
  Wrench<Lane>* force;
  ArticulatedInertia<Lane>*branches, *air_damping;
  Wrench<Lane>* branch_force;
  Lane* clearance;

  // By degree of freedom.
  Twist<Lane>* axis;
  Twist<Lane>* forks;  // an outward pass's sum, where the tree branches
  Factor<Lane>* factor;
  Lane *coordinate, *torque, *diagonal, *speed;
  Lane *actuation, *implicit;  // the actuators' torque; h times the damping that waits until after the constraints
  Lane* gain;                  // what the step adds to the speeds
  // D^1/2 L^T times the speeds: now, and at the end of the step without and with the constraints.
  // Under the soft model the last two hold only the change.
  Lane *whitened_start, *whitened_free, *whitened;

  // By joint, by actuator and by position.
  HalfAngle<Lane>* turn;
  Lane *control, *next_control, *actuator_force, *slope, *servo_scale, *first_qpos;

  // Runge-Kutta's starting state, and its weighted sums.
  Lane *start_qpos, *start_qvel, *start_activation, *travel, *sum_travel, *sum_gain, *sum_lag, *held_gain;

  // Constraints.
  Shape<Lane>* shape;
  Bounds<Lane>* bounds;
  PackedBounds<Lane>* packed_bounds;
  int* near_pairs;
  unsigned* near_lanes;
  Slots<Lane> slots[kConstraintKinds];
  Vec3<Lane>* connect_drift;  // the anchors' relative acceleration when no joint accelerates
  Rows<Lane>* rows;
  Cone<Lane>* cones;  // beside the rows
  int rows_count, unknowns;
  Lane *impulse, *regularisation, *last_impulse;  // by unknown
  Lane *before_sweep, *last_velocity;             // by degree of freedom
  int* entry_dof;
  Vec3<Lane>* entry;

  template <class Real>
  Scratch(const Model<Real>& model, Arena<Lane>& arena) {
    const auto take = [&](Index count, auto*&... arrays) { ((arena.take(arrays, count), arena.fence()), ...); };
    take(model.bodies.size, pose, inertia, twist, change, force, branches, branch_force, clearance);
    take(model.dofs.size, axis, forks, factor, coordinate, torque, diagonal, speed, actuation, implicit, gain);
    take(model.dofs.size, whitened_start, whitened_free, whitened, start_qvel, travel, sum_travel, sum_gain, held_gain);
    take(model.actuators.size, control, next_control, actuator_force, slope, servo_scale, start_activation, sum_lag);
    take(model.bodies.size * model.implicit_air, air_damping);
    take(model.joints.size, turn);
    take(model.qpos_size, first_qpos, start_qpos);
    take(model.geoms.size, shape, bounds, packed_bounds);
    take(model.candidates[kSelf].size + 1, near_pairs,
         near_lanes);  // filled without branching, and so one past its end
    take(model.connects.size, connect_drift);
    Index sets = joint_row_sets(model);
    for (int kind = 0; kind < kConstraintKinds; ++kind) {
      take(model.slots[kind] + 2, slots[kind].items);  // to fill the last three rows
      sets += model.slots[kind] * (1 + model.wide_contacts);
    }
    take(sets, rows);
    take(sets * model.soft, cones);
    take(5 * sets, impulse, regularisation, last_impulse);
    take(model.dofs.size, before_sweep, last_velocity);
    take(sets * model.dofs.size, entry_dof, entry);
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
