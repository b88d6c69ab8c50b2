// The dense algebra of small least-squares problems: one product, and Cholesky's factorisation.
//
// A matrix is stored by rows, each padded to whole groups of eight numbers, so that no loop has a remainder.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "math/index.h"
#include "runtime/processor.h"

namespace surefoot::search {

constexpr int kGroup = 8;

constexpr int padded(int count) { return (count + kGroup - 1) / kGroup * kGroup; }

template <class Real>
struct View {
  Real* data;
  Index stride;

  Real* operator[](Index row) const { return data + row * stride; }
  View from(Index row, Index column) const { return {data + row * stride + column, stride}; }
  operator View<const Real>() const { return {data, stride}; }
};

template <class Real>
class Matrix : public View<Real> {
 public:
  Matrix(int rows, int columns) : values_(size_t(padded(rows)) * padded(columns) + kGroup) {
    const auto address = reinterpret_cast<size_t>(values_.data()) / sizeof(Real);
    this->data = values_.data() + (kGroup - address % kGroup) % kGroup, this->stride = padded(columns);
  }
  Matrix(const Matrix&) = delete;

  void clear() { std::fill(values_.begin(), values_.end(), Real(0)); }
  void clear(int rows) { std::fill_n(this->data, rows * this->stride, Real(0)); }

 private:
  std::vector<Real> values_;
};

// Runs `work`, with all that it calls, in the widest arithmetic that this processor has.
#if defined(__x86_64__)
template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten]] auto with_avx2(const Work& work) {
  return work();
}

template <class Work>
auto vectorised(const Work& work) {
  return processor.avx2 && processor.fma ? with_avx2(work) : work();
}
#else
template <class Work>
auto vectorised(const Work& work) {
  return work();
}
#endif

template <class Real>
struct Group {
  typedef Real type __attribute__((vector_size(kGroup * sizeof(Real)), aligned(sizeof(Real)), may_alias));

  static type* at(Real* address) { return reinterpret_cast<type*>(address); }
  static const type* at(const Real* address) { return reinterpret_cast<const type*>(address); }
};

// Four rows by `Groups` groups of the product, summed in registers.
template <int Groups, class Real>
void add_tile(View<Real> c, Real sign, View<const Real> a, View<const Real> b, int depth) {
  typename Group<Real>::type sums[4][Groups] = {};
  for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
#pragma GCC unroll 3
      for (int j = 0; j < Groups; ++j) sums[i][j] += a[k][i] * Group<Real>::at(b[k])[j];
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
#pragma GCC unroll 3
    for (int j = 0; j < Groups; ++j) Group<Real>::at(c[i])[j] += sign * sums[i][j];
  }
}

enum Part { kWhole, kUpper };  // the upper triangle comes with a few entries below it, which mean nothing

// C += sign A' B, where A and B have `depth` rows.
template <class Real>
void add_product(View<Real> c, int sign, View<const Real> a, View<const Real> b, int rows, int columns, int depth,
                 Part part) {
  vectorised([&] {
    for (int i = 0; i < rows; i += 4) {
      for (int j = part == kUpper ? i / kGroup * kGroup : 0; j < columns;) {
        const int left = padded(columns - j) / kGroup, groups = left == 4 ? 2 : std::min(left, 3);
        if (groups == 3) add_tile<3>(c.from(i, j), Real(sign), a.from(0, i), b.from(0, j), depth);
        if (groups == 2) add_tile<2>(c.from(i, j), Real(sign), a.from(0, i), b.from(0, j), depth);
        if (groups == 1) add_tile<1>(c.from(i, j), Real(sign), a.from(0, i), b.from(0, j), depth);
        j += groups * kGroup;
      }
    }
  });
}

// Row `row` of `m`, from column `first` on, less its rows `begin` to `end` times `factor(k)`.
template <class Real, class Factor>
void subtract_rows(View<Real> m, int row, int begin, int end, int first, int columns, Factor factor) {
  int j = first;
  for (; j + 3 * kGroup < columns; j += 4 * kGroup) {  // four sums, so that none waits for its last term
    typename Group<Real>::type sums[4] = {};
    for (int k = begin; k < end; ++k) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) sums[i] += factor(k) * Group<Real>::at(m[k] + j)[i];
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) Group<Real>::at(m[row] + j)[i] -= sums[i];
  }
  for (; j < columns; j += kGroup) {
    typename Group<Real>::type sum{};
    for (int k = begin; k < end; ++k) sum += factor(k) * *Group<Real>::at(m[k] + j);
    *Group<Real>::at(m[row] + j) -= sum;
  }
}

// [H G] becomes [R W], with R' R = H and R' W = G. H is the upper triangle of the first `size` rows and columns.
// False if it is not positive definite.
template <class Real>
bool factorise(View<Real> m, int size, int columns) {
  return vectorised([&] {
    for (int row = 0; row < size; ++row) {
      const int first = row / kGroup * kGroup;
      subtract_rows(m, row, 0, row, first, columns, [&](int k) { return m[k][row]; });
      if (!(m[row][row] > 0)) return false;
      const Real scale = 1 / std::sqrt(m[row][row]);
      for (int j = first; j < columns; j += kGroup) *Group<Real>::at(m[row] + j) *= scale;
    }
    return true;
  });
}

// After `factorise`, W becomes H^-1 G. It begins at the column `first`, the start of a group.
template <class Real>
void back_substitute(View<Real> m, int size, int first, int columns) {
  vectorised([&] {
    for (int row = size - 1; row >= 0; --row) {
      subtract_rows(m, row, row + 1, size, first, columns, [&](int k) { return m[row][k]; });
      const Real scale = 1 / m[row][row];
      for (int j = first; j < columns; j += kGroup) *Group<Real>::at(m[row] + j) *= scale;
    }
  });
}

}  // namespace surefoot::search
