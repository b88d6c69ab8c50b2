// Sampling a Gaussian policy, and the slopes of PPO's loss, which learn/ppo/torch_backend.py states for autograd.
#pragma once

#include "learning/mlp.h"

namespace surefoot::learning {
namespace {

constexpr float kHalfLogTwoPi = 0.9189385332f;

// After the activations come two more panels of actions.
Index scratch_rows(const Mlp& mlp) { return Activations::rows(mlp) + 2 * Activations::spare(mlp); }

// Two rows of standard normal numbers, by Box and Muller's method from SplitMix64 at the counters from `first`.
void draw_normals(Row* rows, unsigned long long seed, unsigned long long first) {
  for (int lane = 0; lane < kLanes; ++lane) {
    unsigned long long bits = seed + (first + lane) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    bits ^= bits >> 31;
    const float radius = __builtin_sqrtf(-2 * __builtin_logf((int(bits >> 40) + 1) * 0x1p-24f));
    const float angle = int(bits & 0xFFFFFF) * 0x1p-24f * 6.2831853072f;
    rows[0][lane] = radius * __builtin_cosf(angle);
    rows[1][lane] = radius * __builtin_sinf(angle);
  }
}

void act(const ActJob& job, Index panel, void* scratch) {
  forward_task(job.means, panel, scratch);
  const Activations own(job.means.mlp, scratch);
  const Index count = job.actions.columns;
  Row *actions = own.first, log_prob = 0;
  for (Index i = 0; i < count; i += 2) draw_normals(actions + i, job.seed, (panel * count + i) * kLanes);
  for (Index i = 0; i < count; ++i) {
    log_prob = log_prob - 0.5f * actions[i] * actions[i] - (job.log_std[i] + kHalfLogTwoPi);
    actions[i] = own.outputs[i] + __builtin_expf(job.log_std[i]) * actions[i];
    own.second[i] = lesser(greater(actions[i], -1), 1);
  }
  store(actions, transposed(job.actions), panel);
  store(own.second, transposed(job.controls), panel);
  store(&log_prob, {job.log_probs, 1, job.actions.rows, 0, 1}, panel);
}

// One panel of a minibatch. Lanes past its end repeat a sample, and have no share.
struct Samples {
  Slot slot;
  Index index[kLanes];
  Row share;

  Samples(const Minibatch& batch, Index panel) : slot{panel, panels(batch.count) * kLanes} {
    for (Index lane = 0; lane < kLanes; ++lane) {
      const bool within = lane < lanes_of(panel, batch.count);
      index[lane] = batch.chosen[panel * kLanes + (within ? lane : 0)];
      share[lane] = within && batch.valid[index[lane]] ? batch.share : 0;
    }
  }

  void read(Row* panel, const Matrix& rows) const {
    gather(panel, rows.columns, [&](Index lane) { return rows.data + index[lane] * rows.row_step; });
  }
};

SUREFOOT_INLINE float clamped(float value, float low, float high) {
  return value < low ? low : value > high ? high : value;
}

void actor_slopes(const Minibatch& batch, Index panel, void* scratch) {
  const Activations own(batch.actor, scratch);
  const Samples samples(batch, panel);
  const Index count = batch.actions.columns;
  Row *means = own.outputs, *misses = means + count, *anchors = misses + count;
  samples.read(own.inputs, batch.observations);
  samples.read(misses, batch.actions);
  samples.read(anchors, batch.anchor_means);
  forward(batch.actor, own, &samples.slot);

  Row log_ratio = 0, anchor_log_prob = 0, kl = 0;
  for (Index i = 0; i < count; ++i) {
    const float precision = __builtin_expf(-batch.log_std[i]), anchor_std = __builtin_expf(batch.anchor_log_std[i]);
    const float growth = batch.log_std[i] - batch.anchor_log_std[i], shrinking = anchor_std * precision;
    const Row anchor_miss = (misses[i] - anchors[i]) * (1 / anchor_std), shift = (means[i] - anchors[i]) * precision;
    misses[i] = (misses[i] - means[i]) * precision;  // in standard deviations
    log_ratio = log_ratio + 0.5f * (anchor_miss * anchor_miss - misses[i] * misses[i]) - growth;
    anchor_log_prob = anchor_log_prob - 0.5f * anchor_miss * anchor_miss - (batch.anchor_log_std[i] + kHalfLogTwoPi);
    kl = kl + 0.5f * shift * shift + (growth + 0.5f * (shrinking * shrinking - 1));
  }

  Row loss, clipped, slope;  // the last is the loss's in the log probability
  for (int lane = 0; lane < kLanes; ++lane) {
    const Index index = samples.index[lane];
    const float correction = __builtin_expf(anchor_log_prob[lane] - batch.log_probs[index]);
    const float weight = samples.share[lane] * clamped(correction, 0, batch.most_correction) * batch.advantages[index];
    const float ratio = __builtin_expf(log_ratio[lane]), near = clamped(ratio, 1 - batch.clip, 1 + batch.clip);
    const bool pulls = weight * ratio <= weight * near;
    loss[lane] = -weight * (pulls ? ratio : near);
    slope[lane] = pulls ? loss[lane] : 0;
    clipped[lane] = ratio != near;
  }

  float* sums = batch.sums.data + panel * batch.sums.row_step;
  Row excess = 0;
  for (Index i = 0; i < count; ++i) {
    const Row beyond = means[i] - lesser(greater(means[i], -1), 1);
    const Row pull = batch.bound_weight * beyond + batch.action_weight * means[i];
    excess = excess + batch.bound_weight * beyond * beyond + batch.action_weight * means[i] * means[i];
    sums[kFigures + i] = total(slope * (misses[i] * misses[i] - 1));
    means[i] = slope * misses[i] * __builtin_expf(-batch.log_std[i]) + 2 * samples.share * pull;
  }
  sums[kPolicyLoss] = total(loss);
  sums[kActionLoss] = total(samples.share * excess);
  sums[kKl] = total(samples.share * kl);
  sums[kClipped] = total(samples.share * clipped);
  backward(batch.actor, own, samples.slot);
}

void critic_slopes(const Minibatch& batch, Index panel, void* scratch) {
  const Activations own(batch.critic, scratch);
  const Samples samples(batch, panel);
  samples.read(own.inputs, batch.critic_observations);
  forward(batch.critic, own, &samples.slot);
  Row& values = *own.outputs;
  float loss = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    const float anchor = batch.anchor_values[samples.index[lane]], target = batch.returns[samples.index[lane]];
    const float miss = values[lane] - target;
    const float near_miss = clamped(values[lane], anchor - batch.value_clip, anchor + batch.value_clip) - target;
    const bool pulls = __builtin_fabsf(miss) >= __builtin_fabsf(near_miss);
    loss += samples.share[lane] * (pulls ? miss * miss : near_miss * near_miss);
    values[lane] = pulls ? 2 * batch.value_weight * samples.share[lane] * miss : 0;
  }
  batch.sums.data[panel * batch.sums.row_step + kValueLoss] = loss;
  backward(batch.critic, own, samples.slot);
}

}  // namespace
}  // namespace surefoot::learning
