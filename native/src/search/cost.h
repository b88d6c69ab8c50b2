// The cost of following a reference: half the sum of squared, weighted residuals, and a pseudo-Huber loss on the
// bodies' positions. native/search.py says what each table and weight means.
#pragma once

#include "search/poses.h"
#include "search/riccati.h"

namespace surefoot::search {

template <class Real>
struct Weights {
  Real huber_delta, posture, com_velocity, capture_point, stance_foot, angles, speeds, offsets, terminal;
};

// The views have a row for each step.
template <class Real>
struct Reference {
  int steps;
  View<const Real> positions, states, com_velocity, lean, foot_velocities, stance, controls;
  Span<int> feet;
  const Real *mass_fractions, *centres;
  Real pendulum_time;
};

template <class Real>
class Cost {
 public:
  Cost(const Model<Real>& model, const Reference<Real>& reference)
      : reference(reference),
        bodies_(model.bodies.size),
        dofs_(model.dofs.size),
        shift_(3 * bodies_),
        com_velocity_(shift_ + 3),
        capture_point_(com_velocity_ + 3),
        feet_(capture_point_ + 3),
        change_(feet_ + 3 * reference.feet.size),
        joints_(3 * bodies_ + 9, dofs_),
        of_positions_(6 * bodies_, 1 + dofs_),
        of_speeds_(5 + 3 * reference.feet.size, 1 + 2 * dofs_) {}

  // A row of residuals begins with the bodies' offsets from the reference's.
  int residual_count() const { return change_ + 2 * dofs_; }

  void find_residuals(int step, const Poses<Real>& poses, int world, const Real* state, Real* out) const {
    const auto& r = reference;
    Vector<Real> shift{}, feet{};
    for (int body = 0; body < bodies_; ++body) {
      const Vector<Real> offset = poses.position(world, body) - Vector<Real>::of(r.positions[step] + 3 * body);
      store(offset, out + 3 * body), shift += offset * r.mass_fractions[body];
    }
    for (int i = 0; i < r.feet.size; ++i) {
      feet += Vector<Real>::of(out + 3 * r.feet[i]) * (Real(1) / r.feet.size);
      const Vector<Real> slip = poses.velocity(world, r.feet[i]) - Vector<Real>::of(r.foot_velocities[step] + 3 * i);
      store(slip * r.stance[step][i], out + feet_ + 3 * i);
    }
    const Vector<Real> com_velocity = poses.centre_velocity(world) - Vector<Real>::of(r.com_velocity[step]);
    store(shift, out + shift_), store(com_velocity, out + com_velocity_);
    store(shift - feet + com_velocity * r.pendulum_time, out + capture_point_);
    for (int i = 0; i < 2; ++i) out[capture_point_ + i] -= r.lean[step][i];
    out[shift_ + 2] = 0;
    difference(poses.batch.model, r.states[step], state, out + change_);
  }

  Real of_state(int step, bool last, const Real* residuals) const {
    const Weights<Real>& w = weights;
    Real huber = 0, posture = 0;
    for (int body = 0; body < bodies_; ++body) {
      const Vector<Real> offset = Vector<Real>::of(residuals + 3 * body);
      const Vector<Real> within = offset - Vector<Real>::of(residuals + shift_);
      const Real square = dot(offset, offset)[0];
      huber += square / (1 + stretch(square)), posture += dot(within, within)[0];
    }
    const Real sum = w.posture * w.posture * posture + squares(w.com_velocity, residuals + com_velocity_, 3) +
                     squares(capture_weight(step, last), residuals + capture_point_, 2) +
                     squares(w.stance_foot, residuals + feet_, change_ - feet_) +
                     squares(w.angles, residuals + change_ + kRootDofs, dofs_ - kRootDofs) +
                     squares(w.speeds, residuals + change_ + dofs_ + kRootSpin, dofs_ - kRootSpin);
    return huber + sum / 2;
  }

  Real of_control(int step, const Real* control, int motors) const {
    Real sum = 0;
    for (int i = 0; i < motors; ++i) {
      const Real offset = control[i] - reference.controls[step][i];
      sum += offset * offset;
    }
    return weights.offsets * weights.offsets * sum / 2;
  }

