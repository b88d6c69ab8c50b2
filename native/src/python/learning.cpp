// The trainer's passes, on numpy's views of torch's tensors. Every array is checked, and none is converted.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cmath>
#include <optional>

#include "learning/passes.h"
#include "learning/statistics.h"

namespace py = pybind11;

namespace surefoot::learning {
namespace {

template <class Item>
py::array array_of(py::handle given) {
  if (!py::array_t<Item, py::array::c_style>::check_(given))
    throw py::type_error("an array has the wrong type or order");
  return py::reinterpret_borrow<py::array>(given);
}

template <class Item = float>
Item* data(py::handle given, Index size) {
  const py::array array = array_of<Item>(given);
  if (array.size() != size) throw py::value_error("an array has the wrong size");
  return static_cast<Item*>(const_cast<void*>(array.data()));
}

Matrix matrix(py::handle given, Index rows, Index columns) {
  return {data(given, rows * columns), rows, columns, columns, 1};
}

// All axes but the last are its rows.
Matrix matrix(py::handle given) {
  const py::array array = array_of<float>(given);
  Index rows = 1;
  for (int axis = 0; axis < array.ndim() - 1; ++axis) rows *= array.shape(axis);
  return matrix(given, rows, array.shape(array.ndim() - 1));
}

Index size_of(py::handle given) { return py::cast<py::array>(given).size(); }

Span<Pair> pairs(py::handle given, Index size) {
  const Span<Pair> span{data<Pair>(given, size), static_cast<int>(size)};
  for (const Pair& pair : span)
    for (int index : pair.index)
      if (index < 0 || index >= size) throw py::value_error("a basis names a unit that is not there");
  return span;
}

// It keeps the arrays that it is given, and reads them anew in every pass.
class BoundMlp {
 public:
  // A layer is its inputs' and its outputs' (into, back), then (values, gradient) for even, odd and the bias.
  BoundMlp(const std::vector<std::vector<std::pair<py::array, py::array>>>& layers, py::array mean, py::array variance,
           float least_variance, float farthest)
      : arrays_(layers), mean_(mean), variance_(variance), least_variance_(least_variance), farthest_(farthest) {
    widest_ = outputs = inputs = mean.size();
    for (const auto& own : layers) {
      const Matrix even = matrix(own.at(2).first), odd = matrix(own.at(3).first);
      if (even.columns + odd.columns != outputs) throw py::value_error("a layer does not fit the one before");
      const auto basis = [&](int i, Index size) {
        return Basis{pairs(own[i].first, size), pairs(own[i].second, size)};
      };
      const Basis in = basis(0, outputs), out = basis(1, outputs = even.rows + odd.rows);
      layers_.push_back({in,
                         out,
                         {{even, matrix(own[2].second, even.rows, even.columns), 0, 0},
                          {odd, matrix(own[3].second, odd.rows, odd.columns), even.columns, even.rows}},
                         data(own.at(4).first, even.rows),
                         data(own[4].second, even.rows)});
      widest_ = std::max(widest_, outputs);
    }
    if (layers.empty()) throw py::value_error("a network needs a layer");
    kept_.resize(4 * layers.size());
  }

  // With room to keep a minibatch of this many samples.
  Mlp view(Index samples = 0) {
    const float* variance = data(variance_, inputs);
    scale_.resize(inputs);
    for (Index i = 0; i < inputs; ++i) scale_[i] = 1 / std::sqrt(variance[i] + least_variance_);
    auto kept = kept_.begin();
    for (Layer& layer : layers_) {
      for (Block& block : layer.blocks) {
        block.inputs = kept++->at_least(panels(block.weights.columns) * panels(samples) * kLanes);
        block.slopes = kept++->at_least(panels(block.weights.rows) * panels(samples) * kLanes);
      }
    }
    return {{layers_.data(), static_cast<int>(layers_.size())}, data(mean_, inputs), scale_.data(), farthest_, widest_};
  }

  ForwardJob job(py::handle from, py::handle to) {
    const Index rows = matrix(from).rows;
    return {view(), matrix(from, rows, inputs), matrix(to, rows, outputs)};
  }

  Index inputs, outputs;

