// Cheap tests that most pairs of shapes fail.
#pragma once

#include "collision/primitives.h"
#include "model/workspace.h"

namespace surefoot {

// Calls `visit(i)`, in order, for each i below `count` whose `test(i)` holds in some wanted world. The outcomes are
// gathered as bits: a branch on each would be as good as random, and a store that depends on each would hold up the
// next test.
template <class Lane, class Test, class Visit>
void for_passing(int count, Mask<Lane> wanted, Test test, Visit visit) {
  constexpr int kBatch = 31;
  for (int first = 0; first < count; first += kBatch) {
    Mask<Lane> outcomes{};
#pragma GCC unroll 2
    for (Index i = (first + kBatch < count ? first + kBatch : count) - 1; i >= first; --i)
      outcomes += outcomes - test(i);
    outcomes &= wanted;
    unsigned passed = 0;
    unrolled<width<Lane>>([&](int lane) { passed |= unsigned(outcomes[lane]); });
    for (; passed; passed &= passed - 1) visit(first + __builtin_ctz(passed));
  }
}

// The box around a shape's capsule, with a skin.
template <class Lane>
Bounds<Lane> bounds_of(const Capsule<Lane>& shape, Lane margin) {
  const Vec3<Lane> length = shape.axis * shape.half_length;
  const Lane skin = shape.radius + margin;
  const Vec3<Lane> reach{abs(length.x) + skin, abs(length.y) + skin, abs(length.z) + skin};
  return {shape.centre - reach, shape.centre + reach};
}

template <class Lane>
Bounds<Lane> empty_bounds() {
  const Lane far = splat<Lane>(1e30);
  return {{far, far, far}, {-far, -far, -far}};
}

template <class Lane>
Bounds<Lane> around(const Bounds<Lane>& a, const Bounds<Lane>& b) {
  return {{min(a.low.x, b.low.x), min(a.low.y, b.low.y), min(a.low.z, b.low.z)},
          {max(a.high.x, b.high.x), max(a.high.y, b.high.y), max(a.high.z, b.high.z)}};
}

template <class Lane>
Mask<Lane> meet(const Bounds<Lane>& a, const Bounds<Lane>& b) {
  return (a.low.x < b.high.x) & (b.low.x < a.high.x) & (a.low.y < b.high.y) & (b.low.y < a.high.y) &
         (a.low.z < b.high.z) & (b.low.z < a.high.z);
}

// Each coordinate takes nine bits, and has a guard bit above them, which a subtraction borrows where it would go below
// zero.
constexpr int kCells = 512, kGuards = kCells | kCells << 10 | kCells << 20;

// Rounding keeps the order of any two coordinates, or makes them equal. So boxes that meet still do.
template <class Lane>
PackedBounds<Lane> packed(const Bounds<Lane>& bounds, Lane scale) {
  const auto cell = [&](Lane x) {
    return low_bits(clamp(x * scale + kCells / 2, Lane{}, splat<Lane>(kCells - 1))) & (kCells - 1);
  };
  const auto corner = [&](const Vec3<Lane>& p) { return cell(p.x) | cell(p.y) << 10 | cell(p.z) << 20; };
  return {corner(bounds.low), corner(bounds.high) | kGuards};
}

template <class Lane>
Mask<Lane> meet(const PackedBounds<Lane>& a, const PackedBounds<Lane>& b) {
  return ((b.high - a.low) & (a.high - b.low) & kGuards) == kGuards;
}

// Whether no face of a box separates it from a capsule.
template <class Lane>
Mask<Lane> may_touch(const Capsule<Lane>& capsule, const Box<Lane>& box, Lane margin) {
  const Bounds<Lane> own = bounds_of<Lane>(
      {box.local(capsule.centre), box.axes.transposed_times(capsule.axis), capsule.radius, capsule.half_length},
      margin);
  return meet(own, {-box.half, box.half});
}

// Whether no face of the second box separates them.
template <class Lane>
Mask<Lane> may_touch(const Box<Lane>& a, const Box<Lane>& b, Lane margin) {
  const Vec3<Lane> centre = b.local(a.centre);
  const auto overlaps = [&](int i) { return abs(centre[i]) < b.half[i] + a.extent(b.axes[i]) + margin; };
  return overlaps(0) & overlaps(1) & overlaps(2);
}

}  // namespace surefoot
