// One step of SOAP, as in learn/ppo/soap.py. With the gradient G and the axes L and R of its two sides,
//
//     W -= rate L adam(L' G R) R'
//
// Products on the left go a panel of columns at a time, and those on the right a panel of rows: three passes.
#pragma once

#include "learning/panel.h"

namespace surefoot::learning {
namespace {

struct SoapRows {
  Row *first, *second, *third;

  SoapRows(const Matrix& weights, void* scratch) : first(static_cast<Row*>(scratch)) {
    const Index side = weights.rows > weights.columns ? weights.rows : weights.columns;
    second = first + side, third = second + side;
  }
};

// Gives `out`, or `in` for a side that keeps its own axes.
const Row* rotate(Row* out, const Matrix& axes, const Row* in) {
  if (!axes.data) return in;
  multiply(out, axes, in);
  return out;
}

// A panel of spread = memory spread + G' G, from the same panel of G. The gradient is not yet scaled.
void add_spread(const SoapJob& job, const Matrix& spread, const Matrix& gradient, Index panel, const SoapRows& own) {
  if (!spread.data) return;
  load(own.second, spread, panel);
  multiply(own.third, transposed(gradient), own.first);
  for (Index i = 0; i < spread.rows; ++i)
    own.second[i] = job.memory * own.second[i] + job.gradient_scale * job.gradient_scale * own.third[i];
  store(own.second, spread, panel);
}

void soap_columns_in(const SoapJob& job, const Parameter& parameter, Index panel, void* scratch) {
  const FlushDenormals<Lane> flush;  // a dead unit's averages decay towards them
  const SoapRows own(parameter.weights, scratch);
  load(own.first, parameter.gradient, panel);
  add_spread(job, parameter.right_spread, parameter.gradient, panel, own);
  store(rotate(own.second, transposed(parameter.left), own.first), parameter.rotated, panel);
}

void soap_rows(const SoapJob& job, const Parameter& parameter, Index panel, void* scratch) {
  const FlushDenormals<Lane> flush;
  const SoapRows own(parameter.weights, scratch);
  load(own.first, transposed(parameter.gradient), panel);
  add_spread(job, parameter.left_spread, transposed(parameter.gradient), panel, own);

  load(own.second, transposed(parameter.rotated), panel);
  const Row* gradient = rotate(own.first, transposed(parameter.right), own.second);
  Row *mean = gradient == own.first ? own.second : own.first, *square = own.third;
  load(mean, transposed(parameter.mean), panel);
  load(square, transposed(parameter.square), panel);
  for (Index i = 0; i < parameter.weights.columns; ++i) {
    const Row scaled = job.gradient_scale * gradient[i];
    mean[i] = job.momentum * mean[i] + (1 - job.momentum) * scaled;
    square[i] = job.memory * square[i] + (1 - job.memory) * scaled * scaled;
  }
  store(mean, transposed(parameter.mean), panel);
  store(square, transposed(parameter.square), panel);
  for (Index i = 0; i < parameter.weights.columns; ++i) mean[i] = mean[i] / (root(square[i]) + 1e-9f);
  store(rotate(square, parameter.right, mean), transposed(parameter.rotated), panel);
}

void soap_columns_out(const SoapJob&, const Parameter& parameter, Index panel, void* scratch) {
  const SoapRows own(parameter.weights, scratch);
  load(own.first, parameter.rotated, panel);
  const Row* direction = rotate(own.second, parameter.left, own.first);
  load(own.third, parameter.weights, panel);
  for (Index i = 0; i < parameter.weights.rows; ++i) own.third[i] = own.third[i] - parameter.rate * direction[i];
  store(own.third, parameter.weights, panel);
}

}  // namespace
}  // namespace surefoot::learning
