#include "python/moves.h"

#include <pybind11/stl.h>

#include "moves/search.h"
#include "python/records.h"

namespace py = pybind11;

namespace surefoot {
namespace {

using namespace moves;

template <class Item>
using Array = py::array_t<Item, py::array::c_style | py::array::forcecast>;

void require(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}

struct Shapes {
  py::dict by_name;

  template <class... Sizes>
  Index add(const char* name, Sizes... shape) {
    return by_name[name] = py::make_tuple(shape...), 0;
  }
};

void bind_controller(py::module_& module, KernelFinder kernel_named) {
  const auto make = [kernel_named](const py::dict& tables, const std::string& simd, const Array<double>& poses,
                                   const Array<double>& stance, bool loop, bool balanced, float stiffness,
                                   float damping, float most, float harness) {
    const Ragdoll ragdoll = Ragdoll::of(NumpyTables{tables}, kernel_named(simd));
    const int rows = stance.size() / 2;
    require(ragdoll.model.qpos_size == kPoseSize && ragdoll.model.bodies.size == kBodies &&
                ragdoll.model.actuators.size == kMotors && ragdoll.roles.size == kJoints,
            "the rig is not the ragdoll");
    require(rows > 1 && poses.size() == rows * kPoseSize, "the poses and the stance do not fit");
    Clip clip(ragdoll, poses.data(), stance.data(), rows - 1, loop);
    return Controller(ragdoll, std::move(clip), balanced, {stiffness, damping, most, harness});
  };
  py::class_<Controller> type(module, "MoveController");
  type.attr("fps") = kFps;
  type.attr("role_type") = py::dtype::of<Role>();
  type.def(py::init(make), py::keep_alive<1, 2>(), py::arg(), py::arg(), py::arg(), py::arg(), py::arg(), py::arg(),
           py::arg("stiffness") = 0, py::arg("damping") = 0, py::arg("most") = 0, py::arg("harness") = 0)
      .def_static("shapes", [](int frames, bool loop, bool balanced) {
        Shapes shapes;
        ParameterRows(frames, loop, balanced, shapes);
        return shapes.by_name;
      });
}

// Python sees the first ragdoll alone.
void bind_performers(py::module_& module) {
  py::class_<Performers>(module, "MovePerformer")
      .def(py::init<const Controller&>(), py::keep_alive<1, 2>())
      .def("start",
           [](Performers& own, int frame, const Array<float>& parameters, const Array<float>& perturbations) {
             require(frame >= 0 && frame <= own.controller.clip.frames, "the clip has no such frame");
             require(parameters.size() == own.controller.size && perturbations.size() == kPerturbationSize,
                     "the parameters or the perturbations do not fit the move");
             own.start(frame, 1, parameters.data(), perturbations.data());
           })
      .def("step", &Performers::step)
      .def("shove", &Performers::shove)
      .def_readonly("steps", &Performers::steps)
      .def("outcome",
           [](const Performers& own) {
             return py::make_tuple(own.reward(0), own.pose_error(0), own.lift(0), own.down(0));
           })
      .def("measure", [](const Performers& own) {
        const std::vector<float>& table = own.ragdolls.table();
        return Array<float>({static_cast<int>(table.size()) / own.ragdolls.count, own.ragdolls.count}, table.data());
      });
}

void bind_search(py::module_& module) {
  const auto make = [](const Controller& controller, const py::dict& arrays, int threads) {
    const NumpyTables tables{arrays};
    for (const char* name : {"untrained", "mean", "std"}) {
      require(tables.span<float>(name).size == controller.size, "the parameters do not fit the move");
    }
    require(tables.span<float>("perturbation_std").size == kPerturbationSize, "the perturbations do not fit");
    return std::make_unique<Search>(controller, tables, threads);
  };
  py::class_<Search> type(module, "MoveSearch");
  type.attr("hyperparameters_type") = py::dtype::of<Hyperparameters>();
  type.def(py::init(make), py::keep_alive<1, 2>())
      .def(
          "run_round", [](Search& search) { return search.trials.run(0, 1), search.advance(); },
          py::call_guard<py::gil_scoped_release>())
      .def_readonly("generation", &Search::generation)
      .def_readonly("best_reward", &Search::best_reward)
      .def("best", [](const Search& search) { return Array<float>(search.best.size(), search.best.data()); });
}

}  // namespace

void bind_moves(py::module_& module, KernelFinder kernel_named) {
  PYBIND11_NUMPY_DTYPE(Role, part, side);
  PYBIND11_NUMPY_DTYPE(Hyperparameters, seed, population, generations, starts, steps, curriculum, validate_every,
                       validation_starts, validation_steps, validation_phases, patience, smoothing, averaging, baseline,
                       good_reward);
  bind_controller(module, kernel_named);
  bind_performers(module);
  bind_search(module);
}

}  // namespace surefoot
