// The private module `_core`: checks, converts and releases the GIL. native/extension.py is its only caller.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <cmath>
#include <optional>

#include "python/layouts.h"
#include "python/moves.h"
#include "python/records.h"
#include "runtime/batch.h"
#include "runtime/dispatch.h"

namespace py = pybind11;

namespace surefoot {
namespace {

template <class Item>
using Array = py::array_t<Item, py::array::c_style | py::array::forcecast>;

template <class... Arguments>
[[noreturn]] void refuse(const char* format, Arguments&&... arguments) {
  throw py::value_error(py::str(format).format(arguments...).template cast<std::string>());
}

template <class Real>
const Kernel<Real>& kernel_named(const std::string& wanted) {
  for (const auto& [name, kernels] : available_kernels()) {
    if (name != wanted) continue;
    if constexpr (sizeof(Real) == 4) {
      return kernels->single;
    } else {
      return kernels->wide;
    }
  }
  refuse("this processor cannot run {!r}", wanted);
}

template <class Rows, class Real, class... More>
Index rows_of(const Model<Real>& model, More... more) {
  Output<typename LaneOf<Real, 1>::type> table{};
  Rows(model, table, more...);
  return table.rows;
}

template <class Real>
class BoundBatch : public Batch<Real> {
 public:
  using Delay = std::optional<std::pair<py::object, Array<Real>>>;  // earlier controls, and their count of substeps

  BoundBatch(const py::dict& tables, const Array<Real>& parameters, Index worlds, int threads, const std::string& simd)
      : Batch<Real>(model_of<Real>(NumpyTables{tables}), kernel_named<Real>(simd), worlds, threads), tables_(tables) {
    if (parameters.size() != this->parameters.columns()) refuse("the parameters do not fit the model");
    this->parameters.fill(parameters.data());
  }

  // Returns the table of `rows` rows that the work writes, if any.
  py::object work(Work work, const py::object& ctrl, int substeps, Index rows, Stopwatch* stopwatch = nullptr,
                  unsigned fields = 0, const Delay& delay = {}, Index wanted = -1) {
    if (substeps < 1) refuse("substeps is {}, but must be at least 1.", substeps);
    std::optional<Array<Real>> control, earlier;
    if (work == Work::step || work == Work::accelerations) control = checked_control("ctrl", ctrl);
    if (delay) earlier = checked_control("before", delay->first);
    if (delay && delay->second.size() != this->worlds) refuse("each world needs one delay");
    py::object result = py::none();
    Real* out = nullptr;
    if (rows) {
      Array<Real> table({rows, this->output_stride()});
      out = table.mutable_data(), result = table;
    }
    const Exclusive exclusive(busy_);
    const py::gil_scoped_release release;
    Job<Real> job{work,  control ? control->data() : nullptr, substeps, out, this->output_stride(), pushed, stopwatch,
                  fields};
    if (delay) job.before = earlier->data(), job.delay = delay->second.data();
    this->run(job, wanted);
    return result;
  }

  Array<Real> ground_heights(const Array<double>& points) {
    if (points.ndim() != 3 || points.shape(0) != this->worlds || points.shape(2) != 3) refuse("the points do not fit");
    Array<Real> heights({points.shape(0), points.shape(1)});
    Job<Real> job{
        Work::ground_heights, nullptr, 1, heights.mutable_data(), static_cast<Index>(points.shape(1)), false, nullptr};
    job.points = points.data();
    const Exclusive exclusive(busy_);
    const py::gil_scoped_release release;
    this->run(job);
    return heights;
  }

  Array<Real> read(bool of_state, Index first, Index count, const Array<Index>& worlds) {
    const Table<Real>& table = checked_table(of_state, first, count, worlds);
    Array<Real> rows({static_cast<Index>(worlds.size()), count});
    Real* row = rows.mutable_data();
    const Index* chosen = worlds.data();
    const auto read_one = [&](Index i) { table.read(chosen[i], first, count, row + i * count); };
    this->for_each(chosen, worlds.size(), busy_ ? 0 : count, read_one);  // the threads may be stepping
    return rows;
  }

