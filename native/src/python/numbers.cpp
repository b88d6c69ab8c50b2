// Reading lines of decimal numbers, as motion files have them, several times as fast as numpy does.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace py = pybind11;

namespace surefoot {
namespace {

// Python ends every bytes object with a zero, which is none of these, so no scan passes the end.
bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Up to 15 digits and their power of ten are exact doubles, so one division rounds correctly (Clinger, 1990).
// Anything else goes to Python's own parser. Returns the end of the number, which is `start` if there is none.
const char* read_number(const char* start, double& value) {
  static constexpr double kPowers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  static constexpr double kSigns[] = {1, -1};
  const bool negative = *start == '-';
  const char* at = start + negative;
  std::uint64_t mantissa = 0;
  std::size_t digits = 0, decimals = 0;
  for (; is_digit(*at); ++at, ++digits) mantissa = 10 * mantissa + (*at - '0');
  if (*at == '.') {
    for (++at; is_digit(*at); ++at, ++decimals) mantissa = 10 * mantissa + (*at - '0');
  }
  if (digits + decimals > 0 && digits + decimals <= 15 && *at != 'e' && *at != 'E') {
    value = kSigns[negative] * static_cast<double>(static_cast<std::int64_t>(mantissa)) / kPowers[decimals];
    return at;
  }
  char* stop = nullptr;
  value = PyOS_string_to_double(start, &stop, nullptr);
  PyErr_Clear();
  return stop;
}

const char* next_row(const char* at) {
  while (is_blank(*at) || is_line_end(*at)) ++at;
  return at;
}

[[noreturn]] void refuse(py::ssize_t row, const std::string& problem) {
  throw py::value_error("frame " + std::to_string(row) + " has " + problem);
}

std::string quoted_word(const char* start, const char* end) {
  const char* stop =
      std::find_if(start, std::min(end, start + 30), [](char c) { return is_blank(c) || is_line_end(c); });
  return py::repr(py::bytes(start, stop - start)).cast<std::string>().substr(1);
}

// Fills the rows of `table` from byte `start` on, until either runs out. Returns the rows read and the next byte.
py::tuple read_rows(const py::bytes& data, std::size_t start, py::array_t<double> table) {
  const std::string_view text = data;
  auto cells = table.mutable_unchecked<2>();
  const char* const end = text.data() + text.size();
  const char* at = next_row(text.data() + std::min(start, text.size()));
  py::ssize_t row = 0;
  for (; row < cells.shape(0) && at != end; ++row, at = next_row(at)) {
    py::ssize_t column = 0;
    for (; at != end && !is_line_end(*at); ++column) {
      double value;
      const char* stop = read_number(at, value);
      // In columns of a fixed width, a minus sign can take the place of the space before it.
      if (stop == at || !(stop == end || is_blank(*stop) || is_line_end(*stop) || *stop == '-')) {
        refuse(row, quoted_word(at, end) + " where a number belongs.");
      }
      if (column < cells.shape(1)) cells(row, column) = value;
      for (at = stop; is_blank(*at);) ++at;
    }
    if (column != cells.shape(1)) {
      refuse(row, std::to_string(column) + " numbers, but there are " + std::to_string(cells.shape(1)) + " channels." +
                      (at == end ? " Is the file cut short?" : ""));
    }
  }
  return py::make_tuple(row, at - text.data());
}

}  // namespace
}  // namespace surefoot

PYBIND11_MODULE(_numbers, module) {
  module.def("read_rows", &surefoot::read_rows, py::arg("data"), py::arg("start"), py::arg("table").noconvert());
}
