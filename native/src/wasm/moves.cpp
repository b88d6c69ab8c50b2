// The exports that play a move and train it.
#include "moves/search.h"
#include "wasm/module.h"

namespace surefoot::moves {
namespace {

Controller* controller;
Performers* performers;
Search* search;

}  // namespace

// Returns how many parameters it takes.
SUREFOOT_EXPORT(create_move)(bool loop, bool balanced, float stiffness, float damping, float most, float harness)->int {
  const Ragdoll ragdoll = Ragdoll::of(tables, wasm_kernels.single);
  const Span<double> stance = tables.span<double>("stance");
  Clip clip(ragdoll, tables.span<double>("poses").begin(), stance.begin(), stance.size / 2 - 1, loop);
  controller = new Controller(ragdoll, std::move(clip), balanced, {stiffness, damping, most, harness});
  performers = new Performers(*controller);
  return controller->size;
}

SUREFOOT_EXPORT(start_move)(int frame, const float* parameters)->void {
  const float unperturbed[kPerturbationSize] = {};
  performers->start(frame, 1, parameters, unperturbed);
}

SUREFOOT_EXPORT(step_move)()->void { performers->step(); }
SUREFOOT_EXPORT(shove)(float x, float y, float z)->void { performers->shove(x, y, z); }
SUREFOOT_EXPORT(is_down)()->bool { return performers->down(0); }
SUREFOOT_EXPORT(move_measurements)()->const float* { return performers->ragdolls.table().data(); }
SUREFOOT_EXPORT(move_stride)()->int { return performers->ragdolls.count; }

SUREFOOT_EXPORT(create_search)()->void { search = new Search(*controller, tables, 1); }

// Returns how many rewards the whole round has.
SUREFOOT_EXPORT(run_trials)(int part, int parts)->int {
  search->trials.run(part, parts);
  return search->trials.rewards.size();
}

SUREFOOT_EXPORT(trial_rewards)()->float* { return search->trials.rewards.data(); }
SUREFOOT_EXPORT(advance_search)()->bool { return search->advance(); }
SUREFOOT_EXPORT(search_generation)()->int { return search->generation; }
SUREFOOT_EXPORT(best_reward)()->float { return search->best_reward; }
SUREFOOT_EXPORT(best_parameters)()->const float* { return search->best.data(); }

}  // namespace surefoot::moves
