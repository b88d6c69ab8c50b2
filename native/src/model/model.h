// What every world of a batch shares: plain tables, filled by native/compile/tables.py.
//
// Bodies are in depth-first order, so a body's descendants follow it, and so do a degree of freedom's.
// A free joint arrives as three slides along the world's axes and a ball.
#pragma once

#include "model/geometry.h"

namespace surefoot {

// A floating root's speeds come first: linear in the world's frame, then angular in its own.
constexpr int kRootSpin = 3, kRootDofs = 6;

enum JointKind { kHinge, kSlide, kBall };
enum ConstraintKind { kLimit, kSelf, kGround, kConstraintKinds };  // in the order that a sweep takes them
enum Integrator { kEuler, kImplicitFast, kRungeKutta, kMomentum };

template <class Real>
struct Body {
  int parent;  // -1 for the root
  int children;
  int first_joint, end_joint;
  int first_dof, end_dof;
  int turned;           // whether `orientation` is anything but the identity
  Real orientation[4];  // in the parent's frame
  Real principal_axes[4];
  Real gravcomp;
  Real drag_box[3];  // sides of the solid box with this body's inertia, along its principal axes
};

template <class Real>
struct Joint {
  int kind, qpos, dof;
  int anchored;    // whether it turns about a point other than its body's origin
  int coordinate;  // whether a spring, limit or servo reads a ball's rotation vector
  int remainder;   // its place among the compensated sums, if it can travel without limit; otherwise -1
  int along;       // which of x, y and z its axis lies along, or -1
  Real axis[3];
  Real reference;  // the position at which a hinge or slide leaves its body as drawn
};

template <class Real>
struct Dof {
  int parent, children;     // among the degrees of freedom. The first child is the next.
  int place;                // 0, 1 or 2 within its joint
  Real index, subtree_end;  // it moves the degrees of freedom in [index, subtree_end)
  Real joint_last;          // the last degree of freedom of its joint
  Real armature, damping, stiffness, spring_rest;
  Real force_range[2];  // of all its actuators together
};

// force = gain * input + bias - stiffness * length - damping * speed, where length = gear . coordinates.
template <class Real>
struct Actuator {
  int dof, dofs;
  int servo;     // whether it has stiffness or damping
  int filtered;  // whether the input is the activation, not the control
  Real gear[3];
  Real gear_squared[3];  // a diagonal that bounds gear gear^T
  Real gain, bias, stiffness, damping;
  Real control_range[2], force_range[2], activation_range[2];
  Real period;       // of a position servo on a ball: the length of a whole turn. Otherwise 0.
  Real filter_step;  // the share of the way from activation to control that one step covers
  Real filter_rate;  // the step over the time constant
};

struct Geom {
  int kind, body;
  int ground_candidate;         // -1 if it passes through the plane. XPBD has one for each of its points, from here on.
  int hull;                     // of a mesh
  int meets_terrain, collides;  // the second is with anything at all
};

// A pair's geoms once more, packed closely for the broad phase.
struct GeomPair {
  unsigned short first, second;
};

// MJCF's margin, solimp and solref, for one step's length h.
template <class Real>
struct Softness {
  Real margin;
  Real near, deep, inverse_width, midpoint, power, early_scale, late_scale;  // the impedance's curve
  Real stiffness, damping;                                                   // the soft law's h k and h b
  Real recovery;  // the rigid law's speed of separation, for each unit of depth
};

// A place where a constraint may arise: a geom and the ground, two geoms, or a joint and its limit.
template <class Real>
struct Candidate {
  int first, second;  // geoms; for a limit, `first` is the joint
  int body, other_body;
  Real dof, other_dof;  // the last degree of freedom that moves each side; -1 for none
  Real friction[5];     // along two tangents, about the normal and about the tangents; 0 beyond its condim
  Softness<Real> softness;
  Real range[2];  // a limit's
};

// Dry friction on three degrees of freedom, whose rows are solved together. An unused one has -1 and no bound.
template <class Real>
struct DryFriction {
  int dof[3];
  Real bound[3];       // on the impulse
  Real compliance[3];  // (1 - d) / d
  Real damping[3];
};

// Holds a point of one body to a point of another, or of the world, whose index is -1.
template <class Real>
struct Connect {
  int body, other_body;
  Real dof, other_dof;
  Real anchor[3], other_anchor[3];
  Softness<Real> softness;
};

// Holds one hinge or slide to a polynomial of another, or to a constant if that is -1.
template <class Real>
struct Coupling {
  int joint, other_joint;
  Real polynomial[5];
  Softness<Real> softness;
};

template <class Real>
struct Settings {
  Real dt;
  Real gravity[3];
  Real ground_normal[3];
  Real pair_margin;  // a little over half of the largest margin between two geoms
  Real reach;        // about how far from the root its geoms can be
  Real air_density, viscosity, wind[3];
  int plane_candidates;  // the first of the ground's
  int qpos_size;
  int root_slides;  // the root's first joints that are slides; they move the origin of all spatial vectors
  int floating;     // whether only outside forces change the rig's momentum
  int remainders;
  int gravcomp, joint_force_ranges;  // whether any body or joint has one
  int integrator;
  int implicit_damping;  // whether Euler or implicitfast takes any damper at the end of the step
  int implicit_air;
  int bounded_servos;  // whether any servo has a force range
  int soft;            // the contact model
  int weighted;        // whether any row follows the soft law
  int elliptic;
  int multiccd;  // whether general convex shapes rest on several points
  Real inverse_impratio;
  int frictional[kConstraintKinds];
  int wide_contacts;  // whether any has spinning or rolling friction, or two different sliding ones
  int slots[kConstraintKinds];
  int separations, simplices;  // how many of each a world remembers
  int fewest_sweeps, most_sweeps;
  Real tolerance;     // a world has converged when a sweep changes its solution by this share
  int xpbd_substeps;  // 0 for the articulated-body solver
};

template <class Real>
struct Model : Settings<Real> {
  Span<Body<Real>> bodies;
  Span<Joint<Real>> joints;
  Span<Dof<Real>> dofs;
  Span<Actuator<Real>> actuators;
  Span<Geom> geoms;
  Span<unsigned long long>
      ancestors;  // for no degree of freedom and then each: those that move it, from the top bit down
  Span<Candidate<Real>> candidates[kConstraintKinds];
  Span<DryFriction<Real>> dry_friction;
  Span<Connect<Real>> connects;
  Span<Coupling<Real>> couplings;
  Span<GeomPair> pair_geoms;
  Hulls<Real> hulls;
  Terrain terrain;
};

}  // namespace surefoot