  // Columns from the end of `rows` up to `count` become zero.
  void write(bool of_state, Index first, Index count, const Array<Index>& worlds, const Array<Real>& rows) {
    const Exclusive exclusive(busy_);
    Table<Real>& table = checked_table(of_state, first, count, worlds);
    if (rows.ndim() != 2 || rows.shape(0) != worlds.size() || rows.shape(1) > count) refuse("the rows do not fit");
    table.spread(this->blocks);
    const Index given = rows.shape(1);
    const std::vector<Real> zeros(count - given);
    const Index* chosen = worlds.data();
    const Real* row = rows.data();
    this->for_each(chosen, worlds.size(), count, [&](Index i) {
      table.write(chosen[i], first, given, row + i * given);
      table.write(chosen[i], first + given, count - given, zeros.data());
    });
  }

  // No target may also be a source.
  void copy(const Array<Index>& sources, const Array<Index>& targets) {
    const Exclusive exclusive(busy_);
    checked_table(true, 0, 0, sources), checked_table(true, 0, 0, targets);
    if (sources.size() != targets.size()) refuse("each target needs one source");
    for (Table<Real>* table : {&this->state, &this->parameters}) {
      for (Index i = 0; !table->shared() && i < targets.size(); ++i) table->copy(sources.data()[i], targets.data()[i]);
    }
  }

  bool pushed = false;

 private:
  // Taken and given back with the GIL held.
  struct Exclusive {
    bool& busy;
    explicit Exclusive(bool& busy) : busy(busy) {
      if (busy) throw std::runtime_error("Another thread is using this Simulator. Give each thread its own.");
      busy = true;
    }
    ~Exclusive() { busy = false; }
  };

  Array<Real> checked_control(const char* name, const py::object& ctrl) const {
    const Index worlds = this->worlds, motors = this->model.actuators.size;
    const auto control = Array<Real>::ensure(ctrl);
    if (!control) refuse("{} is not an array of numbers, but must be one of shape ({}, {}).", name, worlds, motors);
    if (control.ndim() != 2 || control.shape(0) != worlds || control.shape(1) != motors) {
      refuse("{3} has shape {0}, but {1} worlds with {2} motors take ({1}, {2}).", control.attr("shape"), worlds,
             motors, name);
    }
    const Real *begin = control.data(), *end = begin + worlds * motors;
    int bad = 0;
    for (const Real* value = begin; value < end; ++value) bad |= *value - *value != 0;
    if (bad) {
      const Real* first = std::find_if(begin, end, [](Real value) { return !std::isfinite(value); });
      refuse("{} has {} in row {}, but must be finite. No world was advanced.", name, *first, (first - begin) / motors);
    }
    return control;
  }

  Table<Real>& checked_table(bool of_state, Index first, Index count, const Array<Index>& worlds) {
    Table<Real>& table = of_state ? this->state : this->parameters;
    if (first < 0 || count < 0 || first + count > table.columns()) refuse("no such columns");
    for (const Index *world = worlds.data(), *end = world + worlds.size(); world < end; ++world) {
      if (*world < 0 || *world >= this->worlds) refuse("There is no world {} among {}.", *world, this->worlds);
    }
    return table;
  }

