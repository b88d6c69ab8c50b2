// The type of a count or an offset that may pass two billion. `long` would not do: on Windows it has 32 bits.
#pragma once

#include <stddef.h>

namespace surefoot {

using Index = ptrdiff_t;

}  // namespace surefoot