  // Adds [r J]' [r J] to an upper triangle: the gradient, and Gauss-Newton's Hessian. Velocities are taken not to
  // depend on positions, and the angles' Jacobian to be the identity, which leaves their gradient exact.
  void quadratise(int step, bool last, const Poses<Real>& poses, int world, const Real* residuals, View<Real> out) {
    const auto& r = reference;
    const Weights<Real>& w = weights;
    const View<Real> mean = joints_.from(3 * bodies_, 0), centre = mean.from(3, 0), feet = mean.from(6, 0);
    joints_.clear(), of_positions_.clear(), of_speeds_.clear();
    for (int body = 0; body < bodies_; ++body) {
      const View<Real> own = joints_.from(3 * body, 0);
      poses.add_jacobian(world, body, poses.position(world, body), 1, own);
      poses.add_jacobian(world, body, poses.point(world, body, r.centres + 3 * body), r.mass_fractions[body], centre);
      for (int i = 0; i < 2; ++i) add(mean[i], r.mass_fractions[body], own[i]);
    }
    for (int row = 0; row < 3 * bodies_; ++row) {
      const Vector<Real> offset = Vector<Real>::of(residuals + row / 3 * 3);
      const Real weight = 1 / std::sqrt(stretch(dot(offset, offset)[0]));  // as in reweighted least squares
      Real *position = of_positions_[2 * row], *posture = of_positions_[2 * row + 1];
      position[0] = weight * residuals[row], add(position + 1, weight, joints_[row]);
      posture[0] = w.posture * (residuals[row] - residuals[shift_ + row % 3]);
      add(posture + 1, w.posture, joints_[row]), add(posture + 1, -w.posture, mean[row % 3]);
    }
    int rows = 0;
    const auto row_of = [&](Real weight, int residual) {
      of_speeds_[rows][0] = weight * residuals[residual];
      return of_speeds_[rows++] + 1;
    };
    for (int foot = 0; foot < r.feet.size; ++foot) {
      for (int i = 0; i < 3; ++i) {
        const Real* own = joints_[3 * r.feet[foot] + i];
        add(row_of(w.stance_foot, feet_ + 3 * foot + i) + dofs_, w.stance_foot * r.stance[step][foot], own);
        add(feet[i], Real(1) / r.feet.size, own);
      }
    }
    for (int i = 0; i < 3; ++i) add(row_of(w.com_velocity, com_velocity_ + i) + dofs_, w.com_velocity, centre[i]);
    for (int i = 0; i < 2; ++i) {
      const Real weight = capture_weight(step, last);
      Real* row = row_of(weight, capture_point_ + i);
      add(row, weight, mean[i]), add(row, -weight, feet[i]), add(row + dofs_, weight * r.pendulum_time, centre[i]);
    }
    add_product<Real>(out, 1, of_positions_, of_positions_, 1 + dofs_, 1 + dofs_, 6 * bodies_, kUpper);
    add_product<Real>(out, 1, of_speeds_, of_speeds_, 1 + 2 * dofs_, 1 + 2 * dofs_, rows, kUpper);
    for (int i = kRootDofs; i < 2 * dofs_; ++i) {
      const Real weight = i < dofs_ ? w.angles : i < dofs_ + kRootSpin ? 0 : w.speeds;
      out[0][1 + i] += weight * weight * residuals[change_ + i], out[1 + i][1 + i] += weight * weight;
    }
  }

  const Reference<Real> reference;
  Weights<Real> weights{};

 private:
  Real stretch(Real square) const { return std::sqrt(1 + square / (weights.huber_delta * weights.huber_delta)); }

  // The horizon's end stands for what follows, and nothing follows the reference's end.
  Real capture_weight(int step, bool last) const {
    return weights.capture_point * (last && step < reference.steps ? weights.terminal : 1);
  }

  static Real squares(Real weight, const Real* values, int count) {
    Real sum = 0;
    for (int i = 0; i < count; ++i) sum += values[i] * values[i];
    return weight * weight * sum;
  }

  void add(Real* __restrict row, Real weight, const Real* __restrict other) const {
    for (int i = 0; i < dofs_; ++i) row[i] += weight * other[i];
  }

  const int bodies_, dofs_;
  const int shift_, com_velocity_, capture_point_, feet_, change_;  // where each lies in a row of residuals
  Matrix<Real> joints_, of_positions_, of_speeds_;
};

}  // namespace surefoot::search
