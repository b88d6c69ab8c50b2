// The boundary between the batch and the passes, which are compiled once for each instruction set.
// Only plain data crosses it: an inline function shared by both sides could be linked in its AVX form.
#pragma once

#include "model/model.h"

namespace surefoot {

enum Phase { kDynamics, kCollision, kRows, kSweeps, kIntegration, kPhases };
constexpr const char* kPhaseNames[kPhases] = {"dynamics", "collision", "rows", "sweeps", "integration"};

struct Stopwatch {
  double seconds[kPhases];
  double last;

  void start();
  void lap(Phase phase);
};

enum class Work { step, forward, accelerations, measure, overlaps, axes, ground_heights };

template <class Real>
struct Job {
  Work work;
  const Real* control;  // a row for each world
  int substeps;
  Real* out;  // a column for each world, padded to whole blocks. A step measures into it, unless it is null.
  Index out_stride;
  bool pushed;
  Stopwatch* stopwatch;
  unsigned fields = 0;  // of `DynamicsRows`. If there are any, a step writes those in place of the measurements.
  const double* points = nullptr;  // `out_stride` for each world, whose ground heights go to a row of `out`
  const Real* before = nullptr;    // if set, each world has its row of these controls for its first `delay` substeps
  const Real* delay = nullptr;
};

template <class Real>
[[gnu::always_inline]] inline void lap(const Job<Real>& job, Phase phase) {
  if (job.stopwatch) job.stopwatch->lap(phase);
}

// One block of worlds: each number of a world's row is spread over `width` lanes.
template <class Real>
struct Worlds {
  Index first;
  int count;
  Real* state;
  const Real* parameters;
};

template <class Real>
struct Kernel {
  int width;
  unsigned long long (*scratch_bytes)(const Model<Real>&);
  void (*run)(const Model<Real>&, const Job<Real>&, const Worlds<Real>&, void* scratch);
};

struct Kernels {
  Kernel<float> single;
  Kernel<double> wide;
};

}  // namespace surefoot
