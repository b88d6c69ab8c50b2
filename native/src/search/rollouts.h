// What iLQR asks of the solver: rollouts under linear feedback, one in each of a batch's worlds, and a step's Jacobian.
#pragma once

#include <limits>

#include "search/cost.h"

namespace surefoot::search {

constexpr double kLargestControl = 10;  // radians: far into saturation

template <class Real>
class Rollouts {
 public:
  Rollouts(Batch<Real>& batch, const Reference<Real>& reference, int substeps)
      : sizes{batch.model.dofs.size, batch.model.actuators.size},
        worlds(batch.worlds),
        columns(batch.state.columns()),
        cost(batch.model, reference),
        batch_(batch),
        poses_(batch),
        substeps_(substeps),
        moving_(batch.model.qpos_size + sizes.dofs) {}

  // Applies controls[t][world] + K[t] (state - nominal[t]), and writes each world's cost: infinite if it diverged.
  void roll_out(int first, int steps, View<const Real> starts, const Real* controls, const Real* policies,
                View<const Real> nominal, Real* costs) {
    const int motors = sizes.motors, count = cost.residual_count();
    while (static_cast<int>(states_.size()) <= steps) {
      states_.emplace_back(columns, batch_.width()).spread(batch_.blocks);
    }
    controls_.assign(controls, controls + steps * worlds * motors), residuals_.resize((steps + 1) * worlds * count);
    std::vector<Real> state(moving_), change(sizes.x);
    Matrix<Real> changes(sizes.x, worlds), feedback(worlds, motors);
    for (int world = 0; world < worlds; ++world) batch_.state.write(world, 0, columns, starts[world]), costs[world] = 0;
    poses_.measure();
    for (int t = 0;; ++t) {
      std::copy_n(batch_.state.block(0), columns * batch_.padded_worlds, states_[t].block(0));
      for (int world = 0; world < worlds; ++world) {
        Real* residuals = &residuals_[(t * worlds + world) * count];
        batch_.state.read(world, 0, moving_, state.data());
        cost.find_residuals(first + t, poses_, world, state.data(), residuals);
        costs[world] += cost.of_state(first + t, t == steps, residuals);
        if (t == steps) continue;
        difference(batch_.model, nominal[t], state.data(), change.data());
        for (int i = 1; i < sizes.states; ++i) changes[i][world] = change[i - 1];
      }
      if (t == steps) break;
      feedback.clear();
      const View<const Real> policy{policies + t * sizes.x * sizes.u, sizes.u};
      add_product<Real>(feedback, 1, changes, policy, worlds, motors, sizes.states, kWhole);
      const View<Real> applied{&controls_[t * worlds * motors], motors};
      for (int world = 0; world < worlds; ++world) {
        for (int i = 0; i < motors; ++i) applied[world][i] = bounded(applied[world][i] + feedback[world][i]);
        costs[world] += cost.of_control(first + t, applied[world], motors);
      }
      poses_.step(applied.data, substeps_);
    }
    for (int world = 0; world < worlds; ++world) {
      if (poses_.diverged(world) || std::isnan(costs[world])) costs[world] = std::numeric_limits<Real>::infinity();
    }
  }

  int last_steps() const { return controls_.size() / (worlds * sizes.motors); }

  // One of the last rollouts.
  void read(int world, View<Real> states, View<Real> controls, View<Real> residuals) const {
    for (int t = 0; t <= last_steps(); ++t) {
      const Index row = t * worlds + world;
      states_[t].read(world, 0, columns, states[t]);
      std::copy_n(&residuals_[row * residuals.stride], residuals.stride, residuals[t]);
      if (t < last_steps()) std::copy_n(&controls_[row * sizes.motors], sizes.motors, controls[t]);
    }
  }

  // Each state's cost as a quadratic form. The worlds serve to pose that many states at once.
  void quadratise(int first, int count, View<const Real> states, View<const Real> residuals, Real* out) {
    const Index size = sizes.x * sizes.x;
    for (int begin = 0; begin < count; begin += worlds) {
      const int end = std::min(begin + worlds, count);
      for (int t = begin; t < end; ++t) batch_.state.write(t - begin, 0, moving_, states[t]);
      poses_.measure(), poses_.measure_axes();
      for (int t = begin; t < end; ++t) {
        std::fill_n(out + t * size, size, Real(0));
        cost.quadratise(first + t, t == count - 1, poses_, t - begin, residuals[t], {out + t * size, sizes.x});
      }
    }
  }

  // F, by one-sided differences from one warm start. `nudges` has the step for each position, speed and control.
  // On level ground the columns for x and y are known, and the step is taken at the origin, where floats are finest.
  void linearise(const Real* state, const Real* control, const Real* nudges, View<Real> jacobian, int thread) const {
    const auto& model = batch_.model;
    const int dofs = sizes.dofs, motors = sizes.motors, width = batch_.width();
    const int known = model.terrain.obstacles.size ? 0 : 2, end = 2 * dofs + motors;
    std::vector<Real> start(state, state + columns), plain(moving_), row(moving_), change(2 * dofs);
    std::vector<Real> controls(width * motors);
    std::fill_n(start.begin(), known, Real(0));
    Table<Real> blank(columns, width), block(columns, width);
    blank.fill(start.data());
    std::fill_n(jacobian.data, sizes.x * sizes.z, Real(0));
    for (int i = 0; i <= known; ++i) jacobian[i][sizes.u + i] = 1;
    for (int first = known - 1; first < end; first += width) {  // the very first lane is not nudged
      const int count = std::min(width, end - first);
      std::copy_n(blank.block(0), columns * width, block.block(0));
      for (int lane = 0; lane < width; ++lane) std::copy_n(control, motors, &controls[lane * motors]);
      for (int lane = first < known; lane < count; ++lane) {
        const int input = first + lane;
        if (input < dofs) {
          std::copy_n(start.begin(), model.qpos_size, row.begin()), std::fill_n(change.begin(), dofs, Real(0));
          change[input] = nudges[input], advance(model, row.data(), change.data());
          block.write(lane, 0, model.qpos_size, row.data());
        } else if (input < 2 * dofs) {
          const int column = model.qpos_size + input - dofs;
          const Real speed = start[column] + nudges[input];
          block.write(lane, column, 1, &speed);
        } else {
          controls[lane * motors + input - 2 * dofs] += nudges[input];
        }
      }
      batch_.run_beside({Work::step, controls.data(), substeps_, nullptr, 0, false, nullptr}, block.block(0), thread);
      if (first < known) block.read(0, 0, moving_, plain.data());
      for (int lane = first < known; lane < count; ++lane) {
        const int input = first + lane, column = input < 2 * dofs ? sizes.u + 1 + input : input - 2 * dofs;
        const Real scale = 1 / nudges[input];
        block.read(lane, 0, moving_, row.data()), difference(model, plain.data(), row.data(), change.data());
        for (int i = 0; i < 2 * dofs; ++i) jacobian[1 + i][column] = change[i] * scale;
      }
    }
  }

  ThreadPool& pool() { return batch_.pool(); }

  const Sizes sizes;
  const int worlds;
  const Index columns;  // of a state
  Cost<Real> cost;

 private:
  static Real bounded(Real control) {  // NaN too
    return control > -kLargestControl ? std::min(control, Real(kLargestControl)) : Real(-kLargestControl);
  }

  Batch<Real>& batch_;
  Poses<Real> poses_;
  const int substeps_, moving_;  // a state's first `moving_` numbers are qpos and qvel
  std::vector<Table<Real>> states_;
  std::vector<Real> controls_, residuals_;
};

}  // namespace surefoot::search
