// From a clip's frame and a ragdoll's state to its motors' targets and the assist. docs/moves.md has the equations.
#pragma once

#include "moves/clip.h"

namespace surefoot::moves {

// Where each array of a move's parameters begins in their one vector, or -1. Its constructor is the one statement of
// their names and shapes: given a `RowType`, it describes them to Python.
struct ParameterRows {
  enum { kAxis, kAmplitude = 3, kPhase, kBias, kGain, kFeedback, kJointSize = kFeedback + 4 };
  Index joints, knots = -1, balance = -1;
  int knot_count = 0;

  template <class Layout>
  ParameterRows(int frames, bool loop, bool balanced, Layout&& table) {
    joints = table.add("joints", kJoints, int(kJointSize));
    if (!balanced) return;
    // 0.15 s apart, rounded up as floating point does it: stored moves have that many.
    const double spans = double(frames) / kFps / 0.15;
    knot_count = int(spans) + (int(spans) < spans) + !loop;
    knots = table.add("knots", knot_count, kJoints, 3);
    balance = table.add("balance", 2, int(kBalanceParts), 3, 4);
  }
};

// A vertical force on the pelvis, in body weights: for a metre, for a metre a second, and at most. It lifts by a point
// that is fixed to the pelvis and, in the clip, `harness` metres straight above it.
struct Assist {
  float stiffness, damping, most, harness;

  Lane lift(const Measured& now, const Frame& frame) const {
    const Lane drop = frame.position.z - now.number(now.rows.qpos + 2);
    const Lane lag = frame.speeds[2] - now.number(now.rows.qvel + 2);
    return clamp(stiffness * drop + damping * lag, all(-most), all(most));
  }

  Vector torque(const Measured& now, const Frame& frame, Lane force) const {
    return up_cross(now.rotation(0) * frame.up) * (-harness * max(force, Lane{}));
  }
};

// All of a move but its parameters. The ragdoll's tables must outlive it.
class Controller {
 public:
  Controller(const Ragdoll& ragdoll, Clip clip, bool balanced, const Assist& assist)
      : Controller(ragdoll, std::move(clip), balanced, assist, Output<Lane>{}) {}

  // A joint's rotation vector.
  Vector target(int joint, int index, const Lane* parameters, const Measured& now, const Errors& errors) const {
    using Rows = ParameterRows;
    const Frame& frame = clip[index];
    const float phase = float(index) / clip.frames;
    const Lane *own = parameters + rows.joints + Rows::kJointSize * joint, *feedback = own + Rows::kFeedback;
    const Lane residual = own[Rows::kAmplitude] * sine_of_turns(phase + own[Rows::kPhase]) + own[Rows::kBias] +
                          feedback[0] * errors.turn.x + feedback[1] * errors.turn.y + feedback[2] * errors.spin.x +
                          feedback[3] * errors.spin.y;
    const Vector axis = Vector::load(own + Rows::kAxis), &wanted = frame.angles[joint];
    const Vector step = clip[std::min(index + 1, clip.frames)].angles[joint] - wanted;
    Vector target = wanted + Vector{step.x * lead(joint, 0), step.y * lead(joint, 1), step.z * lead(joint, 2)} +
                    (wanted - now.angles(joint)) * own[Rows::kGain] + axis * (residual / max(length(axis), all(1e-6f)));
    if (!rows.knot_count) return target;
    target += between_knots(joint, index, parameters + rows.knots);
    if (ragdoll.roles[joint].part >= 0) target += balancing_turn(joint, frame, parameters + rows.balance, errors);
    return target;
  }

  const Ragdoll ragdoll;
  const Clip clip;
  const Assist assist;
  const ParameterRows rows;
  const int size;  // of the parameters
  const float weight;

 private:
  Controller(const Ragdoll& ragdoll, Clip&& reference, bool balanced, const Assist& assist, Output<Lane>&& layout)
      : ragdoll(ragdoll),
        clip(std::move(reference)),
        assist(assist),
        rows(clip.frames, clip.loop, balanced, layout),
        size(layout.rows),
        weight(weight_of(ragdoll)) {}

  static float weight_of(const Ragdoll& ragdoll) {
    using Single = LaneOf<float, 1>::type;
    const Parameters<Single> own(ragdoll.model, Arena<Single>(ragdoll.parameters.begin()));
    float mass = 0;
    for (int body = 0; body < kBodies; ++body) mass += at(own.inertia[body].mass, 0);
    return -mass * ragdoll.model.gravity[2];
  }

  // Aiming so many frames ahead makes up for half a control step, and for the damping.
  float lead(int joint, int axis) const {
    const auto& servo = ragdoll.model.actuators[3 * joint + axis];
    return 0.5f + kFps * (servo.damping + ragdoll.model.dofs[kRootDofs + 3 * joint + axis].damping) / servo.stiffness;
  }

  Vector between_knots(int joint, int index, const Lane* knots) const {
    const int place = index * (rows.knot_count - !clip.loop), before = place / clip.frames;
    const float share = float(place % clip.frames) / clip.frames;
    const auto knot = [&](int k) { return Vector::load(knots + 3 * (k % rows.knot_count * kJoints + joint)); };
    return knot(before) * (1 - share) + knot(before + 1) * share;
  }

  // Feedback about the heading's axes, blended between a standing leg's gains and a swinging one's.
  Vector balancing_turn(int joint, const Frame& frame, const Lane* balance, const Errors& errors) const {
    const auto [part, side] = ragdoll.roles[joint];
    const float standing = side == kBoth ? std::max(frame.stance[kLeft], frame.stance[kRight]) : frame.stance[side];
    Lane turn[3] = {};
    for (const int swinging : {0, 1}) {
      const float share = swinging ? 1 - standing : standing;
      for (int axis = 0; axis < 3; ++axis) {
        const Lane* gains = balance + 4 * (3 * (kBalanceParts * swinging + part) + axis);
        turn[axis] += share * (gains[0] * errors.turn[axis] + gains[1] * errors.spin[axis] +
                               gains[2] * errors.lean[axis] + gains[3] * errors.sway[axis]);
      }
    }
    const Lane upright = clamp(2 * frame.up.z - 0.5f, Lane{}, all(1));  // there is no balance to keep in mid-roll
    return frame.axes[ragdoll.model.bodies[joint + 1].parent].transposed_times(Vector::load(turn)) * upright;
  }
};

}  // namespace surefoot::moves
