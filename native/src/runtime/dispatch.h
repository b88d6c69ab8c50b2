// Which build of the passes to run.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runtime/kernel.h"

namespace surefoot {

extern const Kernels scalar_kernels, baseline_kernels, avx2_kernels, avx512_kernels;

// Those that this processor can run, the fastest first.
inline std::vector<std::pair<std::string, const Kernels*>> available_kernels() {
  std::vector<std::pair<std::string, const Kernels*>> found;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
    found.emplace_back("avx512", &avx512_kernels);
  if (__builtin_cpu_supports("avx2")) found.emplace_back("avx2", &avx2_kernels);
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
