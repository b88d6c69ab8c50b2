#include "runtime/thread_pool.h"

#ifdef _WIN32
#include <process.h>
#else
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace surefoot {

using Clock = std::chrono::steady_clock;

struct ThreadPool::Crew {
  // A thread starts on its own share, which is then still in its cache from the last call, and goes on to the others'.
  struct alignas(128) Share {
    std::atomic<Index> next;
    Index end;
  };

  const int process = getpid();
  std::vector<Share> shares;
  std::vector<std::thread> workers;
  const Task* task = nullptr;
  std::atomic<size_t> round{0};  // odd while there is work to take
  std::atomic<int> working{0};
  std::atomic<bool> stopping{false};
  std::mutex mutex;
  std::condition_variable wake;

  explicit Crew(int threads) : shares(threads) {}

  ~Crew() {
    stopping = true;
    announce();
    for (std::thread& worker : workers) worker.join();
  }

  void announce() {
    {
      std::lock_guard lock(mutex);
    }  // a worker is now either before its check or asleep
    wake.notify_all();
  }

  void work(int thread) {
    for (size_t i = 0; i < shares.size(); ++i) {
      Share& share = shares[(thread + i) % shares.size()];
      for (Index index; (index = share.next++) < share.end;) (*task)(index, thread);
    }
  }

  void serve(int thread) {
    for (size_t done = 0;;) {
      const auto called = [&] {
        const size_t now = round;
        return stopping || (now % 2 && now != done);
      };
      // Waking takes about 50 microseconds, so stay awake while the caller may be only between two steps.
      const auto bedtime = Clock::now() + std::chrono::microseconds(500);
      while (!called() && Clock::now() < bedtime) std::this_thread::yield();
      if (!called()) {
        std::unique_lock lock(mutex);
        wake.wait(lock, called);
      }
      if (stopping) return;
      ++working;
      done = round;  // read after announcing ourselves: either the caller waits for us, or we see that it has gone
      if (done % 2) work(thread);
      --working;
    }
  }
};

ThreadPool::ThreadPool(int threads) : threads_(threads) {}

ThreadPool::~ThreadPool() { abandon_inherited_crew(); }

// A fork copies no threads, so the parent's can be neither joined nor destroyed here.
void ThreadPool::abandon_inherited_crew() {
  if (crew_ && crew_->process != getpid()) static_cast<void>(crew_.release());
}

void ThreadPool::run(Index count, const Task& task) {
  const auto began = Clock::now();
  divide(count, task);
  seconds_ += std::chrono::duration<double>(Clock::now() - began).count();
}

void ThreadPool::divide(Index count, const Task& task) {
  if (threads_ == 1 || count == 1) {
    for (Index index = 0; index < count; ++index) task(index, 0);
    return;
  }
  abandon_inherited_crew();
  if (!crew_) {
    crew_ = std::make_unique<Crew>(threads_);
    for (int thread = 1; thread < threads_; ++thread) crew_->workers.emplace_back(&Crew::serve, crew_.get(), thread);
  }
  Crew& crew = *crew_;
  crew.task = &task;
  for (int thread = 0; thread < threads_; ++thread) {
    crew.shares[thread].next = count * thread / threads_;
    crew.shares[thread].end = count * (thread + 1) / threads_;
  }
  ++crew.round;
  crew.announce();
  crew.work(0);
  ++crew.round;
  while (crew.working) std::this_thread::yield();
}

}  // namespace surefoot
