// What the trainer does to a whole rollout besides running networks. Memory bounds these, so they are compiled once.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "learning/jobs.h"
#include "runtime/thread_pool.h"

namespace surefoot::learning {

// Calls `task(part, first, end)` for each `size` of `count` things.
template <class Task>
void in_parts(ThreadPool& pool, Index count, Index size, Task task) {
  pool.run((count + size - 1) / size,
           [&](Index part, int) { task(part, part * size, std::min(count, part * size + size)); });
}

// Whether all the numbers were finite.
inline bool copy_finite(ThreadPool& pool, const Matrix& from, float* to) {
  std::atomic<bool> finite{true};
  in_parts(pool, from.rows, kLanes, [&](Index, Index first, Index end) {
    int bad = 0;
    for (Index i = first * from.columns, last = end * from.columns; i < last; ++i) {
      const float value = to[i] = from.data[i];
      bad |= value - value != 0;
    }
    if (bad) finite = false;
  });
  return finite;
}

// Each column's mean and variance, over the valid rows, or over all if `valid` is null. Gives the count of those.
inline Index moments(ThreadPool& pool, const Matrix& m, const bool* valid, double* mean, double* variance) {
  constexpr Index kParts = 64;
  const Index columns = m.columns, stride = 2 * columns + 16;  // no two parts share a cache line
  std::vector<double> sums(kParts * stride);
  in_parts(pool, m.rows, m.rows / kParts + 1, [&](Index part, Index first, Index end) {
    double *sum = &sums[part * stride], *squares = sum + columns;
    for (Index row = first; row < end; ++row) {
      if (valid && !valid[row]) continue;
      for (Index i = 0; i < columns; ++i) {
        const double value = m.data[row * columns + i];
        sum[i] += value, squares[i] += value * value;
      }
    }
  });
  for (Index part = 1; part < kParts; ++part)
    for (Index i = 0; i < 2 * columns; ++i) sums[i] += sums[part * stride + i];
  const Index count = valid ? std::count(valid, valid + m.rows, true) : m.rows;
  for (Index i = 0; i < columns; ++i) {
    mean[i] = sums[i] / count;
    variance[i] = std::max(0.0, sums[columns + i] / count - mean[i] * mean[i]);
  }
  return count;
}

// Generalised advantage estimation (Schulman et al., 2016). Every array is (steps, worlds), and `values` has one more
// step: a frame follows each episode's last step, and an episode whose time ran out is owed that frame's value.
inline void estimate_advantages(ThreadPool& pool, const Matrix& rewards, const float* values, const bool* terminated,
                                const bool* truncated, float discount, float lambda, float* advantages) {
  const Index worlds = rewards.columns;
  in_parts(pool, worlds, kLanes, [&](Index, Index first, Index end) {
    for (Index step = rewards.rows - 1; step >= 0; --step) {
      for (Index i = step * worlds + first; i < step * worlds + end; ++i) {
        advantages[i] = rewards.data[i] + (terminated[i] ? 0 : discount * values[i + worlds]) - values[i];
        if (step < rewards.rows - 1 && !terminated[i] && !truncated[i])
          advantages[i] += discount * lambda * advantages[i + worlds];
      }
    }
  });
}

}  // namespace surefoot::learning
