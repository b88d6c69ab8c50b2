#include <chrono>

#include "runtime/kernel.h"

namespace surefoot {

void Stopwatch::start() {
  last = std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Stopwatch::lap(Phase phase) {
  const double before = last;
  start();
  seconds[phase] += last - before;
}

}  // namespace surefoot
