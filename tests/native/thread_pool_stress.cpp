// Every task runs once, and the caller sees what it wrote. The counters are plain, so that TSan checks the ordering.
#include <chrono>
#include <cstdio>
#include <random>
#include <thread>
#include <vector>

#include "runtime/thread_pool.h"

int main() {
  std::mt19937 random(0);
  long tasks = 0;
  for (int life = 0; life < 60; ++life) {
    const int threads = 1 + life % 6;
    surefoot::ThreadPool pool(threads);
    for (int round = 0, rounds = random() % 200; round < rounds; ++round) {
      std::vector<int> runs(random() % 40), by_thread(threads);
      pool.run(runs.size(), [&](surefoot::Index index, int thread) { ++runs[index], ++by_thread[thread]; });
      for (int count : runs) {
        if (count != 1) return std::printf("A task ran %d times on %d threads.\n", count, threads), 1;
      }
      tasks += runs.size();
      // Pause for about as long as workers stay awake, to catch them on their way to sleep.
      if (random() % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(random() % 600));
    }
  }
  std::printf("The thread pool ran %ld tasks, each once.\n", tasks);
}
