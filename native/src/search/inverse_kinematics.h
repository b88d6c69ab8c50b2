// Inverse kinematics by Levenberg and Marquardt's method, one frame after another, within the joints' limits and with
// capsules kept apart and over the floor. native/search.py says what each table means.
#pragma once

#include "search/poses.h"

namespace surefoot::search {

template <class Real>
struct Marker {
  int body;
  Real offset[3];
};

template <class Real>
struct Rod {
  int body;
  Real start[3], end[3], radius;
};

template <class Real>
struct Goals {
  Span<Marker<Real>> markers;
  const Real* turn_weights;  // for each body
  View<const Real> ranges;   // for each degree of freedom
  Span<Rod<Real>> rods;
  Span<int> pairs;           // of rods, two numbers each
  const Real* rest_weights;  // for each degree of freedom: how a hinge or slide is drawn to its guess
  Real steadiness;           // and to where it was in the last frame
  Real floor;                // the height over which the rods stay
};

// Where two segments are nearest, as shares of their lengths (Ericson, Real-Time Collision Detection, 5.1.9).
template <class Real>
std::pair<Real, Real> nearest_shares(const Vector<Real>& apart, const Vector<Real>& u, const Vector<Real>& v) {
  const Real tiny = 1e-12, uu = dot(u, u)[0] + tiny, vv = dot(v, v)[0] + tiny, uv = dot(u, v)[0];
  const Real along_u = dot(u, apart)[0], along_v = dot(v, apart)[0];
  const auto share = [](Real value) { return std::clamp<Real>(value, 0, 1); };
  const Real s = share((uv * along_v - vv * along_u) / std::max(uu * vv - uv * uv, tiny));
  const Real t = share((uv * s + along_v) / vv);
  return {share((uv * t - along_u) / uu), t};
}

template <class Real>
class InverseKinematics {
 public:
  InverseKinematics(Batch<Real>& batch, const Goals<Real>& goals)
      : model_(batch.model),
        goals_(goals),
        poses_(batch),
        dofs_(model_.dofs.size),
        last_(padded(dofs_)),
        rows_(3 * (goals.markers.size + model_.bodies.size) + goals.pairs.size / 2 + 2 * (goals.rods.size + dofs_),
              last_ + 1),
        normal_(last_ + 1, last_ + 1),
        ends_(2 * goals.rods.size) {}

  // `qpos` holds guesses, which become the solutions. A frame starts from the last one's solution, so that a limb stays
  // on its side of a limit or of another limb, unless its own guess is far better.
  void solve(int frames, View<Real> qpos, View<const Real> points, View<const Real> weights,
             View<const Real> rotations) {
    std::vector<Real> pose;
    for (int frame = 0; frame < frames; ++frame) {
      points_ = points[frame], weights_ = weights[frame], rotations_ = rotations[frame];
      rest_ = qpos[frame], last_pose_ = frame ? qpos[frame - 1] : nullptr;
      std::vector<Real> guess(qpos[frame], qpos[frame] + model_.qpos_size);
      keep_to_limits(guess.data());
      Real cost = 0;
      if (frame) std::copy_n(guess.begin(), 3, pose.begin()), cost = descend(pose, kIterations);
      if (!frame || (cost > kNear && 2 * evaluate(guess) < cost)) descend(pose = guess, kFirstIterations);
      std::copy(pose.begin(), pose.end(), qpos[frame]);
    }
  }

 private:
  static constexpr int kIterations = 3, kFirstIterations = 30;
  static constexpr Real kNear = 0.05 * 0.05;  // m^2
  static constexpr Real kDamping = 0.01;      // m/rad
  static constexpr Real kOverlapWeight = 4;
  static constexpr Real kLargestStep = 0.7, kSmallStep = 0.1;  // rad. After a small step, little is left to gain

  Real descend(std::vector<Real>& qpos, int iterations) {
    Real cost = evaluate(qpos), damping = kDamping * kDamping;
    std::vector<Real> change(dofs_), trial;
    for (bool fresh = true; iterations-- > 0;) {
      if (fresh) differentiate();
      if (!newton_step(qpos.data(), damping, change.data())) break;
      Real largest = 0;
      for (int i = 3; i < dofs_; ++i) largest = std::max(largest, std::abs(change[i]));
      for (int i = 3; largest > kLargestStep && i < dofs_; ++i) change[i] *= kLargestStep / largest;
      trial = qpos, advance(model_, trial.data(), change.data()), keep_to_limits(trial.data());
      const Real tried = evaluate(trial);
      if (!(fresh = tried < cost)) {
        damping *= 30;
        continue;
      }
      const bool settled = largest < kSmallStep && (tried < kNear || tried > Real(0.99) * cost);
      qpos = trial, cost = tried, damping = std::max(damping / 4, kDamping * kDamping);
      if (settled) break;
    }
    return cost;
  }

