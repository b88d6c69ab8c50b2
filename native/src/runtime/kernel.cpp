// Instantiates the passes for one vector size. SUREFOOT_KERNELS names the result; SUREFOOT_BYTES is 0 for scalars.
#include "runtime/kernel.h"

#include "measure.h"
#include "step.h"
#include "xpbd/step.h"

namespace surefoot {
namespace {

// A block's rows of a table that has one for each world.
template <class Lane, class Real>
void load_rows(Lane* values, const Real* rows, int size, const Worlds<Real>& worlds) {
  for (int i = 0; i < size; ++i) values[i] = Lane{};
  for (int lane = 0; lane < worlds.count; ++lane) {
    for (int i = 0; i < size; ++i) at(values[i], lane) = rows[(worlds.first + lane) * size + i];
  }
}

template <class Lane, class Real>
void load_controls(const Block<Lane>& block, Lane* control, const Real* rows, const Worlds<Real>& worlds) {
  const auto& actuators = block.model.actuators;
  load_rows(control, rows, actuators.size, worlds);
  for (int i = 0; i < actuators.size; ++i) {
    const auto& range = actuators[i].control_range;
    control[i] = clamp(control[i], splat<Lane>(range[0]), splat<Lane>(range[1]));
  }
}

template <class Lane, class Real>
void scan_ground(const Block<Lane>& block, const Job<Real>& job, const Worlds<Real>& worlds) {
  for (int lane = 0; lane < worlds.count; ++lane) {
    const GroundHeight<Lane> ground(block.model, at(*block.parameters.ground, lane));
    for (Index i = (worlds.first + lane) * job.out_stride, end = i + job.out_stride; i < end; ++i) {
      job.out[i] = Real(ground.below(job.points[3 * i], job.points[3 * i + 1], job.points[3 * i + 2]));
    }
  }
}

template <class Lane, class Real = RealOf<Lane>>
void run(const Model<Real>& model, const Job<Real>& job, const Worlds<Real>& worlds, void* scratch) {
  [[maybe_unused]] const FlushDenormals<Lane> flush;
  Arena<Lane> arena(scratch);
  Block<Lane> block(model, static_cast<Arena<Lane>&&>(arena), worlds.state, worlds.parameters);
  if (job.work == Work::ground_heights) return scan_ground(block, job, worlds);
  const Output<Lane> out{job.out ? job.out + worlds.first : nullptr, job.out_stride};
  const DynamicsRows dynamics(model, Output<Lane>{}, job.fields);
  if (job.control) load_controls(block, block.control, job.before ? job.before : job.control, worlds);
  if ((block.delayed = job.before)) {
    load_controls(block, block.next_control, job.control, worlds), load_rows(&block.delay, job.delay, 1, worlds);
  }
  if (job.work != Work::step) forward_kinematics(block);
  switch (job.work) {
    case Work::forward:  // an activation is the last control, unless it has a filter; then the control does not count
      for (int i = 0; i < model.actuators.size; ++i) {
        const auto& range = model.actuators[i].control_range;  // which the zero of a fresh world may lie outside
        block.control[i] = clamp(block.state.activation[i], splat<Lane>(range[0]), splat<Lane>(range[1]));
      }
      block.live = Lane{} == 0;
      forward(block, {}, job);
      report_dynamics(block, out, dynamics), report_state(block, out, dynamics);
      break;
    case Work::step:
      if (model.xpbd_substeps) {
        xpbd::step(block, arena, job.substeps, job.pushed, job.stopwatch);
      } else {
        step(block, job, [&] {
          if (job.fields) report_dynamics(block, out, dynamics);
        });
      }
      if (job.fields) report_state(block, out, dynamics);
      if (!job.out || job.fields) break;
      if (const bool placed = model.xpbd_substeps || model.integrator == kMomentum;
          !placed || bits<Lane>(~block.live) & ((1u << worlds.count) - 1)) {
        forward_kinematics(block);
      }
      [[fallthrough]];
    case Work::measure:
      measure(block, out);
      break;
    case Work::accelerations:
      smooth_dynamics(block, {}, job.pushed);
      unwhiten(block, block.torque);
      out.put(0, block.torque, model.dofs.size);
      break;
    case Work::axes:
      for (int dof = 0; dof < model.dofs.size; ++dof) {
        out.put(6 * dof, block.axis[dof].angular);
        out.put(6 * dof + 3, velocity_at(block.axis[dof], block.pose[0].position));
      }
      break;
    case Work::overlaps:
      measure_overlaps(block, out);
      break;
    case Work::ground_heights:
      break;
  }
}

template <class Lane>
unsigned long long scratch_bytes(const Model<RealOf<Lane>>& model) {
  Arena<Lane> arena(nullptr);
  Scratch<Lane>(model, arena);
  if (model.xpbd_substeps) xpbd::Scratch<Lane>(model, arena);
  return arena.next;
}

template <class Real>
constexpr Kernel<Real> make_kernel() {
  using Lane = typename LaneOf<Real, SUREFOOT_BYTES ? SUREFOOT_BYTES / sizeof(Real) : 1>::type;
  return {width<Lane>, scratch_bytes<Lane>, run<Lane>};
}

}  // namespace

#ifdef __wasm__  // a page simulates in single precision alone, which halves its size
extern const Kernels SUREFOOT_KERNELS{make_kernel<float>(), {}};
#else
extern const Kernels SUREFOOT_KERNELS{make_kernel<float>(), make_kernel<double>()};
#endif

}  // namespace surefoot