 private:
  std::vector<std::vector<std::pair<py::array, py::array>>> arrays_;
  py::array mean_, variance_;
  float least_variance_, farthest_;
  Index widest_;
  std::vector<Layer> layers_;
  std::vector<Rows> kept_;
  std::vector<float> scale_;
};

// Each parameter is a dictionary of its `weights`, its `gradient` and its state, whose arrays it keeps.
struct BoundSoap {
  explicit BoundSoap(const std::vector<py::dict>& given) : arrays(given), rotated(given.size()) {
    for (const py::dict& own : given) {
      const Matrix weights = matrix(own["weights"]);
      const Index rows = weights.rows, columns = weights.columns;
      const auto like = [&](const char* name) { return matrix(own[name], rows, columns); };
      const auto square = [&](const char* name, Index side) {
        return own.contains(name) ? matrix(own[name], side, side) : Matrix{};
      };
      // An odd number of cache lines a row, so that a panel's rows do not all fall in one set of the cache.
      const Index lines = panels(columns) | 1;
      const Matrix spare{rotated[parameters.size()].at_least(rows * lines), rows, columns, lines * kLanes, 1};
      parameters.push_back({weights, like("gradient"), like("mean"), like("square"), square("left", rows),
                            square("left_spread", rows), square("right", columns), square("right_spread", columns),
                            spare, 0});
      steps.push_back(data(own["step"], 1));
    }
  }

  std::vector<py::dict> arrays;
  std::vector<Rows> rotated;
  std::vector<Parameter> parameters;
  std::vector<float*> steps;
};

template <class Work>
auto unlocked(Work work) {
  const py::gil_scoped_release release;
  return work();
}

class BoundPasses {
 public:
  // On the threads of `host`, a simulator's batch, or on its own if that is None.
  BoundPasses(const std::string& instruction_set, int threads, py::object host)
      : host_(host),
        own_(threads),
        passes_(kernels_for(instruction_set),
                host.is_none() ? own_ : *py::capsule(host.attr("thread_pool")()).get_pointer<ThreadPool>()) {}

  int threads() const { return passes_.pool.threads(); }
  double seconds() const { return passes_.pool.seconds(); }

  void forward(BoundMlp& mlp, py::array inputs, py::array outputs) {
    const ForwardJob job = mlp.job(inputs, outputs);
    unlocked([&] { passes_.forward(job); });
  }

  void act(BoundMlp& mlp, py::array inputs, py::array log_std, unsigned long long seed, py::array means,
           py::array actions, py::array controls, py::array log_probs) {
    const ForwardJob forward = mlp.job(inputs, means);
    const Index rows = forward.inputs.rows, count = mlp.outputs;
    const ActJob job{forward,
                     data(log_std, count),
                     seed,
                     matrix(actions, rows, count),
                     matrix(controls, rows, count),
                     data(log_probs, rows)};
    unlocked([&] { passes_.act(job); });
  }

  // Gives the figures, then log_std's gradient, then the sum of the other gradients' squares.
  py::tuple gradient(BoundMlp& actor, BoundMlp& critic, py::dict samples, py::array chosen, py::array log_std,
                     py::array anchor_log_std, std::array<float, 6> weights) {
    const Index rows = size_of(samples["valid"]), count = chosen.size(), actions = actor.outputs;
    const bool* valid = data<bool>(samples["valid"], rows);
    const long long* indices = data<long long>(chosen, count);
    Index counted = 0;
    for (Index i = 0; i < count; ++i) {
      if (indices[i] < 0 || indices[i] >= rows) throw py::index_error("a minibatch names a sample that is not there");
      counted += valid[indices[i]];
    }
    if (!count || critic.outputs != 1) throw py::value_error("a minibatch needs a sample, and a critic one output");
    const Index width = kFigures + actions, step = panels(width) * kLanes;
    const auto column = [&](const char* name) { return data(samples[name], rows); };
    const auto [clip, value_clip, value_weight, bound_weight, action_weight, most_correction] = weights;
    const Minibatch batch{actor.view(count),
                          critic.view(count),
                          matrix(samples["observations"], rows, actor.inputs),
                          matrix(samples["critic_observations"], rows, critic.inputs),
                          matrix(samples["actions"], rows, actions),
                          matrix(samples["means"], rows, actions),
                          column("log_probs"),
                          column("advantages"),
                          column("returns"),
                          column("values"),
                          valid,
                          indices,
                          count,
                          1.0f / std::max(counted, Index{1}),
                          data(log_std, actions),
                          data(anchor_log_std, actions),
                          clip,
                          value_clip,
                          value_weight,
                          bound_weight,
                          action_weight,
                          most_correction,
                          {sums_.at_least(panels(count) * panels(width)), panels(count), width, step, 1}};
    std::vector<double> totals(width);
    const double squares = unlocked([&] { return passes_.gradient(batch); });
    for (Index panel = 0; panel < batch.sums.rows; ++panel)
      for (Index i = 0; i < width; ++i) totals[i] += batch.sums.data[panel * step + i];
    return py::make_tuple(std::vector(totals.begin(), totals.begin() + kFigures),
                          py::array_t<double>(actions, &totals[kFigures]), squares);
  }

