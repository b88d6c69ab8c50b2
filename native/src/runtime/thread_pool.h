// Runs numbered tasks on the caller's thread and a few workers.
#pragma once

#include <functional>
#include <memory>

namespace surefoot {

class ThreadPool {
 public:
  using Task = std::function<void(long index, int thread)>;

  explicit ThreadPool(int threads);
  ~ThreadPool();

  // Returns when tasks 0 to count - 1 have run. They must not throw. One call at a time.
  // Workers start at the first call that has work for them, and again in the child of a fork.
  void run(long count, const Task& task);

  int threads() const { return threads_; }

 private:
  struct Crew;
  void abandon_inherited_crew();

  int threads_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace surefoot
