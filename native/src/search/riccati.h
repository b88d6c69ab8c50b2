// The backward pass of iLQR (Tassa, Erez and Todorov 2012).
//
// A change of state is x = [1, positions, speeds], so that one matrix holds a gradient, in its first row, and a
// Hessian. With z = [u, x], the step x' = F z, the step's cost L and the next value function V:
//   Q = L + F' V F      K = -Q_uu^-1 Q_ux      V = Q_xx + Q_ux' K
#pragma once

#include "search/matrix.h"

namespace surefoot::search {

struct Sizes {
  int dofs, motors;
  int states = 1 + 2 * dofs, x = padded(states), u = padded(motors), z = u + x;
};

template <class Real>
class Riccati {
 public:
  explicit Riccati(Sizes sizes) : value(sizes.x, sizes.x), n_(sizes), carried_(n_.x, n_.z), q_(n_.z, n_.z) {}

  // A state's cost is an upper triangle.
  void start(View<const Real> cost) { set_value(cost); }

  // Writes K', whose first row is the feedforward. False if the step's problem is not convex.
  bool step_back(View<const Real> jacobian, View<const Real> cost, const Real* control_gradient, Real control_hessian,
                 View<Real> policy) {
    carried_.clear(), q_.clear(n_.u);
    for (int i = 0; i < n_.motors; ++i) q_[i][i] = control_hessian, q_[i][n_.u] = control_gradient[i];
    const View<Real> coupling = q_.from(0, n_.u), q_xx = q_.from(n_.u, n_.u);
    for (int i = 0; i < n_.x; ++i) std::copy_n(cost[i], n_.x, q_xx[i]);
    add_product<Real>(carried_, 1, value, jacobian, n_.states, n_.z, n_.states, kWhole);
    add_product<Real>(q_, 1, jacobian, carried_, n_.z, n_.z, n_.states, kUpper);
    if (!factorise<Real>(q_, n_.motors, n_.z)) return false;
    add_product<Real>(q_xx, -1, coupling, coupling, n_.states, n_.x, n_.motors, kUpper);
    back_substitute<Real>(q_, n_.motors, n_.u, n_.z);
    for (int i = 0; i < n_.x; ++i) {
      for (int j = 0; j < n_.u; ++j) policy[i][j] = j < n_.motors ? -coupling[j][i] : 0;
    }
    set_value(q_xx);
    Real sum = 0;
    for (int i = 0; i < n_.states; ++i) sum += value[0][i] + value[i][i];
    return std::isfinite(sum);
  }

  Matrix<Real> value;

 private:
  void set_value(View<const Real> upper) {
    for (int i = 0; i < n_.states; ++i) {
      for (int j = i; j < n_.states; ++j) value[i][j] = value[j][i] = upper[i][j];
    }
    value[0][0] = 0;  // the constant moves no minimum
  }

  Sizes n_;
  Matrix<Real> carried_, q_;
};

}  // namespace surefoot::search
