// Which build of the passes to run.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runtime/kernel.h"
#include "runtime/processor.h"

namespace surefoot {

extern const Kernels scalar_kernels, baseline_kernels, avx2_kernels, avx512_kernels;

// Those that this processor can run, the fastest first.
inline std::vector<std::pair<std::string, const Kernels*>> available_kernels() {
  std::vector<std::pair<std::string, const Kernels*>> found;
#if defined(__x86_64__)
  if (processor.avx512) found.emplace_back("avx512", &avx512_kernels);
  if (processor.avx2) found.emplace_back("avx2", &avx2_kernels);
  found.emplace_back("sse2", &baseline_kernels);
#elif defined(__aarch64__)
  found.emplace_back("neon", &baseline_kernels);
#else
  found.emplace_back("generic", &baseline_kernels);
#endif
  found.emplace_back("scalar", &scalar_kernels);
  return found;
}

}  // namespace surefoot
