// Filters and statistics of values that are evenly spaced in time. A series has a row of `width` numbers for each
// frame.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "fitting/rotations.h"

namespace surefoot::fitting {

using Count = std::ptrdiff_t;

// Between the two nearest, as numpy's.
inline double quantile(std::vector<double> values, double share) {
  const double place = share * (values.size() - 1);
  const auto below = values.begin() + static_cast<Count>(place);
  std::nth_element(values.begin(), below, values.end());
  const double above = below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
  return *below + (place - std::floor(place)) * (above - *below);
}

// Solves diagonal[i] x[i] + beside (x[i - 1] + x[i + 1]) = rows[i], in place, by Thomas's algorithm.
inline void solve_tridiagonal(std::vector<double> diagonal, double beside, double* rows, Count width) {
  const Count count = diagonal.size();
  for (Count i = 1; i < count; ++i) {
    const double factor = beside / diagonal[i - 1];
    diagonal[i] -= factor * beside;
    for (Count c = 0; c < width; ++c) rows[i * width + c] -= factor * rows[(i - 1) * width + c];
  }
  for (Count i = count - 1; i >= 0; --i) {
    double* row = rows + i * width;
    for (Count c = 0; c < width; ++c) row[c] = (row[c] - (i + 1 < count ? beside * row[width + c] : 0)) / diagonal[i];
  }
}

enum class Ends { level, sloping };  // past its end a series holds its value, or goes on as its own image in that point

// A Gaussian filter, cut off at four times `sigma`, which is in frames.
inline void smooth(const double* in, Count frames, Count width, double sigma, Ends ends, double* out) {
  const Count radius = 4 * sigma + 0.5;
  std::vector<double> kernel;
  double total = 0;
  for (Count k = -radius; k <= radius; ++k)
    total += kernel.emplace_back(k ? std::exp(-0.5 * k * k / (sigma * sigma)) : 1);
  std::fill_n(out, frames * width, 0);
  for (Count i = 0; i < frames; ++i) {
    const auto add = [&](Count frame, double weight) {
      for (Count c = 0; c < width; ++c) out[i * width + c] += weight * in[frame * width + c];
    };
    for (Count k = -radius; k <= radius; ++k) {
      const Count nearest = std::clamp<Count>(i + k, 0, frames - 1);
      const double weight = kernel[k + radius] / total;
      if (nearest == i + k || ends == Ends::level) {
        add(nearest, weight);
      } else {
        add(nearest, 2 * weight), add(std::clamp<Count>(2 * nearest - i - k, 0, frames - 1), -weight);
      }
    }
  }
}

// The cubic spline through at least two frames, at `count` times in frames. Past its ends it is straight.
// A `natural` one has no curvature at its ends. The other is de Boor's not-a-knot, and needs four frames.
inline void interpolate(const double* in, Count frames, Count width, bool natural, const double* times, Count count,
                        double* out) {
  std::vector<double> curvatures(frames * width);  // m[i - 1] + 4 m[i] + m[i + 1] = 6 (y[i - 1] - 2 y[i] + y[i + 1])
  double* m = curvatures.data();
  const Count first = natural ? 0 : 1, last = frames - 1 - first, end = (frames - 1) * width;  // whose m is known
  for (Count i = width; i < end; ++i) {
    m[i] = (i < (first + 1) * width || i >= last * width ? 1 : 6) * (in[i - width] - 2 * in[i] + in[i + width]);
  }
  if (last - first > 1) {
    for (Count c = 0; c < width; ++c) m[(first + 1) * width + c] -= m[first * width + c];
    for (Count c = 0; c < width; ++c) m[(last - 1) * width + c] -= m[last * width + c];
    solve_tridiagonal(std::vector<double>(last - first - 1, 4), 1, m + (first + 1) * width, width);
  }
  for (Count c = 0; !natural && c < width; ++c) {
    m[c] = 2 * m[width + c] - m[2 * width + c], m[end + c] = 2 * m[end - width + c] - m[end - 2 * width + c];
  }
  for (Count i = 0; i < count; ++i) {
    const Count frame = std::clamp<double>(std::floor(times[i]), 0, frames - 2), at = frame * width;
    const double t = times[i] - frame, inside = std::clamp(t, 0.0, 1.0);
    const auto bend = [](double x, double beyond) { return (x * x * x - x + beyond * (3 * x * x - 1)) / 6; };
    const double before = bend(1 - inside, inside - t), after = bend(inside, t - inside);
    for (Count c = 0; c < width; ++c) {
      const Count j = at + c;
      out[i * width + c] = (1 - t) * in[j] + t * in[j + width] + before * m[j] + after * m[j + width];
    }
  }
}

// A central difference, in frames, and a one-sided one at either end.
template <class At>
auto slope(const At& at, Count frame, Count frames) {
  const Count before = std::max<Count>(frame - 1, 0), after = std::min(frame + 1, frames - 1);
  return scaled(at(after) - at(before), 1.0 / std::max<Count>(after - before, 1));
}

}  // namespace surefoot::fitting
