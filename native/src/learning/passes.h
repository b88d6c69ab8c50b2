// The trainer's jobs, divided among a pool's threads.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "learning/jobs.h"
#include "runtime/processor.h"
#include "runtime/table.h"
#include "runtime/thread_pool.h"

namespace surefoot::learning {

extern const Kernels learning_baseline, learning_avx2, learning_avx512;

// For one of the solver's instruction sets.
inline const Kernels& kernels_for([[maybe_unused]] const std::string& instruction_set) {
#if defined(__x86_64__)
  if (instruction_set == "avx512" && processor.avx512) return learning_avx512;
  if (instruction_set == "avx2" && processor.avx2 && processor.fma) return learning_avx2;
#endif
  return learning_baseline;
}

// Rows of a panel, in memory that only grows.
class Rows {
 public:
  float* at_least(Index count) {
    if (count > count_) {
      const size_t bytes = count * kLanes * sizeof(float);
      memory_ = allocate(bytes), count_ = count;
      std::memset(memory_.get(), 0, bytes);
    }
    return static_cast<float*>(memory_.get());
  }

 private:
  AlignedMemory memory_;
  Index count_ = 0;
};

class Passes {
 public:
  Passes(const Kernels& kernels, ThreadPool& pool) : pool(pool), kernels_(kernels), scratch_(pool.threads()) {}

  void forward(const ForwardJob& job) {
    run(panels(job.inputs.rows), kernels_.scratch_rows(job.mlp),
        [&](Index panel, void* scratch) { kernels_.forward(job, panel, scratch); });
  }

  void act(const ActJob& job) {
    run(panels(job.actions.rows), kernels_.scratch_rows(job.means.mlp),
        [&](Index panel, void* scratch) { kernels_.act(job, panel, scratch); });
  }

  // Writes `batch.sums` and every layer's gradients, and gives the sum of their squares.
  double gradient(const Minibatch& batch) {
    const Index rows = std::max(kernels_.scratch_rows(batch.actor), kernels_.scratch_rows(batch.critic));
    const Index count = panels(batch.count), samples = count * kLanes;
    run(2 * count, rows, [&](Index task, void* scratch) {
      (task < count ? kernels_.actor_slopes : kernels_.critic_slopes)(batch, task % count, scratch);
    });

    struct Part {
      const Layer* layer;
      const Block* block;  // or null, for the bias
      Index panel;
      float squares;
    };
    std::vector<Part> parts;
    for (const Mlp& mlp : {batch.actor, batch.critic}) {
      for (const Layer& layer : mlp.layers) {
        for (const Block& block : layer.blocks)
          for (Index i = 0; i < panels(block.weights.columns); ++i) parts.push_back({&layer, &block, i, 0});
        for (Index i = 0; i < panels(layer.blocks[0].weights.rows); ++i) parts.push_back({&layer, nullptr, i, 0});
      }
    }
    run(parts.size(), rows, [&](Index task, void* scratch) {
      Part& part = parts[task];
      part.squares = part.block ? kernels_.weight_gradient(*part.block, samples, part.panel, scratch)
                                : kernels_.bias_gradient(*part.layer, samples, part.panel);
    });
    double squares = 0;
    for (const Part& part : parts) squares += part.squares;
    return squares;
  }

  void step(const SoapJob& job, const std::vector<Parameter>& parameters) {
    const std::pair<decltype(Kernels::soap_rows), Index Matrix::*> passes[] = {
        {kernels_.soap_columns_in, &Matrix::columns},
        {kernels_.soap_rows, &Matrix::rows},
        {kernels_.soap_columns_out, &Matrix::columns}};
    Index rows = 0;
    for (const Parameter& own : parameters) rows = std::max({rows, 3 * own.weights.rows, 3 * own.weights.columns});
    // A few threads take whole matrices, which then stay in one core's cache. The result is the same.
    if (pool.threads() <= 4) {
      return run(parameters.size(), rows, [&](Index task, void* scratch) {
        for (const auto& [kernel, side] : passes)
          for (Index i = 0; i < panels(parameters[task].weights.*side); ++i) kernel(job, parameters[task], i, scratch);
      });
    }
    for (const auto& pass : passes) {
      std::vector<std::pair<const Parameter*, Index>> parts;
      for (const Parameter& own : parameters)
        for (Index i = 0; i < panels(own.weights.*pass.second); ++i) parts.emplace_back(&own, i);
      run(parts.size(), rows,
          [&](Index i, void* scratch) { pass.first(job, *parts[i].first, parts[i].second, scratch); });
    }
  }

  ThreadPool& pool;

 private:
  template <class Task>
  void run(Index count, Index scratch_rows, Task task) {
    for (Rows& own : scratch_) own.at_least(scratch_rows);  // here, since a task must not throw
    pool.run(count, [&](Index index, int thread) { task(index, scratch_[thread].at_least(0)); });
  }

  const Kernels& kernels_;
  std::vector<Rows> scratch_;
};

}  // namespace surefoot::learning
