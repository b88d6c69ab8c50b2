// The reference clip's frames, and how far a ragdoll is from one. docs/moves.md defines each error.
#pragma once

#include "moves/ragdoll.h"

namespace surefoot::moves {

// A pelvis's heading, from its left axis, which stays level even in a roll.
struct Heading {
  Lane cosine, sine;

  static Heading of(const Matrix& pelvis) {
    const Lane size = max(level_length(pelvis.y), all(0.3f));
    return {pelvis.y.y / size, -pelvis.y.x / size};
  }

  // From the world's frame to the heading's.
  Vector operator*(const Vector& v) const { return {cosine * v.x + sine * v.y, cosine * v.y - sine * v.x, v.z}; }
  Matrix operator*(const Matrix& m) const { return {*this * m.x, *this * m.y, *this * m.z}; }
};

// What balance is kept by, about the axes of the pelvis's heading.
struct Readings {
  Vector spin;  // the pelvis's angular velocity
  Vector lean;  // up x the centre of mass's offset from the standing ankles
  Vector sway;  // up x its velocity
};

struct Errors : Readings {
  Vector turn;  // x and y: the sine of the tilt, about each; z: the sine of the heading's error
  Lane tilt_cosine;
};

// Every lane holds the same.
struct Frame {
  float start[kPoseSize], speeds[kSpeeds];  // the pose is on the ground, if that is near
  float stance[2];
  Vector position;
  Rotation turns[kBodies];  // the pelvis's never jumps to its negative, so a whole turn changes its sign
  Vector angles[kJoints];
  Heading heading;
  Readings readings;
  Matrix axes[kBodies];  // of each body, in the heading's frame
  Vector up;             // the world's, in the pelvis's frame
};

class Clip {
 public:
  // `poses` and `stance` have rows 0 to `frames`. A loop's last pose is its first; any other clip rests in its last.
  Clip(const Ragdoll& ragdoll, const double* poses, const double* stance, int frames, bool loop)
      : frames(frames), loop(loop), feet_{ragdoll.foot(kLeft), ragdoll.foot(kRight)}, frames_(frames + 1) {
    Ragdolls posed(ragdoll);
    for (int index = 0; index <= frames; ++index) {
      Frame& frame = frames_[index];
      read_pose(poses + index * kPoseSize, index ? &frames_[index - 1] : nullptr, frame.start);
      find_speeds(poses, index, frame.speeds);
      frame.stance[kLeft] = stance[2 * index], frame.stance[kRight] = stance[2 * index + 1];
      for (int world = 0; world < posed.count; ++world) posed.set(world, frame.start, frame.speeds);
      posed.measure();
      describe(posed.measured(0), frame);
    }
  }

  // A loop repeats, and any other clip holds its last pose.
  int frame_at(int step) const { return loop ? step % frames : std::min(step, frames); }
  const Frame& operator[](int frame) const { return frames_[frame]; }

  // The pelvis's rotation at a step, with the sign that it has come to by then.
  Rotation pelvis_at(int step) const {
    const Rotation &turn = frames_[frame_at(step)].turns[0], &first = frames_[0].turns[0];
    const bool flipped = loop && step / frames % 2 && (first.inverse() * frames_[frames].turns[0]).w[0] < 0;
    return flipped ? Rotation{-turn.w, -turn.v} : turn;
  }

  Errors errors(const Measured& now, const Frame& frame) const {
    const Matrix pelvis = now.rotation(0);
    const Heading heading = Heading::of(pelvis);
    const Readings own = sense(now, heading, frame.stance), &wanted = frame.readings;
    const Vector up = row(pelvis, 2);
    const auto along = [&](int axis) { return dot(row(frame.axes[0], axis), up) / length(row(frame.axes[0], axis)); };
    const Lane veer = heading.sine * frame.heading.cosine - heading.cosine * frame.heading.sine;
    return {{own.spin - wanted.spin, own.lean - wanted.lean, own.sway - wanted.sway},
            {along(1), -along(0), veer},
            dot(frame.up, up)};
  }

  const int frames;
  const bool loop;

 private:
  using Wide = LaneOf<double, 1>::type;

  static Quat<Wide> turn_of(const double* pose, int body) { return Quat<Wide>::of(pose + 3 + 4 * body).normalized(); }

  static void read_pose(const double* pose, const Frame* last, float* out) {
    for (int axis = 0; axis < 3; ++axis) out[axis] = pose[axis];
    for (int body = 0; body < kBodies; ++body) {
      const Quat<Wide> turn = turn_of(pose, body);
      out[3 + 4 * body] = turn.w[0];
      for (int axis = 0; axis < 3; ++axis) out[4 + 4 * body + axis] = turn.v[axis][0];
    }
    if (last && (last->turns[0].inverse() * Rotation::of(out + 3)).w[0] < 0) {
      for (int i = 3; i < 7; ++i) out[i] = -out[i];
    }
  }

  // Central differences, one-sided at the start and zero at the end unless it loops.
  void find_speeds(const double* poses, int index, float* speeds) const {
    const int wrapped_before = loop ? frames - 1 : 0;
    double sums[kSpeeds] = {};
    for (const int step : {index ? index - 1 : wrapped_before, index % frames}) {
      const double *from = poses + step * kPoseSize, *to = from + kPoseSize;
      for (int axis = 0; axis < 3; ++axis) sums[axis] += to[axis] - from[axis];
      for (int body = 0; body < kBodies; ++body) {
        const Vec3<Wide> turn = (turn_of(from, body).inverse() * turn_of(to, body)).rotation_vector();
        for (int axis = 0; axis < 3; ++axis) sums[3 + 3 * body + axis] += turn[axis][0];
      }
    }
    for (int i = 0; i < kSpeeds; ++i) speeds[i] = loop || index < frames ? sums[i] * kFps / 2 : 0;
  }

  Readings sense(const Measured& now, const Heading& heading, const float* stance) const {
    const float left_share = (stance[kLeft] + 0.01f) / (stance[kLeft] + stance[kRight] + 0.02f);
    const Vector left = now.position(feet_[kLeft]), right = now.position(feet_[kRight]);
    const Vector offset = now.vector(now.rows.centre_of_mass) - right - (left - right) * left_share;
    return {heading * now.vector(now.rows.angular_velocities), heading * up_cross(offset),
            heading * up_cross(now.vector(now.rows.centre_velocity))};
  }

  void describe(const Measured& now, Frame& frame) const {
    constexpr float kNearGround = 0.05f;
    frame.position = now.vector(now.rows.qpos);
    frame.heading = Heading::of(now.rotation(0));
    frame.readings = sense(now, frame.heading, frame.stance);
    frame.up = row(now.rotation(0), 2);
    float clearance = now.number(now.rows.clearances)[0];
    for (int body = 0; body < kBodies; ++body) {
      frame.turns[body] = now.turn(body), frame.axes[body] = frame.heading * now.rotation(body);
      if (body) frame.angles[body - 1] = now.angles(body - 1);
      clearance = std::min(clearance, now.number(now.rows.clearances + body)[0]);
    }
    if (clearance < kNearGround) frame.start[2] -= clearance;
  }

  int feet_[2];
  std::vector<Frame> frames_;
};

}  // namespace surefoot::moves
