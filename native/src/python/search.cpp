// The private module `_search`: checks shapes and releases the GIL. native/search.py is its only caller.
#include <pybind11/numpy.h>

#include "search/inverse_kinematics.h"
#include "search/rollouts.h"

namespace py = pybind11;

namespace surefoot::search {
namespace {

template <class Item>
using Array = py::array_t<Item, py::array::c_style | py::array::forcecast>;
template <class Item>
using InPlace = py::array_t<Item, py::array::c_style>;
using Shape = std::vector<py::ssize_t>;

void require(bool holds, const char* what) {
  if (!holds) throw py::value_error(std::string(what) + " does not fit");
}

// The array as rows, if it has this shape.
template <class Item, int Flags>
View<const Item> rows_of(const py::array_t<Item, Flags>& array, const Shape& shape, const char* name) {
  require(Shape(array.shape(), array.shape() + array.ndim()) == shape, name);
  return {array.data(), shape[0] ? array.size() / shape[0] : 0};
}

template <class Item, int Flags>
View<Item> writable(py::array_t<Item, Flags>& array) {
  return {array.mutable_data(), array.shape(0) ? array.size() / array.shape(0) : 0};
}

Span<int> indices_of(const Array<int>& array, int count, const char* name) {
  const Span<int> indices{array.data(), static_cast<int>(array.size())};
  for (const int index : indices) require(0 <= index && index < count, name);
  return indices;
}

template <class Real>
Batch<Real>& batch_of(const py::capsule& capsule) {
  require(capsule.name() == std::string(sizeof(Real) == 4 ? "float32" : "float64"), "the batch's precision");
  Batch<Real>& batch = *capsule.get_pointer<Batch<Real>>();
  require(batch.model.dofs.size >= kRootDofs && batch.model.root_slides == 3, "a rig without a free root");
  return batch;
}

// The caller keeps the batch alive, and leaves it alone during a call.
template <class Real>
class Search {
 public:
  Search(const py::capsule& batch, const py::dict& tables, int substeps)
      : rollouts_(batch_of<Real>(batch), reference_of(batch_of<Real>(batch).model, tables), substeps),
        n_(rollouts_.sizes) {}

  py::tuple shape() const { return py::make_tuple(n_.x, n_.u); }

  void weigh(const py::dict& w) {
    const auto of = [&](const char* name) { return w[name].cast<Real>(); };
    rollouts_.cost.weights = {of("huber_delta"),   of("posture"),     of("com_velocity"),
                              of("capture_point"), of("stance_foot"), of("angles"),
                              of("speeds"),        of("offsets"),     of("terminal")};
  }

  Array<Real> roll_out(int first, const Array<Real>& starts, const Array<Real>& controls, const Array<Real>& policies,
                       const Array<Real>& nominal) {
    const int steps = steps_of(first, controls.shape(0)), worlds = rollouts_.worlds;
    const auto begin = rows_of(starts, {worlds, rollouts_.columns}, "starts");
    const auto path = rows_of(nominal, {steps, rollouts_.columns}, "nominal");
    rows_of(controls, {steps, worlds, n_.motors}, "controls"), rows_of(policies, {steps, n_.x, n_.u}, "policies");
    Array<Real> costs(worlds);
    Real* out = costs.mutable_data();
    compute([&] { rollouts_.roll_out(first, steps, begin, controls.data(), policies.data(), path, out); });
    return costs;
  }

  py::tuple rollout(int world) const {
    const Index steps = rollouts_.last_steps();
    require(0 <= world && world < rollouts_.worlds && steps, "world");
    Array<Real> states({steps + 1, rollouts_.columns}), controls(Shape{steps, n_.motors});
    Array<Real> residuals(Shape{steps + 1, rollouts_.cost.residual_count()});
    rollouts_.read(world, writable(states), writable(controls), writable(residuals));
    return py::make_tuple(states, controls, residuals);
  }

  void linearise(const Array<Real>& states, const Array<Real>& controls, const Array<Real>& nudges,
                 InPlace<Real> jacobians, const Array<int>& places) {
    const auto slots = indices_of(places, jacobians.shape(0), "places");
    const auto x = rows_of(states, {slots.size, rollouts_.columns}, "states");
    const auto u = rows_of(controls, {slots.size, n_.motors}, "controls");
    const auto steps = rows_of(nudges, {slots.size, 2 * n_.dofs + n_.motors}, "nudges");
    rows_of(jacobians, {jacobians.shape(0), n_.x, n_.z}, "jacobians");
    const View<Real> out = writable(jacobians);
    const py::gil_scoped_release release;
    rollouts_.pool().run(slots.size, [&](Index i, int thread) {
      [[maybe_unused]] const FlushDenormals<Single<Real>> flush;
      rollouts_.linearise(x[i], u[i], steps[i], {out[slots[i]], n_.z}, thread);
    });
  }

  Array<Real> quadratise(int first, const Array<Real>& states, const Array<Real>& residuals) {
    const int count = steps_of(first, states.shape(0) - 1) + 1;
    const auto x = rows_of(states, {count, rollouts_.columns}, "states");
    const auto r = rows_of(residuals, {count, rollouts_.cost.residual_count()}, "residuals");
    Array<Real> costs(Shape{count, n_.x, n_.x});
    Real* out = costs.mutable_data();
    compute([&] { rollouts_.quadratise(first, count, x, r, out); });
    return costs;
  }

