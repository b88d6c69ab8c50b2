// The reward of a control step. Every penalty is measured against the clip, so that a roll can roll.
#pragma once

#include "moves/clip.h"

namespace surefoot::moves {

constexpr float kPoseWidth = 0.3f;  // rad: the error at which the pose match is 1/e
// The penalties: for a radian, a metre, a metre a second or a body weight.
constexpr float kPose = 1, kTilt = 0.4f, kTurn = 0.4f, kPastRightAngle = 1;
constexpr float kHeight = 2, kVelocity = 0.3f, kPosition = 1.2f, kLift = 0.1f;
constexpr float kDivergedReward = -10;
constexpr float kFallenDrop = 0.3f, kFallenCosine = 0.5f;  // under the clip's pelvis in m, and of the tilt from it

struct Outcome {
  Lane reward;
  Lane pose_error;  // the mean over the joints, in radians
  Lane lift;        // the size of the assist's force, in body weights
  Mask<Lane> down;  // the pelvis is far under the clip's, or tilted far from it
};

// The angle between the pelvis and the clip's, up to a whole turn. Both quaternions change continuously from the same
// start, so their product is -1 where one has turned right round and the other has not: a roll that comes back up the
// way it went down is 2 pi from one that went over, though they end in the same pose.
inline Lane turn_behind(const Rotation& own, const Rotation& wanted) {
  const Rotation between = wanted.inverse() * own;
  return 2 * angle_of(between.w, length(between.v));
}

inline Outcome outcome_of(const Clip& clip, int step, const Measured& now, const Errors& errors, Lane lift) {
  const Frame& frame = clip[clip.frame_at(step)];
  Lane angles{}, squares{};
  for (int body = 1; body < kBodies; ++body) {
    const Lane angle = length((frame.turns[body].inverse() * now.turn(body)).rotation_vector());
    angles += angle, squares += angle * angle;
  }
  const Vector away = now.vector(now.rows.qpos) - frame.position;
  const Lane tilt = angle_of(errors.tilt_cosine, level_length(errors.turn));
  const Lane turn = turn_behind(now.turn(0), clip.pelvis_at(step));
  Lane reward = decay(squares / (kJoints * kPoseWidth * kPoseWidth)) - kPose * angles / kJoints;
  reward -= kTilt * tilt + kTurn * turn + kPastRightAngle * max(turn - kPi / 2, Lane{});
  reward -= kHeight * abs(away.z) + kVelocity * level_length(errors.sway) + kLift * abs(lift);
  if (!clip.loop) reward -= kPosition * level_length(away);
  const Mask<Lane> diverged = now.number(now.rows.diverged) != 0;
  return {select(diverged, all(kDivergedReward), reward), angles / kJoints, abs(lift),
          (away.z < -kFallenDrop) | (errors.tilt_cosine < kFallenCosine) | diverged};
}

}  // namespace surefoot::moves
