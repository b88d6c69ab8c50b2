// A multilayer perceptron's forward and backward passes, for a panel of samples, and then its gradient.
//
// A layer is y = Q_out' (diag(W_even, W_odd) Q_in x + b), where each Q is a `Basis`.
#pragma once

#include "learning/panel.h"

namespace surefoot::learning {
namespace {

// One panel's rows, in its thread's scratch.
struct Activations {
  Row *first, *second;  // temporary
  Row* inputs;          // each layer's in turn
  Row* outputs;

  Activations(const Mlp& mlp, void* scratch)
      : first(static_cast<Row*>(scratch)), second(first + spare(mlp)), inputs(second + spare(mlp)), outputs(inputs) {
    for (const Layer& layer : mlp.layers) outputs += layer.inputs.into.size;
  }

  static Index spare(const Mlp& mlp) { return mlp.widest + kLanes; }  // `keep` reads whole panels of units
  static Index rows(const Mlp& mlp) { return (mlp.layers.size + 3) * spare(mlp); }
};

SUREFOOT_INLINE Row combined(const Pair& pair, const Row* rows) {
  return pair.weight[0] * rows[pair.index[0]] + pair.weight[1] * rows[pair.index[1]];
}

void change_basis(Row* out, const Span<Pair> pairs, const Row* in) {
  for (const Pair& pair : pairs) *out++ = combined(pair, in);
}

// Where a panel's samples are among those of a minibatch.
struct Slot {
  Index panel, samples;
};

// The gradient sums over samples, so it wants them as rows, and units as lanes.
void keep(float* kept, const Slot& slot, const Row* units, Index count) {
  Row* out = reinterpret_cast<Row*>(kept) + slot.panel * kLanes;
  for (Index first = 0; first < count; first += kLanes, out += slot.samples)
    gather(out, kLanes, [&](Index lane) { return reinterpret_cast<const float*>(units + first + lane); });
}

// From `own.inputs`, as the environment gave them, to `own.outputs`. With a slot, it keeps what the gradient needs.
void forward(const Mlp& mlp, const Activations& own, const Slot* slot = nullptr) {
  Row* x = own.inputs;
  for (int i = 0; i < mlp.layers[0].inputs.into.size; ++i)
    x[i] = lesser(greater((x[i] - mlp.centre[i]) * mlp.scale[i], -mlp.farthest), mlp.farthest);
  for (const Layer& layer : mlp.layers) {
    change_basis(own.first, layer.inputs.into, x);
    for (int i = 0; i < layer.outputs.into.size; ++i)
      own.second[i] = i < layer.blocks[0].weights.rows ? layer.bias[i] : 0;
    for (const Block& block : layer.blocks) {
      multiply(own.second + block.first_output, block.weights, own.first + block.first_input, true);
      if (slot) keep(block.inputs, *slot, own.first + block.first_input, block.weights.columns);
    }
    x += layer.inputs.into.size;
    if (x == own.outputs) return change_basis(x, layer.outputs.back, own.second);
    for (int i = 0; i < layer.outputs.back.size; ++i) x[i] = greater(combined(layer.outputs.back[i], own.second), 0);
  }
}

// `own.outputs` now holds the loss's slope in each output. Each layer's slopes replace its outputs, and are kept.
void backward(const Mlp& mlp, const Activations& own, const Slot& slot) {
  Row* x = own.outputs;
  for (int index = mlp.layers.size - 1;; --index) {
    const Layer& layer = mlp.layers[index];
    change_basis(own.first, layer.outputs.into, x);
    for (const Block& block : layer.blocks)
      keep(block.slopes, slot, own.first + block.first_output, block.weights.rows);
    if (index == 0) return;
    for (const Block& block : layer.blocks)
      multiply(own.second + block.first_input, transposed(block.weights), own.first + block.first_output);
    x -= layer.inputs.into.size;
    for (int i = 0; i < layer.inputs.back.size; ++i)
      x[i] = where_positive(x[i], combined(layer.inputs.back[i], own.second));
  }
}

void forward_task(const ForwardJob& job, Index panel, void* scratch) {
  const Activations own(job.mlp, scratch);
  load(own.inputs, transposed(job.inputs), panel);
  forward(job.mlp, own);
  store(own.outputs, transposed(job.outputs), panel);
}

// One panel of its columns.
float weight_gradient(const Block& block, Index samples, Index panel, void* scratch) {
  constexpr Index kAtOnce = 128;  // samples, so that both factors stay in the first cache
  const Index outputs = block.weights.rows;
  const Row* inputs = reinterpret_cast<const Row*>(block.inputs) + panel * samples;
  Row* sums = static_cast<Row*>(scratch);
  for (Index first = 0; first < samples; first += kAtOnce) {
    const Index count = samples - first < kAtOnce ? samples - first : kAtOnce;
    for (Index units = 0; units < panels(outputs); ++units) {
      const Matrix slopes{block.slopes + (units * samples + first) * kLanes, lanes_of(units, outputs), count, 1,
                          kLanes};
      multiply(sums + units * kLanes, slopes, inputs + first, first > 0);
    }
  }
  store(sums, block.gradient, panel);
  Row squares = 0;
  for (Index row = 0; row < outputs; ++row) squares = squares + sums[row] * sums[row];
  for (Index lane = lanes_of(panel, block.weights.columns); lane < kLanes; ++lane) squares[lane] = 0;
  return total(squares);
}

float bias_gradient(const Layer& layer, Index samples, Index panel) {
  const Row* slopes = reinterpret_cast<const Row*>(layer.blocks[0].slopes) + panel * samples;
  Row sum = 0;
  for (Index sample = 0; sample < samples; ++sample) sum = sum + slopes[sample];
  float squares = 0;
  for (Index lane = 0; lane < lanes_of(panel, layer.blocks[0].weights.rows); ++lane) {
    layer.bias_gradient[panel * kLanes + lane] = sum[lane];
    squares += sum[lane] * sum[lane];
  }
  return squares;
}

}  // namespace
}  // namespace surefoot::learning