  // Calls `move(body, point, residual, weight)`, `turn(body, miss, weight)`, `draw(dof, residual, weight)` and
  // `part(body, point, other body, other point, normal, depth)` for each term. The floor is the body -1.
  template <class Move, class Rotate, class Draw, class Separate>
  void for_terms(Move move, Rotate turn, Draw draw, Separate part) {
    for (int i = 0; i < goals_.markers.size; ++i) {
      const Marker<Real>& marker = goals_.markers[i];
      const Vector<Real> point = poses_.point(0, marker.body, marker.offset);
      move(marker.body, point, Vector<Real>::of(points_ + 3 * i) - point, weights_[i]);
    }
    for (int body = 0; body < model_.bodies.size; ++body) {
      if (goals_.turn_weights[body]) turn(body, turn_to(body), goals_.turn_weights[body]);
    }
    for (int i = 0; i < goals_.pairs.size; i += 2) {
      const Rod<Real>&a = goals_.rods[goals_.pairs[i]], &b = goals_.rods[goals_.pairs[i + 1]];
      const Vector<Real>*p = &ends_[2 * goals_.pairs[i]], *q = &ends_[2 * goals_.pairs[i + 1]];
      const auto [s, t] = nearest_shares<Real>(p[0] - q[0], p[1] - p[0], q[1] - q[0]);
      const Vector<Real> on_a = p[0] + (p[1] - p[0]) * s, on_b = q[0] + (q[1] - q[0]) * t, apart = on_a - on_b;
      const Real distance = std::sqrt(dot(apart, apart)[0]), depth = a.radius + b.radius - distance;
      if (depth > 0) part(a.body, on_a, b.body, on_b, apart * (1 / (distance + Real(1e-9))), depth);
    }
    for (int i = 0; i < 2 * goals_.rods.size; ++i) {
      const Rod<Real>& rod = goals_.rods[i / 2];
      const Real depth = goals_.floor + rod.radius - ends_[i].z[0], up[3] = {0, 0, 1};
      if (depth > 0) part(rod.body, ends_[i], -1, ends_[i], Vector<Real>::of(up), depth);
    }
    for (const auto& joint : model_.joints) {
      const Real weight = goals_.rest_weights[joint.dof], now = pose_[joint.qpos];
      if (joint.kind == kBall || !weight) continue;
      draw(joint.dof, rest_[joint.qpos] - now, weight);
      if (last_pose_) draw(joint.dof, last_pose_[joint.qpos] - now, goals_.steadiness);
    }
  }

  // The turn to a body's wanted rotation.
  struct Miss {
    Vector<Real> sine;  // along its axis. So a hopeless one pulls little
    Real chord;         // 2 - 2 cos(angle), of which that is half the gradient
  };

  Miss turn_to(int body) const {
    const Real* wanted = rotations_ + 9 * body;
    Miss miss{Vector<Real>{}, 3};
    for (int i = 0; i < 3; ++i) {
      const Real axis[3] = {Real(i == 0), Real(i == 1), Real(i == 2)};
      const Real column[3] = {wanted[i], wanted[3 + i], wanted[6 + i]};
      const Vector<Real> own = poses_.turned(0, body, Vector<Real>::of(axis)), other = Vector<Real>::of(column);
      miss.sine += cross(own, other) * Real(0.5), miss.chord -= dot(own, other)[0];
    }
    return miss;
  }

  Real evaluate(const std::vector<Real>& qpos) {
    poses_.batch.state.write(0, 0, model_.qpos_size, qpos.data()), poses_.measure(), pose_ = qpos;
    for (int i = 0; i < goals_.rods.size; ++i) {
      const Rod<Real>& rod = goals_.rods[i];
      ends_[2 * i] = poses_.point(0, rod.body, rod.start), ends_[2 * i + 1] = poses_.point(0, rod.body, rod.end);
    }
    Real sum = 0;
    for_terms([&](int, auto&, const Vector<Real>& miss, Real weight) { sum += weight * weight * dot(miss, miss)[0]; },
              [&](int, const Miss& miss, Real weight) { sum += weight * weight * miss.chord; },
              [&](int, Real miss, Real weight) { sum += weight * weight * miss * miss; },
              [&](int, auto&, int, auto&, auto&&, Real depth) { sum += std::pow(kOverlapWeight * depth, 2); });
    return sum;
  }

