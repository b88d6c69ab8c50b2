// Many worlds of one model: their tables, and the threads that run a kernel over their blocks.
#pragma once

#include <memory>
#include <vector>

#include "model/state.h"
#include "runtime/kernel.h"
#include "runtime/table.h"
#include "runtime/thread_pool.h"

namespace surefoot {

template <class Real>
class Batch {
 public:
  // The model's tables must outlive the batch.
  Batch(const Model<Real>& model, const Kernel<Real>& kernel, Index worlds, int threads)
      : model(model),
        worlds(worlds),
        blocks((worlds + kernel.width - 1) / kernel.width),
        padded_worlds(blocks * kernel.width),
        state(columns<State>(model), kernel.width),
        parameters(columns<Parameters>(model), kernel.width),
        kernel_(kernel) {
    use(std::make_shared<ThreadPool>(threads));
    state.spread(blocks);
    const Real yes = 1;  // the lanes that pad the last block are held still, as diverged worlds are
    const Index diverged = column(State<Single>(model, Arena<Single>(nullptr)).diverged);
    for (Index world = worlds; world < padded_worlds; ++world) state.write(world, diverged, 1, &yes);
  }

  // Two batches that are used in turn can share their threads.
  void share_threads(const Batch& other) { use(other.pool_); }

  // Of every world, or at least of the first `wanted`.
  void run(const Job<Real>& job, Index wanted = -1) {
    const Index blocks = wanted < 0 ? this->blocks : (std::min(wanted, worlds) + kernel_.width - 1) / kernel_.width;
    const auto run_block = [&](Index block, int thread) {
      const Index first = block * kernel_.width;
      const int count = static_cast<int>(std::min<Index>(kernel_.width, worlds - first));
      kernel_.run(model, job, {first, count, state.block(block), parameters.block(block)}, scratch_[thread].get());
    };
    if (!job.stopwatch) return pool_->run(blocks, run_block);
    job.stopwatch->start();
    for (Index block = 0; block < blocks; ++block) run_block(block, 0);
  }

  // Calls `visit(i)` for each of `count` chosen worlds, in order within a block, on the thread that has it in its
  // cache.
  template <class Visit>
  void for_each(const Index* chosen, Index count, Index numbers, Visit visit) {
    constexpr Index kWorthThreads = 4096;  // numbers in all
    const Index shares = count * numbers < kWorthThreads ? 1 : pool_->threads();
    pool_->run(shares, [&](Index share, int) {
      const Index first = blocks * share / shares * kernel_.width, end = blocks * (share + 1) / shares * kernel_.width;
      for (Index i = 0; i < count; ++i) {
        if (first <= chosen[i] && chosen[i] < end) visit(i);
      }
    });
  }

  // From one row of an output table to the next: an odd number of cache lines, or a column would share a few of the
  // cache's sets.
  Index output_stride() const {
    constexpr Index line = 64 / sizeof(Real);
    return padded_worlds < 4 * line ? padded_worlds : ((padded_worlds + line - 1) / line | 1) * line;
  }

  // Runs a job on a block of states that is not the batch's own, under the first block's parameters.
  void run_beside(const Job<Real>& job, Real* states, int thread) const {
    kernel_.run(model, job, {0, kernel_.width, states, parameters.block(0)}, scratch_[thread].get());
  }

  int width() const { return kernel_.width; }
  ThreadPool& pool() { return *pool_; }

  const Model<Real> model;
  const Index worlds, blocks, padded_worlds;
  Table<Real> state, parameters;

 private:
  using Single = typename LaneOf<Real, 1>::type;
  static Index column(const void* address) { return reinterpret_cast<size_t>(address) / sizeof(Real); }

  template <template <class> class View>
  static Index columns(const Model<Real>& model) {
    Arena<Single> arena(nullptr);
    View<Single>(model, arena);
    return arena.next / sizeof(Real);
  }

  void use(std::shared_ptr<ThreadPool> pool) {
    pool_ = std::move(pool);
    while (scratch_.size() < static_cast<size_t>(pool_->threads())) {
      scratch_.push_back(allocate(kernel_.scratch_bytes(model)));
    }
  }

  Kernel<Real> kernel_;
  std::vector<AlignedMemory> scratch_;
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace surefoot