  py::dict tables_;
  bool busy_ = false;
};

template <class Real>
void bind_batch(py::module_& module, const char* name) {
  using Bound = BoundBatch<Real>;
  py::class_<Bound> type(module, name);
  type.attr("record_types") = register_records<Real>();
  type.def(py::init<const py::dict&, const Array<Real>&, Index, int, const std::string&>())
      .def_readwrite("pushed", &Bound::pushed)
      .def_property_readonly("varied", [](const Bound& batch) { return !batch.parameters.shared(); })
      .def_static("layouts", [](const py::dict& tables) { return layouts_of(model_of<Real>(NumpyTables{tables})); })
      .def("pool", [](Bound& batch) { return py::capsule(&batch.pool()); })  // for _tape, while the batch lives
      .def("capsule",                                                        // for _search, likewise
           [](Bound& batch) {
             return py::capsule(static_cast<Batch<Real>*>(&batch), sizeof(Real) == 4 ? "float32" : "float64");
           })
      .def("read", &Bound::read)
      .def("write", &Bound::write)
      .def("copy", &Bound::copy)
      .def("ground_heights", &Bound::ground_heights)
      .def("step",
           [](Bound& batch, const py::object& ctrl, int substeps, bool measure, const typename Bound::Delay& delay) {
             return batch.work(Work::step, ctrl, substeps, measure ? rows_of<MeasuredRows>(batch.model) : 0, nullptr, 0,
                               delay);
           })
      .def("dynamics",
           [](Bound& batch, unsigned fields, const py::object& ctrl, int substeps) {
             if (!fields || (substeps && batch.model.xpbd_substeps))
               refuse("no field, or none that this solver reports");
             const Index rows = std::max(rows_of<DynamicsRows>(batch.model, fields), Index{1});
             return batch.work(substeps ? Work::step : Work::forward, ctrl, std::max(substeps, 1), rows, nullptr,
                               fields);
           })
      .def("measure",
           [](Bound& batch, Index count) {
             return batch.work(Work::measure, {}, 1, rows_of<MeasuredRows>(batch.model), nullptr, 0, {}, count);
           })
      .def("share_threads", [](Bound& batch, const Bound& other) { batch.share_threads(other); })
      .def("overlaps",
           [](Bound& batch) { return batch.work(Work::overlaps, {}, 1, rows_of<OverlapRows>(batch.model)); })
      .def("axes", [](Bound& batch) { return batch.work(Work::axes, {}, 1, 6 * batch.model.dofs.size); })
      .def("accelerations",
           [](Bound& batch, const py::object& ctrl) {
             return batch.work(Work::accelerations, ctrl, 1, batch.model.dofs.size);
           })
      .def("profile", [](Bound& batch, const py::object& ctrl, int substeps) {
        Stopwatch stopwatch{};
        batch.work(Work::step, ctrl, substeps, 0, &stopwatch);
        py::dict seconds;
        for (int phase = 0; phase < kPhases; ++phase) seconds[kPhaseNames[phase]] = stopwatch.seconds[phase];
        return seconds;
      });
}

}  // namespace
}  // namespace surefoot

PYBIND11_MODULE(_core, module) {
  using namespace surefoot;
  using namespace py::literals;
  register_plain_records();
  module.attr("joint_kinds") = py::dict("hinge"_a = int(kHinge), "slide"_a = int(kSlide), "ball"_a = int(kBall));
  module.attr("geom_kinds") = py::dict("sphere"_a = int(kSphere), "capsule"_a = int(kCapsule),
                                       "ellipsoid"_a = int(kEllipsoid), "cylinder"_a = int(kCylinder),
                                       "box"_a = int(kBox), "mesh"_a = int(kMesh), "hfield"_a = int(kHeightField));
  module.attr("geometry") = py::dict("polygon_size"_a = kPolygonSize, "pair_features"_a = kPairFeatures,
                                     "field_features"_a = kFieldFeatures, "tile"_a = kTile);
  module.attr("integrators") = py::dict("Euler"_a = int(kEuler), "implicitfast"_a = int(kImplicitFast),
                                        "RK4"_a = int(kRungeKutta), "momentum"_a = int(kMomentum));
  bind_batch<float>(module, "Batch32");
  bind_batch<double>(module, "Batch64");
  bind_moves(module, kernel_named<float>);
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const auto& kernels : available_kernels()) names.push_back(kernels.first);
    return names;
  });
}
