// A round of episodes, each with its own parameters and start, shared out among threads or Web Workers.
#pragma once

#include <memory>

#include "moves/performers.h"

namespace surefoot::moves {

constexpr float kFallenReward = -2;  // for each step of a loop after a fall

class Trials {
 public:
  Trials(const Controller& controller, int threads) : controller_(controller), pool_(threads) {
    for (int thread = 0; thread < threads; ++thread) performers_.push_back(std::make_unique<Performers>(controller));
  }

  void clear() { blocks_.clear(), rewards.clear(); }

  // Adds episodes that start at one frame. The caller then fills their `parameters` and `perturbations`.
  void add(int count, int frame, int steps) {
    const int width = performers_[0]->ragdolls.count, first = rewards.size(), end = first + count;
    for (int own = first; own < end; own += width) blocks_.push_back({own, std::min(width, end - own), frame, steps});
    rewards.resize(end), parameters_.resize(end * controller_.size), perturbations_.resize(end * kPerturbationSize);
  }

  float* parameters(int trial) { return &parameters_[trial * controller_.size]; }
  float* perturbations(int trial) { return &perturbations_[trial * kPerturbationSize]; }

  // Runs one of so many parts of the round. The other parts' rewards stay zero, so the parts add up to the whole.
  void run(int part, int parts) {
    const auto run_own = [&](Index index, int thread) {
      if (index % parts == part) run_block(blocks_[index], *performers_[thread]);
    };
    pool_.run(blocks_.size(), std::cref(run_own));  // by reference, it is not copied to the heap
  }

  std::vector<float> rewards;  // each episode's mean for a step

 private:
  struct Block {
    int first, count, frame, steps;
  };

  // Early termination: a loop ends at a fall.
  void run_block(const Block& block, Performers& performers) {
    performers.start(block.frame, block.count, parameters(block.first), perturbations(block.first));
    float* sums = &rewards[block.first];
    unsigned playing = (1u << block.count) - 1;
    for (int left = block.steps - 1; left >= 0 && playing; --left) {
      performers.step();
      for (int world = 0; world < block.count; ++world) {
        if (!(playing >> world & 1)) continue;
        sums[world] += performers.reward(world);
        if (controller_.clip.loop && performers.down(world))
          sums[world] += kFallenReward * left, playing ^= 1u << world;
      }
    }
    for (int world = 0; world < block.count; ++world) sums[world] /= block.steps;
  }

  const Controller& controller_;
  std::vector<std::unique_ptr<Performers>> performers_;  // one for each thread
  std::vector<Block> blocks_;
  std::vector<float> parameters_, perturbations_;
  ThreadPool pool_;
};

}  // namespace surefoot::moves
