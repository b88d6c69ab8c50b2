// What the runtime takes from an operating system. The module has one thread, no clock and no C library, which would
// take longer to build than all the rest. So it imports nothing.
#include <new>

#include "runtime/kernel.h"
#include "runtime/thread_pool.h"

// Memory is never given back: an instance is thrown away whole, and neither a step nor a generation allocates.
void* operator new(size_t bytes, std::align_val_t alignment) {
  constexpr size_t kPage = 1 << 16;
  static size_t next = __builtin_wasm_memory_size(0) * kPage;
  const size_t first = (next + size_t(alignment) - 1) & -size_t(alignment);
  if (__builtin_add_overflow(first, bytes, &next)) __builtin_trap();
  const size_t wanted = next / kPage + 1, held = __builtin_wasm_memory_size(0);
  if (wanted > held && __builtin_wasm_memory_grow(0, wanted - held) == size_t(-1)) __builtin_trap();
  return reinterpret_cast<void*>(first);
}

void* operator new(size_t bytes) { return operator new(bytes, std::align_val_t{16}); }
void operator delete(void*, size_t) noexcept {}
void operator delete(void*, std::align_val_t) noexcept {}

namespace surefoot {

struct ThreadPool::Crew {};

ThreadPool::ThreadPool(int threads) : threads_(threads) {}
ThreadPool::~ThreadPool() = default;

void ThreadPool::run(Index count, const Task& task) {
  for (Index index = 0; index < count; ++index) task(index, 0);
}

void Stopwatch::start() {}
void Stopwatch::lap(Phase) {}

}  // namespace surefoot
