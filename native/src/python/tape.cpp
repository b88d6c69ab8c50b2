// Runs a straight list of float32 operations for every world. envs/util/tape.py records the list, and numbers
// `Operation`.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/thread_pool.h"

namespace py = pybind11;

namespace surefoot {
namespace {

// clang-format off
enum Operation { kLoad, kStore, kConstant, kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum, kLess,
                 kAbsolute, kSqrt, kFloor, kCos, kSin };
// clang-format on

// A load or a store names an array and its column. A constant holds its bits in `first`. The rest name registers.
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
  long columns, stride;
  bool writable, by_world, stored = false;
  long turned = 0;  // the first of its registers

  float* column(Register* registers, long index, long start) const {
    return by_world ? registers[turned + index].of : data + index * stride + start;
  }
};

// A result never shares its register with an operand.
template <class Function>
void apply(float* __restrict result, const float* first, const float* second, Function function) {
#pragma GCC unroll 16
  for (int world = 0; world < kWorlds; ++world) result[world] = function(first[world], second[world]);
}

// to[j][i] = from[i][j], four by four where possible, which compiles to shuffles.
void transpose(float* to, long to_stride, const float* from, long from_stride, long rows, long columns) {
  using Four = float __attribute__((vector_size(16)));
  const long whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
  for (long i = 0; i < whole_rows; i += 4) {
    for (long j = 0; j < whole_columns; j += 4) {
      const auto row = [&](long k) {
        Four values;  // copied, because rows are not aligned
        std::memcpy(&values, from + (i + k) * from_stride + j, sizeof values);
        return values;
      };
      const auto put = [&](long k, Four values) { std::memcpy(to + (j + k) * to_stride + i, &values, sizeof values); };
      const Four a = row(0), b = row(1), c = row(2), d = row(3);
      const Four p{a[0], b[0], a[1], b[1]}, q{c[0], d[0], c[1], d[1]};
      const Four r{a[2], b[2], a[3], b[3]}, s{c[2], d[2], c[3], d[3]};
      put(0, Four{p[0], p[1], q[0], q[1]}), put(1, Four{p[2], p[3], q[2], q[3]});
      put(2, Four{r[0], r[1], s[0], s[1]}), put(3, Four{r[2], r[3], s[2], s[3]});
    }
  }
  for (long i = 0; i < rows; ++i) {
    for (long j = i < whole_rows ? whole_columns : 0; j < columns; ++j)
      to[j * to_stride + i] = from[i * from_stride + j];
  }
}

void execute(const Instruction& step, Register* registers, const Matrix* arrays, long start, int count) {
  float* result = registers[step.result].of;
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
  }
  // clang-format on
}

// An array is either read or written, and then in every column. Each width does the same operations.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
[[gnu::target_clones("avx2", "default"), gnu::flatten]]
#endif
void run_some(const Instruction* begin, const Instruction* end, Register* registers, const std::vector<Matrix>& arrays,
              long start, int count) {
  for (const Matrix& array : arrays) {
    if (!array.by_world || array.stored) continue;
    transpose(registers[array.turned].of, kWorlds, array.data + start * array.stride, array.stride, count,
              array.columns);
  }
  constexpr int kAhead = 12;  // the measurements are fresh in another core's cache, in rows too short to be foreseen
  for (const Instruction* step = begin; step < end; ++step) {
    if (end - step > kAhead && step[kAhead].operation == kLoad) {
      const float* cell = arrays[step[kAhead].first].column(registers, step[kAhead].second, start);
      for (int world = 0; world < count; world += 16) __builtin_prefetch(cell + world);
    }
    execute(*step, registers, arrays.data(), start, count);
  }
  for (const Matrix& array : arrays) {
    if (!array.by_world || !array.stored) continue;
    transpose(array.data + start * array.stride, array.stride, registers[array.turned].of, kWorlds, array.columns,
              count);
  }
}

Matrix matrix_of(const py::handle& item, long worlds) {
  if (!py::isinstance<py::array_t<float>>(item)) throw py::type_error("the arrays must be float32");
  const auto array = py::reinterpret_borrow<py::array>(item);
  if (array.ndim() != 2 || array.shape(0) != worlds) throw py::value_error("the arrays must be (worlds, columns)");
  constexpr long size = sizeof(float);
  const bool by_world = worlds > 1 && array.strides(0) != size;
  if (by_world && array.shape(1) > 1 && array.strides(1) != size) throw py::value_error("an array is not contiguous");
  return {static_cast<float*>(const_cast<void*>(array.data())), array.shape(1), array.strides(!by_world) / size,
          array.writeable(), by_world};
}

bool fits(const Instruction& step, long registers, const std::vector<Matrix>& arrays) {
  const auto below = [](long index, long count) { return 0 <= index && index < count; };
  if (!below(step.operation, kSin + 1) || !below(step.result, registers)) return false;
  if (step.operation == kConstant) return true;
  if (step.operation > kStore) return below(step.first, registers) && below(step.second, registers);
  return below(step.first, arrays.size()) && below(step.second, arrays[step.first].columns) &&
         (step.operation == kLoad || arrays[step.first].writable);
}

void run(const py::array_t<int, py::array::c_style>& program, long register_count, const py::list& items, long worlds,
         const py::object& threads) {
  std::vector<Matrix> arrays;
  for (const py::handle item : items) arrays.push_back(matrix_of(item, worlds));
  const auto *begin = reinterpret_cast<const Instruction*>(program.data()), *end = begin + program.size() / 4;
  if (!std::all_of(begin, end, [&](const Instruction& step) { return fits(step, register_count, arrays); })) {
    throw py::value_error("the program does not fit its registers and arrays");
  }
  long total = std::max(register_count, 0L);
  for (Matrix& array : arrays) array.turned = total, total += array.by_world * array.columns;
  for (const Instruction* step = begin; step < end; ++step) {
    if (step->operation == kStore) arrays[step->first].stored = true;
  }
  // On the solver's threads, each of which then reads the measurements that it has just written.
  ThreadPool alone(1);
  ThreadPool& pool = threads.is_none() ? alone : *threads.cast<py::capsule>().get_pointer<ThreadPool>();
  const py::gil_scoped_release release;
  pool.run((worlds + kWorlds - 1) / kWorlds, [&](long part, int) {
    static thread_local std::vector<Register> registers;  // kept, so that it is not zeroed at every call
    registers.resize(std::max<size_t>(registers.size(), total));
    const long start = part * kWorlds;
    run_some(begin, end, registers.data(), arrays, start, static_cast<int>(std::min<long>(kWorlds, worlds - start)));
  });
}

}  // namespace
}  // namespace surefoot

PYBIND11_MODULE(_tape, module) {
  using namespace surefoot;
  const std::pair<const char*, int> operations[] = {
      {"load", kLoad},     {"store", kStore},       {"constant", kConstant},
      {"add", kAdd},       {"subtract", kSubtract}, {"multiply", kMultiply},
      {"divide", kDivide}, {"maximum", kMaximum},   {"minimum", kMinimum},
      {"less", kLess},     {"absolute", kAbsolute}, {"sqrt", kSqrt},
      {"floor", kFloor},   {"cos", kCos},           {"sin", kSin}};
  py::dict codes;
  for (const auto& [name, code] : operations) codes[name] = code;
  module.attr("operations") = codes;
  module.def("run", &surefoot::run, py::arg(), py::arg(), py::arg(), py::arg(), py::arg("threads") = py::none());
}
