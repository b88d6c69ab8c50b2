// The wide number type: one value for each world of a block. Every intrinsic is in this file.
//
// Only correctly rounded operations are used (+, -, *, /, sqrt), so every width gives the same bits.
#pragma once

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#endif

#define SUREFOOT_INLINE [[gnu::always_inline]] inline
// A stage of the step. It has one compiled copy, and its own line in a profiler.
#define SUREFOOT_PASS [[gnu::noinline, gnu::flatten]]

namespace surefoot {

// Calls `visit(i)` for each i below N, with no loop left, so that small arrays can stay in registers.
template <int N, class Visit>
SUREFOOT_INLINE void unrolled(Visit visit) {
  if constexpr (N > 0) unrolled<N - 1>(visit), visit(N - 1);
}

// No instruction. It stops the compiler from carrying values past here in registers that it would only have to spill.
SUREFOOT_INLINE void keep_in_memory() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

template <class Real, int Width>
struct LaneOf {
  typedef Real type __attribute__((vector_size(sizeof(Real) * Width)));
};

template <class Lane>
using RealOf = decltype(+Lane{}[0]);

// All bits set in the worlds where a comparison holds.
template <class Lane>
using Mask = decltype(Lane{} < Lane{});

template <class Lane>
constexpr int width = sizeof(Lane) / sizeof(RealOf<Lane>);

template <class Lane>
constexpr bool is_single = sizeof(RealOf<Lane>) == 4;

template <class Lane, class Number>
SUREFOOT_INLINE Lane splat(Number value) {
  return RealOf<Lane>(value) - Lane{};
}

template <class Lane>
SUREFOOT_INLINE Lane select(Mask<Lane> mask, Lane yes, Lane no) {
  return mask ? yes : no;
}

// The value where the mask holds, and an exact zero elsewhere.
template <class Lane>
SUREFOOT_INLINE Lane masked(Mask<Lane> mask, Lane value) {
  return (Lane)(mask & (Mask<Lane>)value);
}

// Chooses the instruction for this lane's size, where the target has one.
#if defined(__AVX512F__)
#define SUREFOOT_X86(name, ...)                                                                \
  if constexpr (sizeof(Lane) == 64 && is_single<Lane>) return _mm512_##name##_ps(__VA_ARGS__); \
  if constexpr (sizeof(Lane) == 64 && !is_single<Lane>) return _mm512_##name##_pd(__VA_ARGS__)
#elif defined(__AVX2__)
#define SUREFOOT_X86(name, ...)                                                                \
  if constexpr (sizeof(Lane) == 32 && is_single<Lane>) return _mm256_##name##_ps(__VA_ARGS__); \
  if constexpr (sizeof(Lane) == 32 && !is_single<Lane>) return _mm256_##name##_pd(__VA_ARGS__)
#elif defined(__SSE2__)
#define SUREFOOT_X86(name, ...)                                                             \
  if constexpr (sizeof(Lane) == 16 && is_single<Lane>) return _mm_##name##_ps(__VA_ARGS__); \
  if constexpr (sizeof(Lane) == 16 && !is_single<Lane>) return _mm_##name##_pd(__VA_ARGS__)
#else
#define SUREFOOT_X86(name, ...)
#endif

template <class Lane>
SUREFOOT_INLINE Lane min(Lane a, Lane b) {
  SUREFOOT_X86(min, a, b);
  return a < b ? a : b;
}

template <class Lane>
SUREFOOT_INLINE Lane max(Lane a, Lane b) {
  SUREFOOT_X86(max, a, b);
  return a > b ? a : b;
}

template <class Lane>
SUREFOOT_INLINE Lane clamp(Lane value, Lane low, Lane high) {
  return min(max(value, low), high);
}

template <class Lane>
SUREFOOT_INLINE Lane abs(Lane value) {
  return (Lane)((Mask<Lane>)value & ~(Mask<Lane>)-Lane{});
}

// 1 for zero and above, else -1.
template <class Lane>
SUREFOOT_INLINE Lane sign(Lane value) {
  return select(value < 0, splat<Lane>(-1), splat<Lane>(1));
}

// The nearest whole number, for values under four million.
template <class Lane>
SUREFOOT_INLINE Lane round(Lane value) {
  constexpr RealOf<Lane> rounder = is_single<Lane> ? 0x1.8p23 : 0x1.8p52;  // adding it drops the fraction
  return (value + rounder) - rounder;
}

// Bits whose lowest 22 are the nearest whole number, for values from 0 to four million.
template <class Lane>
SUREFOOT_INLINE Mask<Lane> low_bits(Lane value) {
  return (Mask<Lane>)(value + RealOf<Lane>(is_single<Lane> ? 0x1p23 : 0x1p52));
}

template <class Lane>
SUREFOOT_INLINE Lane sqrt(Lane value) {
  SUREFOOT_X86(sqrt, value);
#if defined(__aarch64__)
  if constexpr (sizeof(Lane) == 16 && is_single<Lane>) return vsqrtq_f32(value);
  if constexpr (sizeof(Lane) == 16 && !is_single<Lane>) return vsqrtq_f64(value);
#elif defined(__wasm_simd128__)
  if constexpr (sizeof(Lane) == 16 && is_single<Lane>) return (Lane)wasm_f32x4_sqrt((v128_t)value);
#endif
  for (int i = 0; i < width<Lane>; ++i)
    value[i] = is_single<Lane> ? __builtin_sqrtf(value[i]) : __builtin_sqrt(value[i]);
  return value;
}

// Bit i is set where the mask holds in lane i.
template <class Lane>
SUREFOOT_INLINE unsigned bits(Mask<Lane> mask) {
#if defined(__AVX512F__)
  if constexpr (sizeof(Lane) == 64 && is_single<Lane>) return _mm512_movepi32_mask((__m512i)mask);
  if constexpr (sizeof(Lane) == 64 && !is_single<Lane>) return _mm512_movepi64_mask((__m512i)mask);
#elif defined(__wasm_simd128__)
  if constexpr (sizeof(Lane) == 16 && is_single<Lane>) return wasm_i32x4_bitmask((v128_t)mask);
#else
  SUREFOOT_X86(movemask, (Lane)mask);
#endif
  unsigned result = 0;
  for (int i = 0; i < width<Lane>; ++i) result |= unsigned(mask[i] & 1) << i;
  return result;
}

template <class Lane>
SUREFOOT_INLINE bool any(Mask<Lane> mask) {
  return bits<Lane>(mask) != 0;
}

// One world's value, addressed in memory.
template <class Lane>
SUREFOOT_INLINE RealOf<Lane>& at(Lane& value, int lane) {
  return reinterpret_cast<RealOf<Lane>*>(&value)[lane];
}

template <class Lane>
SUREFOOT_INLINE RealOf<Lane> at(const Lane& value, int lane) {
  return reinterpret_cast<const RealOf<Lane>*>(&value)[lane];
}

template <class Lane>
SUREFOOT_INLINE void store_unaligned(RealOf<Lane>* address, Lane value) {
  __builtin_memcpy(address, &value, sizeof(Lane));
}

// While this lives, denormal numbers count as zero: a body coming to rest makes them, and they are slow.
template <class Lane>
class FlushDenormals {
#if defined(__SSE2__)
  unsigned saved_ = _mm_getcsr();

 public:
  FlushDenormals() { _mm_setcsr(saved_ | 0x8040); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
#elif defined(__aarch64__)
  unsigned long long saved_;

 public:
  FlushDenormals() {
    asm volatile("mrs %0, fpcr" : "=r"(saved_));
    asm volatile("msr fpcr, %0" : : "r"(saved_ | 1 << 24));
  }
  ~FlushDenormals() { asm volatile("msr fpcr, %0" : : "r"(saved_)); }
#endif
};

}  // namespace surefoot
