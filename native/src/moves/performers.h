// Ragdolls that perform one clip side by side, each with its own parameters.
#pragma once

#include "moves/controller.h"
#include "moves/reward.h"

namespace surefoot::moves {

// How a start differs from its frame: changes to the speeds, and then a turn about the vertical, in radians.
constexpr int kPerturbationSize = kSpeeds + 1;

class Performers {
 public:
  // The controller must outlive them.
  explicit Performers(const Controller& controller)
      : controller(controller), ragdolls(controller.ragdoll), groups_(ragdolls.count / kLanes) {
    targets_.resize(ragdolls.count * kMotors);
    for (Group& group : groups_) group.parameters.resize(controller.size);
  }

  // In a frame's pose and at its speeds, perturbed. Both tables have a row for each of `given` worlds, and any
  // other world copies the last.
  void start(int frame, int given, const float* parameters, const float* perturbations) {
    for (int world = 0; world < ragdolls.count; ++world) {
      const int own = std::min(world, given - 1);
      Lane* lanes = groups_[world / kLanes].parameters.data();
      for (int i = 0; i < controller.size; ++i) at(lanes[i], world % kLanes) = parameters[own * controller.size + i];
      place(world, controller.clip[frame], perturbations + own * kPerturbationSize);
    }
    steps = frame;
    ragdolls.measure();
    assess();
  }

  // One control step.
  void step() {
    const int index = controller.clip.frame_at(steps++);
    for (int first = 0; first < ragdolls.count; first += kLanes) {
      Group& group = groups_[first / kLanes];
      const Measured now = ragdolls.measured(first);
      for (int joint = 0; joint < kJoints; ++joint) {
        const Vector target = controller.target(joint, index, group.parameters.data(), now, group.errors);
        for (int lane = 0; lane < kLanes; ++lane) {
          for (int axis = 0; axis < 3; ++axis)
            targets_[(first + lane) * kMotors + 3 * joint + axis] = target[axis][lane];
        }
      }
      if (!controller.assist.most) continue;
      group.lift = controller.assist.lift(now, controller.clip[index]);
      const Lane force = group.lift * controller.weight;
      ragdolls.push(first, 0, controller.assist.torque(now, controller.clip[index], force), {Lane{}, Lane{}, force});
    }
    ragdolls.step(targets_.data());
    assess();
  }

  // A force in the world's frame on every ragdoll's trunk, until the next.
  void shove(float x, float y, float z) {
    for (int first = 0; first < ragdolls.count; first += kLanes)
      ragdolls.push(first, 1, Vector{}, {all(x), all(y), all(z)});
  }

  // Of the last step.
  float reward(int world) const { return groups_[world / kLanes].outcome.reward[world % kLanes]; }
  float pose_error(int world) const { return groups_[world / kLanes].outcome.pose_error[world % kLanes]; }
  float lift(int world) const { return groups_[world / kLanes].outcome.lift[world % kLanes]; }
  bool down(int world) const { return groups_[world / kLanes].outcome.down[world % kLanes]; }

  const Controller& controller;
  Ragdolls ragdolls;
  int steps = 0;  // since the clip's first frame

 private:
  struct Group {
    std::vector<Lane> parameters;
    Errors errors;
    Lane lift{};
    Outcome outcome;
  };

  void place(int world, const Frame& frame, const float* perturbation) {
    float pose[kPoseSize], speeds[kSpeeds];
    std::copy_n(frame.start, kPoseSize, pose);
    for (int i = 0; i < kSpeeds; ++i) speeds[i] = frame.speeds[i] + perturbation[i];
    const Rotation yaw = Rotation::about({Lane{}, Lane{}, all(1)}, all(perturbation[kSpeeds]));
    const Rotation pelvis = yaw * Rotation::of(pose + 3);
    const Vector velocity = yaw * Vector::of(speeds);
    pose[3] = pelvis.w[0];
    for (int axis = 0; axis < 3; ++axis) pose[4 + axis] = pelvis.v[axis][0], speeds[axis] = velocity[axis][0];
    ragdolls.set(world, pose, speeds);
  }

  void assess() {
    const Clip& clip = controller.clip;
    for (int first = 0; first < ragdolls.count; first += kLanes) {
      Group& group = groups_[first / kLanes];
      const Measured now = ragdolls.measured(first);
      group.errors = clip.errors(now, clip[clip.frame_at(steps)]);
      group.outcome = outcome_of(clip, steps, now, group.errors, group.lift);
    }
  }

  std::vector<Group> groups_;
  std::vector<float> targets_;
};

}  // namespace surefoot::moves