  // [J r], in the pose that was last evaluated.
  void differentiate() {
    poses_.measure_axes(), rows_.clear(), count_ = 0;
    const auto finish = [&](const Vector<Real>& miss, Real weight) {
      for (int i = 0; i < 3; ++i) rows_[count_++][last_] = weight * miss[i][0];
    };
    for_terms(
        [&](int body, const Vector<Real>& point, const Vector<Real>& miss, Real weight) {
          poses_.add_jacobian(0, body, point, weight, rows_.from(count_, 0)), finish(miss, weight);
        },
        [&](int body, const Miss& miss, Real weight) {
          poses_.for_axes(0, body, Vector<Real>{}, [&](int dof, const Vector<Real>& spin, auto&&) {
            for (int i = 0; i < 3; ++i) rows_[count_ + i][dof] = weight * spin[i][0];
          });
          finish(miss.sine, weight);
        },
        [&](int dof, Real miss, Real weight) { rows_[count_][dof] = weight, rows_[count_++][last_] = weight * miss; },
        [&](int a, const Vector<Real>& on_a, int b, const Vector<Real>& on_b, const Vector<Real>& normal, Real depth) {
          Real* row = rows_[count_++];
          const auto add = [&](Real weight) {
            return [=](int dof, auto&, const Vector<Real>& velocity) { row[dof] += weight * dot(velocity, normal)[0]; };
          };
          poses_.for_axes(0, a, on_a, add(kOverlapWeight)), poses_.for_axes(0, b, on_b, add(-kOverlapWeight));
          row[last_] = kOverlapWeight * depth;
        });
  }

  // A joint that the gradient presses against its limit is held there.
  bool newton_step(const Real* qpos, Real damping, Real* change) {
    constexpr Real kHeld = 100, kTouching = 1e-4;
    normal_.clear();
    add_product<Real>(normal_, 1, rows_, rows_, dofs_, last_ + 1, count_, kUpper);
    for (int i = 0; i < dofs_; ++i) normal_[i][i] += damping;
    for (const auto& joint : model_.joints) {
      const Real* range = goals_.ranges[joint.dof];
      const View<Real> own = normal_.from(joint.dof, joint.dof);
      const auto pull = [&](int i) { return normal_[joint.dof + i][last_]; };
      if (joint.kind != kBall) {
        const Real room = pull(0) < 0 ? qpos[joint.qpos] - range[0] : range[1] - qpos[joint.qpos];
        own[0][0] += kHeld * (room < kTouching);
        continue;
      }
      Real turn[3];
      store(Turn<Real>::of(qpos + joint.qpos).rotation_vector(), turn);
      const Real angle = std::hypot(turn[0], turn[1], turn[2]);
      if (range[1] - angle > kTouching || turn[0] * pull(0) + turn[1] * pull(1) + turn[2] * pull(2) < 0) continue;
      for (int i = 0; i < 9; ++i) own[i / 3][i % 3] += kHeld * turn[i / 3] * turn[i % 3] / (angle * angle);
    }
    if (!factorise<Real>(normal_, dofs_, last_ + 1)) return false;
    back_substitute<Real>(normal_, dofs_, last_, last_ + 1);
    for (int i = 0; i < dofs_; ++i) change[i] = normal_[i][last_];
    return true;
  }

  void keep_to_limits(Real* qpos) const {
    for (const auto& joint : model_.joints) {
      Real* own = qpos + joint.qpos;
      const Real* range = goals_.ranges[joint.dof];
      if (joint.kind != kBall) {
        *own = std::clamp(*own, range[0], range[1]);
        continue;
      }
      const Vector<Real> turn = Turn<Real>::of(own).rotation_vector();
      if (const Real angle = std::sqrt(dot(turn, turn)[0]); angle > range[1]) {
        const auto limited = Turn<Real>::from_rotation_vector(turn * (range[1] / angle));
        own[0] = limited.w[0], store(limited.v, own + 1);
      }
    }
  }

  const Model<Real>& model_;
  const Goals<Real> goals_;
  Poses<Real> poses_;
  const int dofs_, last_;  // `last_` is the residuals' column
  Matrix<Real> rows_, normal_;
  int count_ = 0;
  std::vector<Vector<Real>> ends_;
  std::vector<Real> pose_;  // the last that was evaluated
  const Real *points_ = nullptr, *weights_ = nullptr, *rotations_ = nullptr, *rest_ = nullptr, *last_pose_ = nullptr;
};

}  // namespace surefoot::search