  void step(BoundSoap& soap, const std::vector<float>& rates, float gradient_scale, double momentum, double memory) {
    for (size_t i = 0; i < soap.parameters.size(); ++i) {
      const float step = ++*soap.steps[i];
      soap.parameters[i].rate = rates.at(i) * std::sqrt(1 - std::pow(memory, step)) / (1 - std::pow(momentum, step));
    }
    unlocked([&] { passes_.step({gradient_scale, float(momentum), float(memory)}, soap.parameters); });
  }

  bool copy_finite(py::array from, py::array to) {
    const Matrix rows = matrix(from);
    float* out = data(to, from.size());
    return unlocked([&] { return learning::copy_finite(passes_.pool, rows, out); });
  }

  py::tuple moments(py::array values, std::optional<py::array> valid) {
    const Matrix rows = matrix(values);
    const bool* mask = valid ? data<bool>(*valid, rows.rows) : nullptr;
    py::array_t<double> mean(rows.columns), variance(rows.columns);
    double *means = mean.mutable_data(), *variances = variance.mutable_data();
    const Index count = unlocked([&] { return learning::moments(passes_.pool, rows, mask, means, variances); });
    return py::make_tuple(count, mean, variance);
  }

  py::array advantages(py::array rewards, py::array values, py::array terminated, py::array truncated, float discount,
                       float lambda) {
    const Matrix steps = matrix(rewards);
    py::array_t<float> found({steps.rows, steps.columns});
    const float* frames = data(values, rewards.size() + steps.columns);
    const bool *failed = data<bool>(terminated, rewards.size()), *timed_out = data<bool>(truncated, rewards.size());
    float* out = found.mutable_data();
    unlocked([&] { estimate_advantages(passes_.pool, steps, frames, failed, timed_out, discount, lambda, out); });
    return found;
  }

 private:
  py::object host_;
  ThreadPool own_;
  Passes passes_;
  Rows sums_;
};

}  // namespace
}  // namespace surefoot::learning

PYBIND11_MODULE(_learning, module) {
  using namespace surefoot::learning;
  PYBIND11_NUMPY_DTYPE(Pair, index, weight);
  module.attr("pair") = py::dtype::of<Pair>();
  py::class_<BoundMlp>(module, "Mlp")
      .def(py::init<const std::vector<std::vector<std::pair<py::array, py::array>>>&, py::array, py::array, float,
                    float>());
  py::class_<BoundSoap>(module, "Soap").def(py::init<const std::vector<py::dict>&>());
  py::class_<BoundPasses>(module, "Passes")
      .def(py::init<const std::string&, int, py::object>())
      .def_property_readonly("threads", &BoundPasses::threads)
      .def_property_readonly("seconds", &BoundPasses::seconds)
      .def("forward", &BoundPasses::forward)
      .def("act", &BoundPasses::act)
      .def("gradient", &BoundPasses::gradient)
      .def("step", &BoundPasses::step)
      .def("copy_finite", &BoundPasses::copy_finite)
      .def("moments", &BoundPasses::moments)
      .def("advantages", &BoundPasses::advantages);
}
