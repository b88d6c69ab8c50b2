// The exports that step and measure any rig.
#include "model/outputs.h"
#include "runtime/batch.h"
#include "runtime/named_tables.h"
#include "wasm/module.h"

namespace surefoot {
namespace {

Batch<float>* batch;
bool pushed;

}  // namespace

SUREFOOT_EXPORT(reserve)(int bytes)->void* { return allocate(bytes).release(); }

SUREFOOT_EXPORT(add_table)(const char* name, int letters, const void* items, int bytes)->void {
  tables.entries.push_back({{name, static_cast<size_t>(letters)}, items, bytes});
}

// Returns the stride of the measurements: the worlds, padded to whole blocks.
SUREFOOT_EXPORT(create_batch)(int worlds)->int {
  batch = new Batch<float>(model_of<float>(tables), wasm_kernels.single, worlds, 1);
  batch->parameters.fill(tables.span<float>("parameters").begin());
  batch->parameters.spread(batch->blocks);
  return batch->padded_worlds;
}

SUREFOOT_EXPORT(read_state)(int world, float* row)->void { batch->state.read(world, 0, batch->state.columns(), row); }

SUREFOOT_EXPORT(write_state)(int world, const float* row)->void {
  batch->state.write(world, 0, batch->state.columns(), row);
}

SUREFOOT_EXPORT(write_push)(int world, int column, const float* wrench)->void {
  batch->parameters.write(world, column, 6, wrench);
  pushed = true;
}

SUREFOOT_EXPORT(step_batch)(const float* control, int substeps, float* measurements)->void {
  batch->run({Work::step, control, substeps, measurements, batch->padded_worlds, pushed, nullptr});
}

SUREFOOT_EXPORT(measure_batch)(float* measurements)->void {
  batch->run({Work::measure, nullptr, 1, measurements, batch->padded_worlds, pushed, nullptr});
}

// Each world has `count` points.
SUREFOOT_EXPORT(ground_heights)(const double* points, int count, float* heights)->void {
  Job<float> job{Work::ground_heights, nullptr, 1, heights, count, false, nullptr};
  job.points = points;
  batch->run(job);
}

}  // namespace surefoot
