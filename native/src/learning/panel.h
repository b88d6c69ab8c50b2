// Panels, and the one matrix product that every pass is made of.
//
// A matrix times a panel needs neither packing nor padding: each of the matrix's numbers is spread over a vector.
#pragma once

#include "learning/jobs.h"
#include "math/lane.h"

namespace surefoot::learning {
namespace {  // each instruction set keeps its own copy

using Lane = LaneOf<float, SUREFOOT_BYTES / 4>::type;
using Quad = LaneOf<float, 4>::type;
constexpr int kParts = kLanes / width<Lane>;

// A panel is an array of these.
struct [[gnu::may_alias]] Row {
  Lane part[kParts];

  Row() = default;
  SUREFOOT_INLINE Row(float value) {
    for (Lane& own : part) own = splat<Lane>(value);
  }
  SUREFOOT_INLINE float& operator[](Index lane) { return reinterpret_cast<float*>(part)[lane]; }
  SUREFOOT_INLINE float operator[](Index lane) const { return reinterpret_cast<const float*>(part)[lane]; }
};

#define SUREFOOT_ELEMENTWISE(name, result)               \
  SUREFOOT_INLINE Row name(const Row& x, const Row& y) { \
    Row row;                                             \
    for (int i = 0; i < kParts; ++i) {                   \
      const Lane a = x.part[i], b = y.part[i];           \
      row.part[i] = result;                              \
    }                                                    \
    return row;                                          \
  }
SUREFOOT_ELEMENTWISE(operator+, a + b)
SUREFOOT_ELEMENTWISE(operator-, a - b)
SUREFOOT_ELEMENTWISE(operator*, (a * b))
SUREFOOT_ELEMENTWISE(operator/, a / b)
SUREFOOT_ELEMENTWISE(lesser, min(a, b))
SUREFOOT_ELEMENTWISE(greater, max(a, b))
SUREFOOT_ELEMENTWISE(where_positive, masked<Lane>(a > 0, b))
#undef SUREFOOT_ELEMENTWISE

SUREFOOT_INLINE Row root(Row row) {
  for (Lane& own : row.part) own = sqrt(own);
  return row;
}

SUREFOOT_INLINE float total(const Row& row) {
  float sum = 0;
  for (int lane = 0; lane < kLanes; ++lane) sum += row[lane];
  return sum;
}

// How many of a panel's lanes are columns of the matrix.
SUREFOOT_INLINE Index lanes_of(Index panel, Index columns) {
  return columns - panel * kLanes < kLanes ? columns - panel * kLanes : kLanes;
}

SUREFOOT_INLINE Matrix transposed(const Matrix& m) { return {m.data, m.columns, m.rows, m.column_step, m.row_step}; }

// The sums stay in registers: `Rows` times `kParts` of them.
template <int Rows>
SUREFOOT_INLINE void multiply_rows(Row* out, const Matrix& m, Index first, const Row* in, bool add) {
  Lane sums[Rows][kParts];
  for (int row = 0; row < Rows; ++row)
    for (int i = 0; i < kParts; ++i) sums[row][i] = add ? out[first + row].part[i] : Lane{};
  const float* column = m.data + first * m.row_step;
  for (const Row* end = in + m.columns; in < end; ++in, column += m.column_step) {
    for (int row = 0; row < Rows; ++row)
      for (int i = 0; i < kParts; ++i) sums[row][i] += column[row * m.row_step] * in->part[i];
  }
  for (int row = 0; row < Rows; ++row)
    for (int i = 0; i < kParts; ++i) out[first + row].part[i] = sums[row][i];
}

// out = m in, or out += m in.
[[gnu::noinline]] void multiply(Row* out, const Matrix m, const Row* in, bool add = false) {
#if defined(__AVX512F__)
  constexpr int kRows = 8;
#elif defined(__AVX2__) || defined(__aarch64__)
  constexpr int kRows = 6;
#else
  constexpr int kRows = 2;
#endif
  Index row = 0;
  for (; row + kRows <= m.rows; row += kRows) multiply_rows<kRows>(out, m, row, in, add);
  for (; row + 4 <= m.rows; row += 4) multiply_rows<4>(out, m, row, in, add);
  for (; row + 2 <= m.rows; row += 2) multiply_rows<2>(out, m, row, in, add);
  if (row < m.rows) multiply_rows<1>(out, m, row, in, add);
}

// Four numbers from each of four places, to four places.
template <class From, class To>
SUREFOOT_INLINE void transpose_quads(From from, To to) {
  Quad q[4];
  for (int i = 0; i < 4; ++i) __builtin_memcpy(&q[i], from(i), sizeof(Quad));
  const auto low = [](Quad a, Quad b) { return Quad{a[0], b[0], a[1], b[1]}; };
  const auto high = [](Quad a, Quad b) { return Quad{a[2], b[2], a[3], b[3]}; };
  const Quad a = low(q[0], q[2]), b = low(q[1], q[3]), c = high(q[0], q[2]), d = high(q[1], q[3]);
  const Quad turned[4] = {low(a, b), high(a, b), low(c, d), high(c, d)};
  for (int i = 0; i < 4; ++i) store_unaligned(to(i), turned[i]);
}

// The lanes of a panel of `rows` rows, each from the numbers at `place(lane)`.
template <class Place>
SUREFOOT_INLINE void gather(Row* panel, Index rows, Place place) {
  for (int lane = 0; lane < kLanes; lane += 4) {
    const float* from[4] = {place(lane), place(lane + 1), place(lane + 2), place(lane + 3)};
    Index row = 0;
    for (; row + 4 <= rows; row += 4)
      transpose_quads([&](int i) { return from[i] + row; }, [&](int i) { return &panel[row + i][lane]; });
    for (; row < rows; ++row)
      for (int i = 0; i < 4; ++i) panel[row][lane + i] = from[i][row];
  }
}

// One of a matrix's steps must be 1. Lanes past its last column get finite numbers that mean nothing.
void load(Row* panel, const Matrix& m, Index index) {
  const Index lanes = lanes_of(index, m.columns);
  const float* first = m.data + index * kLanes * m.column_step;
  if (m.column_step != 1)
    return gather(panel, m.rows, [&](Index lane) { return first + (lane < lanes ? lane : 0) * m.column_step; });
  for (Index row = 0; row < m.rows; ++row) {
    if (lanes == kLanes) {
      __builtin_memcpy(&panel[row], first + row * m.row_step, sizeof(Row));
    } else {
      for (Index lane = 0; lane < kLanes; ++lane) panel[row][lane] = lane < lanes ? first[row * m.row_step + lane] : 0;
    }
  }
}

void store(const Row* panel, const Matrix m, Index index) {
  const Index lanes = lanes_of(index, m.columns);
  float* first = m.data + index * kLanes * m.column_step;
  Index row = 0;
  if (lanes == kLanes && m.column_step == 1) {
    for (; row < m.rows; ++row) __builtin_memcpy(first + row * m.row_step, &panel[row], sizeof(Row));
  } else if (lanes == kLanes) {
    for (; row + 4 <= m.rows; row += 4) {
      for (int lane = 0; lane < kLanes; lane += 4) {
        transpose_quads([&](int i) { return reinterpret_cast<const float*>(panel + row + i) + lane; },
                        [&](int i) { return first + (lane + i) * m.column_step + row; });
      }
    }
  }
  for (; row < m.rows; ++row)
    for (Index lane = 0; lane < lanes; ++lane) first[row * m.row_step + lane * m.column_step] = panel[row][lane];
}

}  // namespace
}  // namespace surefoot::learning
