// The cross-entropy method (CEM): sample a population from a Gaussian, and refit the Gaussian to the elite.
//
// A search is a series of rounds: `trials.run`, then `advance`. It depends on nothing but its seed and the rewards, so
// copies of it in several workers, which each run a part of every round and exchange the rewards, stay the same.
#pragma once

#include "moves/trials.h"

namespace surefoot::moves {

// learn/moves/cem.py chooses them, and says what each means.
struct Hyperparameters {
  unsigned long long seed;
  int population, generations, starts, steps, curriculum, patience;
  int validate_every, validation_starts, validation_steps, validation_phases;
  float smoothing, averaging, baseline, good_reward;
};

// SplitMix64 (Steele, Lea and Flood 2014).
struct Random {
  unsigned long long state;

  unsigned long long next() {
    unsigned long long z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9, z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  // Nearly: it is the sum of four uniform numbers, with a variance of 1.
  float normal() {
    const unsigned long long bits = next();
    const int sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return (sum - 2 * 0xffff) * (1.7320508f / 0x10000);
  }
};

class Search {
 public:
  // `tables` is as for `model_of`. The controller must outlive the search.
  template <class Tables>
  Search(const Controller& controller, const Tables& tables, int threads)
      : trials(controller, threads),
        controller_(controller),
        settings_(tables.template span<Hyperparameters>("hyperparameters")[0]),
        random_{settings_.seed} {
    const auto read = [&](const char* name, std::vector<float>& values) {
      const Span<float> given = tables.template span<float>(name);
      values.assign(given.begin(), given.end());
    };
    read("mean", mean_), read("std", std_), read("elite_weights", weights_),
        read("perturbation_std", perturbation_std_);
    read("untrained", averaged_);  // until the first generation replaces it
    validation_perturbations_.resize(settings_.validation_starts * kPerturbationSize);  // the first is unperturbed
    for (int start = 1; start < settings_.validation_starts; ++start)
      perturb(&validation_perturbations_[start * kPerturbationSize]);
    validate();
  }

  // Learns from the round's rewards, and prepares the next round. Returns whether there is one.
  bool advance() {
    if (validating_) {
      keep_if_better();
      if (generation == settings_.generations || stalled()) return false;
    } else {
      refit();
      if ((settings_.generations - ++generation) % settings_.validate_every == 0) return validate(), true;
    }
    return sample(), true;
  }

  Trials trials;
  int generation = 0;       // how many have ended
  std::vector<float> best;  // the parameters that did best in validation
  float best_reward = -__builtin_inff();

 private:
  static constexpr float kLeastGain = 0.015f;

  void perturb(float* perturbation) {
    for (int i = 0; i < kPerturbationSize; ++i) perturbation[i] = perturbation_std_[i] * random_.normal();
  }

  // The curriculum: an episode grows from a quarter of its length.
  int horizon() const {
    if (generation >= settings_.curriculum) return settings_.steps;
    return 1 + settings_.steps * (settings_.curriculum + 3 * generation) / (4 * settings_.curriculum);
  }

  // Whether a parameter acts within the horizon. Later knots do not.
  bool reached(int parameter) const {
    const ParameterRows& rows = controller_.rows;
    const int knot = (parameter - rows.knots) / kMotors;
    if (!rows.knot_count || parameter < rows.knots || knot >= rows.knot_count || controller_.clip.loop) return true;
    return (knot - 1) * controller_.clip.frames < horizon() * (rows.knot_count - 1);
  }

  // Antithetic pairs, side by side, of which the first is the mean itself. Neighbours share a start.
  void sample() {
    const Clip& clip = controller_.clip;
    validating_ = false;
    trials.clear();
    trials.add(settings_.population, clip.loop ? random_.next() % clip.frames : 0, horizon());
    for (int pair = 0; pair < settings_.population; pair += 2) {
      for (int i = 0; i < controller_.size; ++i) {
        const float noise = pair && reached(i) ? std_[i] * random_.normal() : 0;
        trials.parameters(pair)[i] = mean_[i] + noise, trials.parameters(pair + 1)[i] = mean_[i] - noise;
      }
    }
    for (int trial = 0, sharing = settings_.population / settings_.starts; trial < settings_.population; ++trial) {
      if (trial % sharing) {
        std::copy_n(trials.perturbations(trial - 1), kPerturbationSize, trials.perturbations(trial));
      } else {
        perturb(trials.perturbations(trial));
      }
    }
  }

  // The best trials first. A share of a pair's mean reward is subtracted, as due to its start.
  void rank() {
    const std::vector<float>& rewards = trials.rewards;
    const auto merit = [&](int i) { return rewards[i] - settings_.baseline * (rewards[i] + rewards[i ^ 1]) / 2; };
    order_.clear();
    for (int trial = 0; trial < settings_.population; ++trial) {
      const auto better = [&](int own, int other) { return merit(own) > merit(other); };
      order_.insert(std::upper_bound(order_.begin(), order_.end(), trial, better), trial);
    }
  }

  void refit() {
    rank();
    const float share = std::max(settings_.averaging, 1.f / (generation + 1));
    for (int i = 0; i < controller_.size; ++i) {
      float shift = 0, square = 0;
      for (size_t place = 0; place < weights_.size(); ++place) {
        const float noise = trials.parameters(order_[place])[i] - mean_[i];
        shift += weights_[place] * noise, square += weights_[place] * noise * noise;
      }
      const float found = std::max(square - shift * shift, 0.f), old = std_[i] * std_[i];
      if (reached(i)) std_[i] = __builtin_sqrtf(old + (1 - settings_.smoothing) * (found - old));
      mean_[i] += shift, averaged_[i] += share * (mean_[i] - averaged_[i]);
    }
  }

  // The mean leans towards its last starts, so what is validated is a running average of it, always on the same starts.
  void validate() {
    validating_ = true;
    trials.clear();
    for (int phase = 0, trial = 0; phase < settings_.validation_phases; ++phase) {
      const int frame = controller_.clip.frames * phase / settings_.validation_phases;
      trials.add(settings_.validation_starts, frame, settings_.validation_steps);
      std::copy(validation_perturbations_.begin(), validation_perturbations_.end(), trials.perturbations(trial));
      for (int i = 0; i < settings_.validation_starts; ++i)
        std::copy(averaged_.begin(), averaged_.end(), trials.parameters(trial++));
    }
  }

  void keep_if_better() {
    float reward = 0;
    for (const float own : trials.rewards) reward += own / trials.rewards.size();
    if (reward > best_reward) best_reward = reward, best = averaged_;
    if (best_reward > milestone_ + kLeastGain || generation < settings_.curriculum) {
      milestone_ = best_reward, milestone_generation_ = generation;
    }
  }

  // A poor move may still gain after a long pause.
  bool stalled() const {
    return generation >= milestone_generation_ + settings_.patience && best_reward >= settings_.good_reward;
  }

  const Controller& controller_;
  const Hyperparameters settings_;
  Random random_;
  std::vector<float> mean_, std_, averaged_, weights_, perturbation_std_, validation_perturbations_;
  std::vector<int> order_;
  bool validating_ = false;
  float milestone_ = -__builtin_inff();
  int milestone_generation_ = 0;
};

}  // namespace surefoot::moves
