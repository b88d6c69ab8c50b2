// Adds the game moves' controller, performers and search to `_core`.
#pragma once

#include <pybind11/pybind11.h>

#include "runtime/kernel.h"

namespace surefoot {

using KernelFinder = const Kernel<float>& (*)(const std::string& instruction_set);

void bind_moves(pybind11::module_& module, KernelFinder kernel_named);

}  // namespace surefoot
