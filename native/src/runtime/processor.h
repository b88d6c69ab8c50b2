// Which of x86's wider instructions this processor has, and its system allows.
// `__builtin_cpu_supports` would not do: with zig's runtime library, which the Windows build has, it finds none.
#pragma once

#if defined(__x86_64__)
#include <cpuid.h>

namespace surefoot {

struct Processor {
  bool avx2 = false, fma = false, avx512 = false;  // the last is its F and DQ parts

  // Intel's Software Developer's Manual, volume 1, "Detection of Intel AVX Instructions".
  Processor() {
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return;
    asm volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));  // the registers that the system keeps for each thread
    constexpr unsigned kWide = 0x06, kWidest = 0xE6;
    if ((saved & kWide) != kWide) return;
    fma = c & bit_FMA;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return;
    avx2 = b & bit_AVX2;
    avx512 = (saved & kWidest) == kWidest && b & bit_AVX512F && b & bit_AVX512DQ;
  }
};

inline const Processor processor;

}  // namespace surefoot
#endif
