// A batch's worlds one at a time: where the solver has their bodies, their Jacobians, and differences of states.
#pragma once

#include "math/rotation.h"
#include "model/outputs.h"
#include "runtime/batch.h"
#include "search/matrix.h"

namespace surefoot::search {

template <class Real>
using Single = typename LaneOf<Real, 1>::type;
template <class Real>
using Vector = Vec3<Single<Real>>;
template <class Real>
using Turn = Quat<Single<Real>>;

template <class Real>
void store(const Vector<Real>& vector, Real* out) {
  out[0] = vector.x[0], out[1] = vector.y[0], out[2] = vector.z[0];
}

// Moves `qpos` at the speeds `change` for one second.
template <class Real>
void advance(const Model<Real>& model, Real* qpos, const Real* change) {
  for (const auto& joint : model.joints) {
    Real* own = qpos + joint.qpos;
    const Real* speed = change + joint.dof;
    if (joint.kind != kBall) {
      *own += *speed;
    } else if (speed[0] || speed[1] || speed[2]) {
      const auto turn = (Turn<Real>::of(own) * Turn<Real>::from_rotation_vector(Vector<Real>::of(speed))).normalized();
      own[0] = turn.w[0], store(turn.v, own + 1);
    }
  }
}

// The change of positions, and then of speeds, that leads from one state to another. A state begins with both.
template <class Real>
void difference(const Model<Real>& model, const Real* start, const Real* end, Real* change) {
  for (const auto& joint : model.joints) {
    const Real *from = start + joint.qpos, *to = end + joint.qpos;
    if (joint.kind == kBall) {
      store((Turn<Real>::of(from).inverse() * Turn<Real>::of(to)).rotation_vector(), change + joint.dof);
    } else {
      change[joint.dof] = *to - *from;
    }
  }
  const int dofs = model.dofs.size;
  for (int i = 0; i < dofs; ++i) change[dofs + i] = end[model.qpos_size + i] - start[model.qpos_size + i];
}

template <class Real>
class Poses {
 public:
  explicit Poses(Batch<Real>& batch) : Poses(batch, {}) {}

  void measure() { run(Work::measure, nullptr, 1, measured_); }
  void step(const Real* controls, int substeps) { run(Work::step, controls, substeps, measured_); }
  void measure_axes() { run(Work::axes, nullptr, 1, axes_); }

  bool diverged(int world) const { return measured_[rows_.diverged * stride_ + world] != 0; }
  Vector<Real> position(int world, int body) const { return vector(measured_, rows_.positions + 3 * body, world); }
  Vector<Real> velocity(int world, int body) const { return vector(measured_, rows_.velocities + 3 * body, world); }
  Vector<Real> centre_velocity(int world) const { return vector(measured_, rows_.centre_velocity, world); }

  // A direction of a body's own, in the world.
  Vector<Real> turned(int world, int body, const Vector<Real>& own) const {
    const auto row = [&](int i) { return dot(vector(measured_, rows_.rotations + 9 * body + 3 * i, world), own); };
    return {row(0), row(1), row(2)};
  }

  Vector<Real> point(int world, int body, const Real* offset) const {
    return position(world, body) + turned(world, body, Vector<Real>::of(offset));
  }

  // Calls `use(dof, spin, velocity)` with what a unit of each joint speed does to a point of a body. Needs the axes.
  template <class Use>
  void for_axes(int world, int body, const Vector<Real>& point, Use use) const {
    const Vector<Real> arm = point - position(world, 0);
    for (const auto& bodies = batch.model.bodies; body >= 0; body = bodies[body].parent) {
      for (int dof = bodies[body].first_dof; dof < bodies[body].end_dof; ++dof) {
        const Vector<Real> spin = vector(axes_, 6 * dof, world);
        use(dof, spin, vector(axes_, 6 * dof + 3, world) + cross(spin, arm));
      }
    }
  }

  // Adds `weight` times the point's Jacobian to three rows.
  void add_jacobian(int world, int body, const Vector<Real>& point, Real weight, View<Real> rows) const {
    for_axes(world, body, point, [&](int dof, const Vector<Real>&, const Vector<Real>& velocity) {
      for (int i = 0; i < 3; ++i) rows[i][dof] += weight * velocity[i][0];
    });
  }

  Batch<Real>& batch;

 private:
  Poses(Batch<Real>& batch, Output<Single<Real>> table)
      : batch(batch),
        rows_(batch.model, table),
        stride_(batch.padded_worlds),
        measured_(table.rows * stride_),
        axes_(6 * batch.model.dofs.size * stride_) {}

  void run(Work work, const Real* controls, int substeps, std::vector<Real>& out) {
    batch.run({work, controls, substeps, out.data(), stride_, false, nullptr});
  }

  Vector<Real> vector(const std::vector<Real>& table, Index row, int world) const {
    const Real* first = &table[row * stride_ + world];
    const Real values[3] = {first[0], first[stride_], first[2 * stride_]};
    return Vector<Real>::of(values);
  }

  MeasuredRows rows_;
  Index stride_;
  std::vector<Real> measured_, axes_;
};

}  // namespace surefoot::search
