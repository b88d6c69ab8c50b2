// Cheap tests that most pairs of shapes fail.
#pragma once

#include "collision/primitives.h"
#include "model/workspace.h"

namespace surefoot {

// The box around a shape's capsule, with a skin.
template <class Lane>
Bounds<Lane> bounds_of(const Capsule<Lane>& shape, Lane margin) {
  const Vec3<Lane> length = shape.axis * shape.half_length;
  const Lane skin = shape.radius + margin;
  const Vec3<Lane> reach{abs(length.x) + skin, abs(length.y) + skin, abs(length.z) + skin};
  return {shape.centre - reach, shape.centre + reach};
}

template <class Lane>
Mask<Lane> meet(const Bounds<Lane>& a, const Bounds<Lane>& b) {
  return (a.low.x < b.high.x) & (b.low.x < a.high.x) & (a.low.y < b.high.y) & (b.low.y < a.high.y) &
         (a.low.z < b.high.z) & (b.low.z < a.high.z);
}

// Whether no face of a box separates it from a capsule.
template <class Lane>
Mask<Lane> may_touch(const Capsule<Lane>& capsule, const Box<Lane>& box, Lane margin) {
  const Bounds<Lane> own = bounds_of<Lane>(
      {box.local(capsule.centre), box.axes.transposed_times(capsule.axis), capsule.radius, capsule.half_length},
      margin);
  return meet(own, {-box.half, box.half});
}

}  // namespace surefoot
