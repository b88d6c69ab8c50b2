// What the exports of the WebAssembly module share. view/web/solver.js is their caller.
//
// An instance of the module holds one simulator or one move, and is thrown away whole.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/kernel.h"

#define SUREFOOT_EXPORT(name) extern "C" __attribute__((export_name(#name))) auto name

namespace surefoot {

extern const Kernels wasm_kernels;

// The tables that JavaScript has copied in. Their records are laid out as on every 64-bit machine.
struct GivenTables {
  struct Entry {
    std::string_view name;
    const void* items;
    int bytes;
  };
  std::vector<Entry> entries;

  template <class Record>
  Span<Record> span(std::string_view name) const {
    for (const Entry& entry : entries) {
      if (entry.name != name || entry.bytes % sizeof(Record)) continue;
      return {static_cast<const Record*>(entry.items), static_cast<int>(entry.bytes / sizeof(Record))};
    }
    __builtin_trap();
  }
};

inline GivenTables tables;

}  // namespace surefoot
