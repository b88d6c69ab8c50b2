// The boundary between Python's arrays and the trainer's passes, which are compiled once for each instruction set.
// Only plain data crosses it. A job is divided into numbered tasks, none of which writes what another reads or writes,
// so a result does not depend on the threads.
#pragma once

#include "model/span.h"

namespace surefoot::learning {

// A panel is 16 columns of a matrix. In a network's passes each column is a sample, and each row a unit.
constexpr Index kLanes = 16;

[[gnu::always_inline]] inline Index panels(Index columns) { return (columns + kLanes - 1) / kLanes; }

struct Matrix {
  float* data;
  Index rows, columns, row_step, column_step;
};

// One row of a matrix that has at most two entries in each.
struct Pair {
  int index[2];
  float weight[2];
};

// An orthogonal change of coordinates, to those that a mirror keeps (even) followed by those that it negates (odd).
struct Basis {
  Span<Pair> into, back;
};

// A layer that commutes with the mirror maps even to even and odd to odd. Without a mirror, everything is even.
struct Block {
  Matrix weights, gradient;
  Index first_input, first_output;
  float *inputs, *slopes;  // of a minibatch, for the gradient: (units / 16, samples, 16)
};

struct Layer {
  Basis inputs, outputs;
  Block blocks[2];
  float *bias, *bias_gradient;  // even
};

// Normalised inputs, then layers with a ReLU between each two.
struct Mlp {
  Span<Layer> layers;
  const float *centre, *scale;
  float farthest;
  Index widest;
};

struct ForwardJob {
  Mlp mlp;
  Matrix inputs, outputs;  // a row for each sample
};

struct ActJob {
  ForwardJob means;
  const float* log_std;
  unsigned long long seed;
  Matrix actions, controls;  // the second are clipped to [-1, 1]
  float* log_probs;
};

enum Figure { kPolicyLoss, kValueLoss, kActionLoss, kKl, kClipped, kFigures };

struct Minibatch {
  Mlp actor, critic;
  Matrix observations, critic_observations, actions, anchor_means;  // a row for each sample of the rollout
  const float *log_probs, *advantages, *returns, *anchor_values;
  const bool* valid;
  const long long* chosen;
  Index count;
  float share;  // of each valid sample in the loss
  const float *log_std, *anchor_log_std;
  float clip, value_clip, value_weight, bound_weight, action_weight, most_correction;
  Matrix sums;  // a row for each panel: the figures, then the gradient of log_std
};

// A weight matrix with SOAP's state. A side that keeps its own axes has no data.
struct Parameter {
  Matrix weights, gradient, mean, square, left, left_spread, right, right_spread;
  Matrix rotated;  // between the passes of a step
  float rate;      // with the correction of the averages' bias
};

struct SoapJob {
  float gradient_scale, momentum, memory;
};

// Each takes its thread's scratch: 64-byte rows, as many as `scratch_rows` or three times a parameter's longer side.
struct Kernels {
  Index (*scratch_rows)(const Mlp&);
  void (*forward)(const ForwardJob&, Index panel, void* scratch);
  void (*act)(const ActJob&, Index panel, void* scratch);
  void (*actor_slopes)(const Minibatch&, Index panel, void* scratch);
  void (*critic_slopes)(const Minibatch&, Index panel, void* scratch);
  // These two give the sum of the squares of what they write.
  float (*weight_gradient)(const Block&, Index samples, Index panel, void* scratch);
  float (*bias_gradient)(const Layer&, Index samples, Index panel);
  void (*soap_columns_in)(const SoapJob&, const Parameter&, Index panel, void* scratch);
  void (*soap_rows)(const SoapJob&, const Parameter&, Index panel, void* scratch);
  void (*soap_columns_out)(const SoapJob&, const Parameter&, Index panel, void* scratch);
};

}  // namespace surefoot::learning
