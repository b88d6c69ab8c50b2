// A view of one of the model's tables.
#pragma once

#include "math/index.h"

namespace surefoot {

template <class Item>
struct Span {
  const Item* items;
  int size;

  [[gnu::always_inline]] const Item& operator[](int i) const { return items[i]; }
  [[gnu::always_inline]] const Item* begin() const { return items; }
  [[gnu::always_inline]] const Item* end() const { return items + size; }
};

}  // namespace surefoot
