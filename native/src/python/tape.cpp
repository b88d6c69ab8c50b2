// Runs a straight list of float32 operations for every world. envs/util/tape.py records the list, and numbers
// `Operation`.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/thread_pool.h"

namespace py = pybind11;

namespace surefoot {
namespace {

// clang-format off
enum Operation { kLoad, kStore, kConstant, kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum, kLess,
                 kAbsolute, kSqrt, kFloor, kCos, kSin, kExp, kLog, kUniform };
// clang-format on

// A load or a store names an array and its column. A constant holds its bits in `first`, and a random number its
// purpose and its index. The rest name registers.
struct Instruction {
  int operation, result, first, second;
};

// One number of several worlds: enough to hide the cost of decoding, and few enough for all to stay in the cache.
constexpr int kWorlds = 64;
struct alignas(64) Register {
  float of[kWorlds];
};

// (worlds, columns), contiguous along one of them. If that is not the worlds, it passes through `turned`.
struct Matrix {
  float* data;
  Index columns, stride;
  bool writable, by_world, stored = false;
  Index turned = 0;  // the first of its registers

  float* column(Register* registers, Index index, Index start) const {
    return by_world ? registers[turned + index].of : data + index * stride + start;
  }
};

// Random numbers are a hash of each world's key, its step, a purpose and an index, as in envs/util/rng.py.
struct Streams {
  const uint64_t* keys;
  const int64_t* steps;
  int purpose = -1;  // whose hashes are in `of`
  uint64_t of[kWorlds] = {};

  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  void draw(float* result, int wanted, int index, int count) {
    for (int world = 0; wanted != purpose && world < count; ++world) {
      of[world] = mix(keys[world] + static_cast<uint64_t>(steps[world]) * 16 + wanted);
    }
    purpose = wanted;
    const uint64_t offset = index * uint64_t{0x9E3779B97F4A7C15};
    for (int world = 0; world < kWorlds; ++world) {
      result[world] = (static_cast<int>(mix(of[world] + offset) >> 41) + 0.5f) * 0x1p-23f;
    }
  }
};

// A result never shares its register with an operand.
template <class Function>
void apply(float* __restrict result, const float* first, const float* second, Function function) {
#pragma GCC unroll 16
  for (int world = 0; world < kWorlds; ++world) result[world] = function(first[world], second[world]);
}

// to[j][i] = from[i][j], four by four where possible, which compiles to shuffles.
void transpose(float* to, Index to_stride, const float* from, Index from_stride, Index rows, Index columns) {
  using Four = float __attribute__((vector_size(16)));
  const Index whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
  for (Index i = 0; i < whole_rows; i += 4) {
    for (Index j = 0; j < whole_columns; j += 4) {
      const auto row = [&](Index k) {
        Four values;  // copied, because rows are not aligned
        std::memcpy(&values, from + (i + k) * from_stride + j, sizeof values);
        return values;
      };
      const auto put = [&](Index k, Four values) { std::memcpy(to + (j + k) * to_stride + i, &values, sizeof values); };
      const Four a = row(0), b = row(1), c = row(2), d = row(3);
      const Four p{a[0], b[0], a[1], b[1]}, q{c[0], d[0], c[1], d[1]};
      const Four r{a[2], b[2], a[3], b[3]}, s{c[2], d[2], c[3], d[3]};
      put(0, Four{p[0], p[1], q[0], q[1]}), put(1, Four{p[2], p[3], q[2], q[3]});
      put(2, Four{r[0], r[1], s[0], s[1]}), put(3, Four{r[2], r[3], s[2], s[3]});
    }
  }
  for (Index i = 0; i < rows; ++i) {
    for (Index j = i < whole_rows ? whole_columns : 0; j < columns; ++j)
      to[j * to_stride + i] = from[i * from_stride + j];
  }
}

void execute(const Instruction& step, Register* registers, const Matrix* arrays, Streams& streams, Index start,
             int count) {
  float* result = registers[step.result].of;
  if (step.operation == kUniform) return streams.draw(result, step.first, step.second, count);
  if (step.operation <= kStore) {
    float* cell = arrays[step.first].column(registers, step.second, start);
    const auto [to, from] = step.operation == kLoad ? std::pair(result, cell) : std::pair(cell, result);
    // A copy of a known size is inlined.
    return static_cast<void>(count == kWorlds ? std::memcpy(to, from, sizeof(Register)) : std::copy_n(from, count, to));
  }
  if (step.operation == kConstant) {
    float value;
    std::memcpy(&value, &step.first, sizeof value);
    return static_cast<void>(std::fill_n(result, kWorlds, value));
  }
  const float *first = registers[step.first].of, *second = registers[step.second].of;
  // clang-format off
  switch (step.operation) {
    case kAdd: return apply(result, first, second, [](float a, float b) { return a + b; });
    case kSubtract: return apply(result, first, second, [](float a, float b) { return a - b; });
    case kMultiply: return apply(result, first, second, [](float a, float b) { return a * b; });
    case kDivide: return apply(result, first, second, [](float a, float b) { return a / b; });
    case kMaximum: return apply(result, first, second, [](float a, float b) { return a > b ? a : b; });
    case kMinimum: return apply(result, first, second, [](float a, float b) { return a < b ? a : b; });
    case kLess: return apply(result, first, second, [](float a, float b) { return a < b ? 1.0f : 0.0f; });
    case kAbsolute: return apply(result, first, second, [](float a, float) { return std::abs(a); });
    case kSqrt: return apply(result, first, second, [](float a, float) { return std::sqrt(a); });
    case kFloor: return apply(result, first, second, [](float a, float) { return std::floor(a); });
    case kCos: return apply(result, first, second, [](float a, float) { return std::cos(a); });
    case kSin: return apply(result, first, second, [](float a, float) { return std::sin(a); });
    case kExp: return apply(result, first, second, [](float a, float) { return std::exp(a); });
    case kLog: return apply(result, first, second, [](float a, float) { return std::log(a); });
  }
  // clang-format on
}

// An array is either read or written, and then in every column. Each width does the same operations.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
[[gnu::target_clones("avx2", "default"), gnu::flatten]]
#endif
void run_some(const Instruction* begin, const Instruction* end, Register* registers, const std::vector<Matrix>& arrays,
              Streams streams, Index start, int count) {
  for (const Matrix& array : arrays) {
    if (!array.by_world || array.stored) continue;
    transpose(registers[array.turned].of, kWorlds, array.data + start * array.stride, array.stride, count,
              array.columns);
  }
  constexpr int kAhead = 24;  // the measurements are fresh in another core's cache, in rows too short to be foreseen
  for (const Instruction* step = begin; step < end; ++step) {
    if (end - step > kAhead && step[kAhead].operation == kLoad) {
      const float* cell = arrays[step[kAhead].first].column(registers, step[kAhead].second, start);
      for (int world = 0; world < count; world += 16) __builtin_prefetch(cell + world);
    }
    execute(*step, registers, arrays.data(), streams, start, count);
  }
  for (const Matrix& array : arrays) {
    if (!array.by_world || !array.stored) continue;
    transpose(array.data + start * array.stride, array.stride, registers[array.turned].of, kWorlds, array.columns,
              count);
  }
}

// An input of another type or arrangement is copied into `copies`.
Matrix matrix_of(const py::handle& item, Index worlds, py::list& copies) {
  auto array = item.cast<py::array>();
  if (!array.ndim() || array.shape(0) != worlds) throw py::value_error("the arrays must have the worlds first");
  constexpr Index size = sizeof(float);
  const Index last = array.ndim() - 1, columns = worlds ? array.size() / worlds : 0;
  const Index step = last ? array.strides(last) : size;  // from column to column
  const bool by_world = worlds > 1 && array.strides(0) != size;
  bool even = py::isinstance<py::array_t<float>>(array) && (!by_world || step == size || columns == 1);
  for (Index axis = 1; axis < last; ++axis)
    even &= array.strides(axis) == array.strides(axis + 1) * array.shape(axis + 1);
  if (!even) {
    copies.append(array = py::array_t<float, py::array::c_style | py::array::forcecast>(array));
    return {static_cast<float*>(const_cast<void*>(array.data())), columns, columns, false, true};
  }
  return {static_cast<float*>(const_cast<void*>(array.data())), columns, (by_world ? array.strides(0) : step) / size,
          array.writeable(), by_world};
}

bool fits(const Instruction& step, Index registers, const std::vector<Matrix>& arrays) {
  const auto below = [](Index index, Index count) { return 0 <= index && index < count; };
  if (!below(step.operation, kUniform + 1) || !below(step.result, registers)) return false;
  if (step.operation == kConstant || step.operation == kUniform) return true;
  if (step.operation > kStore) return below(step.first, registers) && below(step.second, registers);
  return below(step.first, arrays.size()) && below(step.second, arrays[step.first].columns) &&
         (step.operation == kLoad || arrays[step.first].writable);
}

template <class Number>
using Array = py::array_t<Number, py::array::c_style>;

void run(const Array<int>& program, Index register_count, const py::list& items, const Array<uint64_t>& keys,
         const Array<int64_t>& steps, const py::object& threads) {
  const Index worlds = keys.size();
  if (steps.size() != worlds) throw py::value_error("each world needs one key and one step");
  std::vector<Matrix> arrays;
  py::list copies;
  for (const py::handle item : items) arrays.push_back(matrix_of(item, worlds, copies));
  const auto *begin = reinterpret_cast<const Instruction*>(program.data()), *end = begin + program.size() / 4;
  if (!std::all_of(begin, end, [&](const Instruction& step) { return fits(step, register_count, arrays); })) {
    throw py::value_error("the program does not fit its registers and arrays");
  }
  Index total = std::max(register_count, Index{0});
  for (Matrix& array : arrays) array.turned = total, total += array.by_world * array.columns;
  for (const Instruction* step = begin; step < end; ++step) {
    if (step->operation == kStore) arrays[step->first].stored = true;
  }
  // On the solver's threads, each of which then reads the measurements that it has just written.
  ThreadPool alone(1);
  ThreadPool& pool = threads.is_none() ? alone : *threads.cast<py::capsule>().get_pointer<ThreadPool>();
  const py::gil_scoped_release release;
  pool.run((worlds + kWorlds - 1) / kWorlds, [&](Index part, int) {
    static thread_local std::vector<Register> registers;  // kept, so that it is not zeroed at every call
    registers.resize(std::max<size_t>(registers.size(), total));
    const Index start = part * kWorlds;
    run_some(begin, end, registers.data(), arrays, {keys.data() + start, steps.data() + start}, start,
             static_cast<int>(std::min<Index>(kWorlds, worlds - start)));
  });
}

// target[worlds] = source[worlds], for each pair of arrays. numpy does what is not plain.
void copy_rows(const py::list& targets, const py::list& sources, const Array<int64_t>& worlds) {
  if (targets.size() != sources.size()) throw py::value_error("each target needs one source");
  for (size_t pair = 0; pair < targets.size(); ++pair) {
    auto target = targets[pair].cast<py::array>();
    const auto source = sources[pair].cast<py::array>();
    const bool packed = target.flags() & source.flags() & py::array::c_style;
    const bool plain = (packed || target.ndim() <= 2) && target.ndim() == source.ndim() &&
                       target.dtype().is(source.dtype()) && target.dtype().kind() != 'O' &&
                       std::equal(target.shape(), target.shape() + target.ndim(), source.shape());
    if (!plain) {
      target[worlds] = source[worlds];
      continue;
    }
    const bool wide = target.ndim() == 2 && !packed;
    const Index columns = target.size() / std::max<Index>(target.shape(0), 1), size = target.itemsize();
    const Index to_step = wide ? target.strides(1) : size, from_step = wide ? source.strides(1) : size;
    for (const int64_t *world = worlds.data(), *end = world + worlds.size(); columns && world < end; ++world) {
      if (*world < 0) throw py::index_error("there is no such world");
      char* to = static_cast<char*>(target.mutable_data(*world));  // checks the index
      const char* from = static_cast<const char*>(source.data(*world));
      if (to_step == size && from_step == size) {
        std::memcpy(to, from, columns * size);
      } else if (size == sizeof(float)) {
        for (Index i = 0; i < columns; ++i) std::memcpy(to + i * to_step, from + i * from_step, sizeof(float));
      } else {
        for (Index i = 0; i < columns; ++i) std::memcpy(to + i * to_step, from + i * from_step, size);
      }
    }
  }
}

}  // namespace
}  // namespace surefoot

PYBIND11_MODULE(_tape, module) {
  using namespace surefoot;
  const std::pair<const char*, int> operations[] = {
      {"load", kLoad},         {"store", kStore},       {"constant", kConstant}, {"add", kAdd},
      {"subtract", kSubtract}, {"multiply", kMultiply}, {"divide", kDivide},     {"maximum", kMaximum},
      {"minimum", kMinimum},   {"less", kLess},         {"absolute", kAbsolute}, {"sqrt", kSqrt},
      {"floor", kFloor},       {"cos", kCos},           {"sin", kSin},           {"exp", kExp},
      {"log", kLog},           {"uniform", kUniform}};
  py::dict codes;
  for (const auto& [name, code] : operations) codes[name] = code;
  module.attr("operations") = codes;
  module.def("copy_rows", &copy_rows);
  module.def("run", &surefoot::run, py::arg(), py::arg(), py::arg(), py::arg(), py::arg(),
             py::arg("threads") = py::none());
}
