// The private module `_fitting`: checks shapes and releases the GIL. native/_fitting.pyi describes it.
#include <pybind11/numpy.h>

#include "fitting/segments.h"
#include "fitting/support.h"

namespace py = pybind11;

namespace surefoot::fitting {
namespace {

template <class Item>
using Array = py::array_t<Item, py::array::c_style | py::array::forcecast>;
using Numbers = Array<double>;
using Shape = std::vector<py::ssize_t>;

void require(bool holds, const char* what) {
  if (!holds) throw py::value_error(std::string(what) + " does not fit");
}

// The array's items, if it has this shape.
template <class Item = double>
const Item* items_of(const Numbers& array, const Shape& shape, const char* name) {
  require(Shape(array.shape(), array.shape() + array.ndim()) == shape, name);
  return reinterpret_cast<const Item*>(array.data());
}

template <class Item = double>
Item* writable(Numbers& array) {
  return reinterpret_cast<Item*>(array.mutable_data());
}

const int* indices_of(const Array<int>& array, Count count, const char* name) {
  require(std::all_of(array.data(), array.data() + array.size(), [&](int i) { return 0 <= i && i < count; }), name);
  return array.data();
}

// An order of numbers with a NaN among them is undefined.
void require_finite(const Numbers& array, const char* name) {
  require(std::all_of(array.data(), array.data() + array.size(), [](double x) { return std::abs(x) < 1e100; }), name);
}

template <class Work>
void compute(const Work& work) {
  const py::gil_scoped_release release;
  work();
}

Shape with_frames(const Numbers& series, Count frames) {
  Shape shape(series.shape(), series.shape() + series.ndim());
  return shape[0] = frames, shape;
}

double quantile_of(const Numbers& values, double share) {
  require(values.size() && 0 <= share && share <= 1, "the quantile"), require_finite(values, "values");
  return quantile({values.data(), values.data() + values.size()}, share);
}

Numbers smoothed(const Numbers& series, double sigma) {
  const Count frames = series.shape(0);
  require(frames && 0 <= sigma && sigma < 1e6, "the filter");
  Numbers result(with_frames(series, frames));
  double* out = writable(result);
  compute([&] { smooth(series.data(), frames, series.size() / frames, sigma, Ends::sloping, out); });
  return result;
}

Numbers interpolated(const Numbers& series, const Numbers& times, bool natural) {
  const Count frames = series.shape(0);
  require(frames >= (natural ? 2 : 4), "the series"), require_finite(times, "times");
  Numbers result(with_frames(series, times.size()));
  double* out = writable(result);
  compute(
      [&] { interpolate(series.data(), frames, series.size() / frames, natural, times.data(), times.size(), out); });
  return result;
}

Numbers segment_rotations(const Numbers& positions, double fps, bool anatomical) {
  const Count frames = positions.shape(0);
  const Pose* poses = items_of<Pose>(positions, {frames, kJoints, 3}, "positions");
  require(0 < fps && fps < 1e100, "fps"), require_finite(positions, "positions");
  Numbers result(Shape{frames, kJoints, 3, 3});
  SegmentFinder finder(poses, frames, fps, anatomical, writable<Segments>(result));
  compute([&] { finder.find(); });
  return result;
}

// Each joint's median distance from its parent.
Numbers bone_lengths(const Numbers& positions, const Array<int>& parents) {
  const Count frames = positions.shape(0), joints = parents.size();
  const Point* points = items_of<Point>(positions, {frames, joints, 3}, "positions");
  const int* parent = indices_of(parents, joints, "parents");
  require(frames, "positions"), require_finite(positions, "positions");
  Numbers result(joints);
  std::vector<double> lengths(frames);
  for (Count i = 0; i < joints; ++i) {
    for (Count f = 0; f < frames; ++f) lengths[f] = length(points[f * joints + i] - points[f * joints + parent[i]]);
    writable(result)[i] = quantile(lengths, 0.5);
  }
  return result;
}

Numbers mean_offsets(const Numbers& positions, const Numbers& rotations, const Array<int>& parents) {
  const Count frames = positions.shape(0), joints = parents.size();
  const Point* points = items_of<Point>(positions, {frames, joints, 3}, "positions");
  const Axes* axes = items_of<Axes>(rotations, {frames, joints, 3, 3}, "rotations");
  const int* parent = indices_of(parents, joints, "parents");
  Numbers result(Shape{joints, 3});
  Point* out = writable<Point>(result);
  std::fill_n(out, joints, Point{});
  for (Count f = 0; f < frames; ++f, points += joints, axes += joints) {
    for (Count i = 0; i < joints; ++i) out[i] = out[i] + within(axes[parent[i]], points[i] - points[parent[i]]);
  }
  for (Count i = 0; i < joints; ++i) out[i] = (1.0 / frames) * out[i];
  return result;
}

Numbers joint_angles(const Numbers& rotations, const Array<AnatomicalJoint>& table) {
  const Count frames = rotations.shape(0);
  const Segments* segments = items_of<Segments>(rotations, {frames, kJoints, 3, 3}, "rotations");
  const std::vector<AnatomicalJoint> joints(table.data(), table.data() + table.size());
  Count width = 0;
  for (const AnatomicalJoint& joint : joints) {
    require(0 <= joint.parent && joint.parent < joint.child && joint.child < kJoints, "a joint's segments");
    require(0 <= joint.hinges && joint.hinges <= 3, "a joint's hinges"), width += joint.size();
  }
  Numbers result(Shape{frames, width});
  double* out = writable(result);
  compute([&] {
    for (Count f = 0; f < frames; ++f) {
      for (const AnatomicalJoint& joint : joints) joint.measure(segments[f], out), out += joint.size();
    }
  });
  return result;
}

Numbers place_points(const Numbers& positions, const Numbers& rotations, const Array<int>& owners,
                     const Numbers& offsets) {
  const Count frames = positions.shape(0), bodies = positions.shape(1), count = owners.size();
  const Point* origins = items_of<Point>(positions, {frames, bodies, 3}, "positions");
  const Axes* axes = items_of<Axes>(rotations, {frames, bodies, 3, 3}, "rotations");
  const Point* places = items_of<Point>(offsets, {count, 3}, "offsets");
  const int* body = indices_of(owners, bodies, "bodies");
  Numbers result(Shape{frames, count, 3});
  Point* out = writable<Point>(result);
  for (Count f = 0; f < frames; ++f, origins += bodies, axes += bodies) {
    for (Count i = 0; i < count; ++i) *out++ = origins[body[i]] + axes[body[i]] * places[i];
  }
  return result;
}

py::tuple find_support(const Numbers& points, const Numbers& heights, const Numbers& mass_fractions,
                       const Array<int>& soles, const Numbers& gravity, double fps) {
  const Count frames = points.shape(0);
  const int bodies = mass_fractions.size(), bearers = heights.shape(1), feet = soles.size() / 4;
  require(frames && bodies && bearers && 0 < fps && fps < 1e6, "the clip");
  const Carried clip{frames,
                     bodies,
                     bearers,
                     feet,
                     items_of<Point>(points, {frames, bodies + bearers, 3}, "points"),
                     items_of(heights, {frames, bearers}, "heights"),
                     mass_fractions.data(),
                     indices_of(soles, bearers, "soles"),
                     *items_of<Point>(gravity, {3}, "gravity"),
                     fps};
  Numbers forces(Shape{frames, bodies + bearers, 3}), lean(Shape{frames, 2});
  Numbers stance(Shape{frames, feet}), slips(Shape{frames, feet, 3});
  SupportFinder finder(clip, writable<Point>(forces));
  compute([&, a = writable(lean), b = writable(stance), c = writable<Point>(slips)] { finder.find(a, b, c); });
  return py::make_tuple(forces, lean, stance, slips);
}

// `axes` is (nv, 6, frames): each joint speed's twist about the root. The root is its own parent.
Numbers joint_torques(const Numbers& roots, const Numbers& points, const Numbers& forces, const Array<int>& owners,
                      const Array<int>& parents, const Array<int>& moved, const Numbers& axes) {
  const Count frames = points.shape(0), count = owners.size(), bodies = parents.size(), dofs = moved.size();
  const Point* root = items_of<Point>(roots, {frames, 3}, "roots");
  const Point* point = items_of<Point>(points, {frames, count, 3}, "points");
  const Point* force = items_of<Point>(forces, {frames, count, 3}, "forces");
  const double* twists = items_of(axes, {dofs, 6, frames}, "axes");
  const int *body = indices_of(owners, bodies, "bodies"), *parent = indices_of(parents, bodies, "parents");
  const int* first_moved = indices_of(moved, bodies, "moved");
  Numbers result(Shape{frames, dofs});
  double* out = writable(result);
  std::vector<std::array<Point, 2>> wrenches;  // on each body and those beyond it
  for (Count f = 0; f < frames; ++f) {
    wrenches.assign(bodies, {});
    const auto add = [&](int to, Point moment, Point push) {
      wrenches[to] = {wrenches[to][0] + moment, wrenches[to][1] + push};
    };
    for (Count i = 0; i < count; ++i, ++point, ++force) add(body[i], cross(*point - root[f], *force), *force);
    for (Count i = bodies - 1; i > 0; --i) add(parent[i], wrenches[i][0], wrenches[i][1]);
    for (Count dof = 0; dof < dofs; ++dof) {
      double sum = 0;
      for (int i = 0; i < 6; ++i) sum += wrenches[first_moved[dof]][i / 3][i % 3] * twists[(6 * dof + i) * frames + f];
      *out++ = sum;
    }
  }
  return result;
}

}  // namespace
}  // namespace surefoot::fitting

PYBIND11_MODULE(_fitting, module) {
  using namespace surefoot::fitting;
  PYBIND11_NUMPY_DTYPE(AnatomicalJoint, parent, child, hinges, axes, middle);
  module.attr("anatomical_joint") = py::dtype::of<AnatomicalJoint>();
  module.attr("flat_pitch") = kFlatPitch, module.attr("capture_slip") = kCaptureSlip;
  module.def("quantile", &quantile_of)
      .def("smoothed", &smoothed)
      .def("interpolated", &interpolated)
      .def("segment_rotations", &segment_rotations)
      .def("bone_lengths", &bone_lengths)
      .def("mean_offsets", &mean_offsets)
      .def("joint_angles", &joint_angles)
      .def("place_points", &place_points)
      .def("find_support", &find_support)
      .def("joint_torques", &joint_torques);
}