  py::object backward_pass(const Array<Real>& jacobians, const Array<int>& places, const Array<Real>& costs,
                           const Array<Real>& control_gradients, Real control_hessian) const {
    const auto slots = indices_of(places, jacobians.shape(0), "places");
    const auto f = rows_of(jacobians, {jacobians.shape(0), n_.x, n_.z}, "jacobians");
    const auto l = rows_of(costs, {slots.size + 1, n_.x, n_.x}, "costs");
    const auto l_u = rows_of(control_gradients, {slots.size, n_.motors}, "control_gradients");
    Array<Real> policies(Shape{slots.size, n_.x, n_.u}), value(Shape{n_.x, n_.x});
    const View<Real> out = writable(policies);
    Riccati<Real> riccati(n_);
    bool convex = true;
    compute([&] {
      riccati.start({l[slots.size], n_.x});
      for (int t = slots.size - 1; convex && t >= 0; --t) {
        convex = riccati.step_back({f[slots[t]], n_.z}, {l[t], n_.x}, l_u[t], control_hessian, {out[t], n_.u});
      }
    });
    std::copy_n(riccati.value.data, value.size(), value.mutable_data());
    return convex ? py::object(py::make_tuple(policies, value)) : py::none();
  }

  static Array<Real> inverse_kinematics(const py::capsule& capsule, const Array<Real>& guesses,
                                        const Array<Marker<Real>>& markers, const Array<Real>& points,
                                        const Array<Real>& weights, const Array<Real>& turn_weights,
                                        const Array<Real>& rotations, const Array<Real>& ranges,
                                        const Array<Rod<Real>>& rods, const Array<int>& pairs,
                                        const Array<Real>& rest_weights, Real steadiness, Real floor) {
    Batch<Real>& batch = batch_of<Real>(capsule);
    const int frames = guesses.shape(0), bodies = batch.model.bodies.size;
    rows_of(pairs, {pairs.shape(0), 2}, "pairs");
    const Goals<Real> goals{{markers.data(), static_cast<int>(markers.size())},
                            rows_of(turn_weights, {bodies}, "turn_weights").data,
                            rows_of(ranges, {batch.model.dofs.size, 2}, "ranges"),
                            {rods.data(), static_cast<int>(rods.size())},
                            indices_of(pairs, rods.size(), "pairs"),
                            rows_of(rest_weights, {batch.model.dofs.size}, "rest_weights").data,
                            steadiness,
                            floor};
    for (const auto& marker : goals.markers) require(0 <= marker.body && marker.body < bodies, "a marker's body");
    for (const auto& rod : goals.rods) require(0 <= rod.body && rod.body < bodies, "a rod's body");
    Array<Real> qpos(Shape{frames, batch.model.qpos_size},
                     rows_of(guesses, {frames, batch.model.qpos_size}, "guesses").data);
    const auto wanted = rows_of(points, {frames, markers.size(), 3}, "points");
    const auto firmness = rows_of(weights, {frames, markers.size()}, "weights");
    const auto turns = rows_of(rotations, {frames, bodies, 3, 3}, "rotations");
    const View<Real> out = writable(qpos);
    compute([&] { InverseKinematics<Real>(batch, goals).solve(frames, out, wanted, firmness, turns); });
    return qpos;
  }

 private:
  template <class Work>
  static void compute(const Work& work) {
    const py::gil_scoped_release release;
    [[maybe_unused]] const FlushDenormals<Single<Real>> flush;
    work();
  }

  int steps_of(int first, int steps) const {
    require(first >= 0 && steps > 0 && first + steps <= rollouts_.cost.reference.steps, "the horizon");
    return steps;
  }

  Reference<Real> reference_of(const Model<Real>& model, const py::dict& tables) {
    const auto table = [&](const char* name, const Shape& shape) {
      const auto array = tables[name].cast<Array<Real>>();
      return kept_.append(array), rows_of(array, shape, name);
    };
    const auto feet = tables["feet"].cast<Array<int>>();
    kept_.append(feet);
    const int steps = py::len(tables["controls"]), bodies = model.bodies.size;
    return {steps,
            table("positions", {steps + 1, bodies, 3}),
            table("states", {steps + 1, model.qpos_size + model.dofs.size}),
            table("com_velocity", {steps + 1, 3}),
            table("lean", {steps + 1, 2}),
            table("foot_velocities", {steps + 1, feet.size(), 3}),
            table("stance", {steps + 1, feet.size()}),
            table("controls", {steps, model.actuators.size}),
            indices_of(feet, bodies, "feet"),
            table("mass_fractions", {bodies}).data,
            table("centres", {bodies, 3}).data,
            tables["pendulum_time"].cast<Real>()};
  }

  py::list kept_;  // the arrays that the reference views
  Rollouts<Real> rollouts_;
  const Sizes n_;
};

template <class Real>
void bind_search(py::module_& module, const char* name) {
  using Bound = Search<Real>;
  PYBIND11_NUMPY_DTYPE(Marker<Real>, body, offset);
  PYBIND11_NUMPY_DTYPE(Rod<Real>, body, start, end, radius);
  py::class_<Bound> type(module, name);
  type.attr("marker") = py::dtype::of<Marker<Real>>(), type.attr("rod") = py::dtype::of<Rod<Real>>();
  type.def(py::init<const py::capsule&, const py::dict&, int>())
      .def_property_readonly("shape", &Bound::shape)
      .def("weigh", &Bound::weigh)
      .def("roll_out", &Bound::roll_out)
      .def("rollout", &Bound::rollout)
      .def("linearise", &Bound::linearise, py::arg(), py::arg(), py::arg(), py::arg().noconvert(), py::arg())
      .def("quadratise", &Bound::quadratise)
      .def("backward_pass", &Bound::backward_pass)
      .def_static("inverse_kinematics", &Bound::inverse_kinematics);
}

}  // namespace
}  // namespace surefoot::search

PYBIND11_MODULE(_search, module) {
  surefoot::search::bind_search<float>(module, "Search32");
  surefoot::search::bind_search<double>(module, "Search64");
}
