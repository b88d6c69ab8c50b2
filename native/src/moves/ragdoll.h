// The ragdoll of native/model/builtin/ragdoll.py, and a few worlds of it whose measurements are read as lanes.
#pragma once

#include <vector>

#include "model/outputs.h"
#include "moves/functions.h"
#include "runtime/batch.h"
#include "runtime/named_tables.h"

namespace surefoot::moves {

constexpr int kFps = 30;  // frames, and control steps, a second
constexpr int kJoints = 12, kBodies = kJoints + 1, kMotors = 3 * kJoints;
constexpr int kPoseSize = 3 + 4 * kBodies, kSpeeds = kRootDofs + kMotors;

enum Part { kHip, kKnee, kAnkle, kSpine, kBalanceParts };
enum Side { kLeft, kRight, kBoth };

// A joint's part in keeping balance.
struct Role {
  int part;  // -1 for none
  int side;
};

struct Ragdoll {
  Model<float> model;
  Kernel<float> kernel;
  Span<float> parameters;  // one world's
  Span<Role> roles;

  // `tables` is as for `model_of`.
  template <class Tables>
  static Ragdoll of(const Tables& tables, const Kernel<float>& kernel) {
    return {model_of<float>(tables), kernel, tables.template span<float>("parameters"),
            tables.template span<Role>("roles")};
  }

  int foot(Side side) const {
    int joint = 0;
    while (joint + 1 < kJoints && (roles[joint].part != kAnkle || roles[joint].side != side)) ++joint;
    return joint + 1;
  }
};

// The measurements of `kLanes` worlds.
struct Measured {
  const MeasuredRows& rows;
  const float* first;
  Index stride;

  Lane number(Index row) const {
    Lane value;
    __builtin_memcpy(&value, first + row * stride, sizeof value);
    return value;
  }
  Vector vector(Index row) const { return {number(row), number(row + 1), number(row + 2)}; }

  Vector position(int body) const { return vector(rows.positions + 3 * body); }
  Vector angles(int joint) const { return vector(rows.coordinates + kRootDofs + 3 * joint); }
  // In its parent.
  Rotation turn(int body) const { return {number(rows.qpos + 3 + 4 * body), vector(rows.qpos + 4 + 4 * body)}; }
  Matrix rotation(int body) const {
    const Index row = rows.rotations + 9 * body;
    const auto column = [&](int i) { return Vector{number(row + i), number(row + 3 + i), number(row + 6 + i)}; };
    return {column(0), column(1), column(2)};
  }
};

// As many worlds as fill both the solver's lanes and ours.
class Ragdolls {
 public:
  explicit Ragdolls(const Ragdoll& ragdoll) : Ragdolls(ragdoll, Output<Single>{}) {}

  // Starts a world afresh. Its pushes stay.
  void set(int world, const float* pose, const float* speeds) {
    const State<Single> state(batch_.model, Arena<Single>(fresh_state_.data()));
    for (int i = 0; i < kPoseSize; ++i) at(state.qpos[i], 0) = pose[i];
    for (int i = 0; i < kSpeeds; ++i) at(state.qvel[i], 0) = speeds[i];
    batch_.state.write(world, 0, batch_.state.columns(), fresh_state_.data());
  }

  // On one body of each of `kLanes` worlds, until the next push on it.
  void push(int first_world, int body, const Vector& torque, const Vector& force) {
    const Parameters<Single> columns(batch_.model, Arena<Single>(nullptr));
    const Index column = (reinterpret_cast<size_t>(columns.push) + body * sizeof(Wrench<Single>)) / sizeof(float);
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto own = [lane](const Vector& v) { return Vec3<Single>{{v.x[lane]}, {v.y[lane]}, {v.z[lane]}}; };
      const Wrench<Single> wrench{own(torque), own(force)};
      float numbers[sizeof wrench / sizeof(float)];
      __builtin_memcpy(numbers, &wrench, sizeof wrench);
      batch_.parameters.write(first_world + lane, column, std::size(numbers), numbers);
    }
    pushed_ = true;
  }

  void measure() { batch_.run({Work::measure, nullptr, 1, table_.data(), count, false, nullptr}); }

  // One control step, with a row of targets for each world. It measures too.
  void step(const float* targets) {
    const int substeps = static_cast<int>(1 / (kFps * batch_.model.dt) + 0.5f);
    batch_.run({Work::step, targets, substeps, table_.data(), count, pushed_, nullptr});
  }

  Measured measured(int first_world) const { return {rows_, table_.data() + first_world, count}; }
  const std::vector<float>& table() const { return table_; }  // a column for each world

  const int count;

 private:
  using Single = LaneOf<float, 1>::type;

  Ragdolls(const Ragdoll& ragdoll, Output<Single>&& layout)
      : count(std::max(ragdoll.kernel.width, kLanes)),
        batch_(ragdoll.model, ragdoll.kernel, count, 1),
        rows_(ragdoll.model, layout),
        table_(layout.rows * count),
        fresh_state_(batch_.state.columns()) {
    batch_.parameters.fill(ragdoll.parameters.begin());
    batch_.parameters.spread(batch_.blocks);
  }

  Batch<float> batch_;
  MeasuredRows rows_;
  std::vector<float> table_, fresh_state_;
  bool pushed_ = false;
};

}  // namespace surefoot::moves
