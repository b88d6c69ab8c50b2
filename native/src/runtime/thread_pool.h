// Runs numbered tasks on the caller's thread and a few workers.
#pragma once

#include <functional>
#include <memory>

#include "math/index.h"

namespace surefoot {

class ThreadPool {
 public:
  using Task = std::function<void(Index index, int thread)>;

  explicit ThreadPool(int threads);
  ~ThreadPool();

  // Returns when tasks 0 to count - 1 have run. They must not throw. One call at a time.
  // Workers start at the first call that has work for them, and again in the child of a fork.
  void run(Index count, const Task& task);

  int threads() const { return threads_; }
  // Spent in `run` so far. The rest of a program's time is serial.
  double seconds() const { return seconds_; }

 private:
  struct Crew;
  void divide(Index count, const Task& task);
  void abandon_inherited_crew();

  int threads_;
  double seconds_ = 0;
  std::unique_ptr<Crew> crew_;
};

}  // namespace surefoot
