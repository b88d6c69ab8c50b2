// What each world has of its own: its state and its parameters.
//
// Each is one table of numbers, and the structs here are views of it. With one lane they describe one world's row,
// which is how the batch names its sections.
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
  void take(Item*& array, long count) {
    array = reinterpret_cast<Item*>(next);
    next += (sizeof(Item) * count + sizeof(Lane) - 1) / sizeof(Lane) * sizeof(Lane);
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
struct Memory {
  Lane candidate;  // its index plus 1; 0 in an empty slot. Full slots come first.
  Vec3<Lane> impulse;
};

template <class Lane>
struct State {
  Lane *qpos, *qvel, *activation, *actuator_force;
  Lane* remainder;  // what rounding took from a floating root's position
  Lane* links;      // XPBD's own state; empty for the other solver
  Lane* dropped;    // constraints that found no slot, since the state was set
  Lane* diverged;
  Memory<Lane>* memory[kConstraintKinds];

  template <class Real>
  State(const Model<Real>& model, Arena<Lane>&& arena) : State(model, arena) {}

  template <class Real>
  State(const Model<Real>& model, Arena<Lane>& arena) {
    arena.take(qpos, model.qpos_size);
    arena.take(qvel, model.dofs.size);
    arena.take(activation, model.actuators.size);
    arena.take(actuator_force, model.actuators.size);
    arena.take(remainder, 3);
    arena.take(links, xpbd::state_size<Lane>(model));
    arena.take(dropped, 1);
    arena.take(diverged, 1);
    for (int kind = 0; kind < kConstraintKinds; ++kind) arena.take(memory[kind], model.slots[kind]);
  }
};

// A capsule. For a box, the capsule that holds it, whose axis is the box's longest.
template <class Lane>
struct Capsule {
  Vec3<Lane> centre, axis;
  Lane radius, half_length;
};

template <class Lane>
struct Shape : Capsule<Lane> {
  Vec3<Lane> side;  // a box's x axis
  Lane half_x, half_y;
};

// All in the frame of the body concerned, except the pushes.
template <class Lane>
struct Parameters {
  const Vec3<Lane>* offset;  // of each body in its parent
  const RigidInertia<Lane>* inertia;
  const Vec3<Lane>* anchor;
  const Shape<Lane>* shape;
  const Lane* ground;        // its distance from the world's origin, along its normal
  const Lane* strength;      // scales each actuator's force and its limit
  const Lane* friction;      // scales every coefficient
  const Wrench<Lane>* push;  // on each body, at its centre of mass, in the world's frame

  template <class Real>
  Parameters(const Model<Real>& model, Arena<Lane>&& arena) : Parameters(model, arena) {}

  template <class Real>
  Parameters(const Model<Real>& model, Arena<Lane>& arena) {
    arena.take(offset, model.bodies.size);
    arena.take(inertia, model.bodies.size);
    arena.take(anchor, model.joints.size);
    arena.take(shape, model.geoms.size);
    arena.take(ground, 1);
    arena.take(strength, model.actuators.size);
    arena.take(friction, 1);
    arena.take(push, model.bodies.size);
  }
};

}  // namespace surefoot
