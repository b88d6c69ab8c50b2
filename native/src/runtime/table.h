// A row of numbers for each world, stored in blocks so that each number of a block's worlds is one vector.
#pragma once

#include <algorithm>
#include <memory>
#include <new>

#include "math/index.h"

namespace surefoot {

struct AlignedDelete {
  static constexpr std::align_val_t alignment{128};
  void operator()(void* memory) const { ::operator delete(memory, alignment); }
};
using AlignedMemory = std::unique_ptr<void, AlignedDelete>;

inline AlignedMemory allocate(size_t bytes) { return AlignedMemory(::operator new(bytes, AlignedDelete::alignment)); }

template <class Real>
class Table {
 public:
  // All zero. Until `spread` is called, every world shares one block.
  Table(Index columns, int width)
      : columns_(columns), width_(width), memory_(allocate(sizeof(Real) * columns * width)) {
    std::fill_n(block(0), columns * width, Real(0));
  }

  // Gives every world of a block this row.
  void fill(const Real* row, Index index = 0) {
    Real* cell = block(index);
    for (Index column = 0; column < columns_; ++column) cell = std::fill_n(cell, width_, row[column]);
  }

  void spread(Index blocks) {
    if (!shared_) return;
    AlignedMemory memory = allocate(sizeof(Real) * columns_ * width_ * blocks);
    for (Index i = 0; i < blocks; ++i) {
      std::copy_n(block(0), columns_ * width_, static_cast<Real*>(memory.get()) + i * columns_ * width_);
    }
    memory_ = std::move(memory);
    shared_ = false;
  }

  bool shared() const { return shared_; }
  Index columns() const { return columns_; }
  Real* block(Index index) const {
    return static_cast<Real*>(memory_.get()) + (shared_ ? 0 : index * columns_ * width_);
  }

  void read(Index world, Index first, Index count, Real* row) const {
    const Real* cell = locate(world, first);
    for (Index i = 0; i < count; ++i) row[i] = cell[i * width_];
  }

  void write(Index world, Index first, Index count, const Real* row) {
    Real* cell = locate(world, first);
    for (Index i = 0; i < count; ++i) cell[i * width_] = row[i];
  }

  void copy(Index from, Index to) {
    const Real* source = locate(from, 0);
    Real* target = locate(to, 0);
    for (Index i = 0; i < columns_ * width_; i += width_) target[i] = source[i];
  }

 private:
  Real* locate(Index world, Index column) const { return block(world / width_) + column * width_ + world % width_; }

  Index columns_;
  int width_;
  bool shared_ = true;
  AlignedMemory memory_;
};

}  // namespace surefoot
