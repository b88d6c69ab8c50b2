// Approximate inverse dynamics: how the ground would have to carry a body for it to move as a clip does.
//
// Each body counts as a point mass, and the ground pushes on a few points. Forces are in body weights.
#pragma once

#include "fitting/series.h"

namespace surefoot::fitting {

constexpr double kCaptureSlip = 0.2;  // m/s: a loaded foot of real capture seems to move about this fast

// Every array has a row for each frame. A row of `points` has the bodies' centres of mass, then those that can bear.
struct Carried {
  Count frames;
  int bodies, bearers, feet;
  const Point* points;
  const double* heights;         // of the bearers, over the ground
  const double* mass_fractions;  // for each body, once
  const int* soles;              // the four bearers of each foot, once
  Point gravity;
  double fps;
};

class SupportFinder {
 public:
  // `forces` has those that the joints must balance, at each point. `Support` in Python says what the rest mean.
  SupportFinder(const Carried& clip, Point* forces)
      : clip_(clip), width_(clip.bodies + clip.bearers), forces_(forces) {}

  void find(double* lean, double* stance, Point* slips) {
    const std::vector<Point> accelerations = smoothed_accelerations();
    std::vector<Point> arms(width_);
    for (Count f = 0; f < clip_.frames; ++f) {
      const Point* points = clip_.points + f * width_;
      Point *forces = forces_ + f * width_, centre{}, force{}, moment{};
      for (int i = 0; i < clip_.bodies; ++i) centre = centre + clip_.mass_fractions[i] * points[i];
      for (int i = 0; i < width_; ++i) arms[i] = points[i] - centre;
      for (int i = 0; i < clip_.bodies; ++i) {
        forces[i] = clip_.mass_fractions[i] / 9.81 * (accelerations[f * clip_.bodies + i] - clip_.gravity);
        force = force + forces[i], moment = moment + cross(arms[i], forces[i]);
      }
      distribute(f, force, moment, arms.data() + clip_.bodies, forces + clip_.bodies);
      for (int i = clip_.bodies; i < width_; ++i)
        force = force + forces[i], moment = moment + cross(arms[i], forces[i]);
      // What the ground does not supply is left to accelerate the whole body, and asks nothing of the joints.
      for (int i = 0; i < clip_.bodies; ++i) forces[i] = forces[i] - clip_.mass_fractions[i] * force;
      lean[2 * f] = moment[1], lean[2 * f + 1] = -moment[0];
    }
    // An inverted pendulum stays up if its capture point is the discounted mean of its coming centres of pressure.
    const double decay = std::exp(-kPendulumFrequency / clip_.fps);
    for (Count i = 2 * clip_.frames - 3; i >= 0; --i) lean[i] += decay * (lean[i + 2] - lean[i]);
    for (int foot = 0; foot < clip_.feet; ++foot) find_stance(foot, stance, slips);
  }

 private:
  static constexpr double kSmoothing = 0.035;     // s; accelerations are noisy
  static constexpr double kHeightScale = 0.025;   // m: a point this much higher than the lowest carries 1 / e as much
  static constexpr double kSpeedAsHeight = 0.04;  // s: a moving point counts as higher
  static constexpr double kPendulumFrequency = 3.3;  // 1/s: sqrt(g / the centre of mass's height)
  static constexpr double kSlipTime = 0.06;          // s
  static constexpr Point kEase{0.2, 0.2, 1};         // friction is asked for less than pressure is
  using Wrench = std::array<double, 6>;

  Point velocity(Count f, int bearer) const {
    const auto at = [&](Count i) { return clip_.points[i * width_ + clip_.bodies + bearer]; };
    return clip_.fps * slope(at, f, clip_.frames);
  }

  std::vector<Point> smoothed(const std::vector<Point>& rows, double seconds) const {
    std::vector<Point> result(rows.size());
    smooth(reinterpret_cast<const double*>(rows.data()), clip_.frames, 3 * rows.size() / clip_.frames,
           seconds * clip_.fps, Ends::level, reinterpret_cast<double*>(result.data()));
    return result;
  }

  std::vector<Point> smoothed_accelerations() const {
    std::vector<Point> raw(clip_.frames * clip_.bodies);
    for (Count f = 0; clip_.frames > 2 && f < clip_.frames; ++f) {
      const Point* now = clip_.points + std::clamp<Count>(f, 1, clip_.frames - 2) * width_;
      for (int i = 0; i < clip_.bodies; ++i) {
        raw[f * clip_.bodies + i] = clip_.fps * clip_.fps * ((now[i + width_] - now[i]) - (now[i] - now[i - width_]));
      }
    }
    return smoothed(raw, kSmoothing);
  }

  // The least forces at the bearers that add up to the force and, as nearly as pushing can, to the moment. They are
  // written with their signs reversed.
  void distribute(Count f, const Point& force, const Point& moment, const Point* arms, Point* forces) {
    const double* heights = clip_.heights + f * clip_.bearers;
    weights_.resize(clip_.bearers);
    for (int i = 0; i < clip_.bearers; ++i) weights_[i] = heights[i] + kSpeedAsHeight * length(velocity(f, i));
    const double least = *std::min_element(weights_.begin(), weights_.end());
    for (double& weight : weights_) weight = std::exp((least - weight) / kHeightScale);
    for (int round = 0; round < 3; ++round) {  // each takes the weight off the points that pulled
      const Wrench multipliers =
          solve(normal_matrix(arms), {force[0], force[1], force[2], moment[0], moment[1], moment[2]});
      const Point push{multipliers[0], multipliers[1], multipliers[2]},
          twist{multipliers[3], multipliers[4], multipliers[5]};
      for (int i = 0; i < clip_.bearers; ++i) {
        const Point own = weights_[i] * (push + cross(twist, arms[i]));
        forces[i] = {own[0] * kEase[0], own[1] * kEase[1], own[2] * kEase[2]};
        weights_[i] *= own[2] < 0 ? 0.02 : 1;
      }
      const double scale = 1 / *std::max_element(weights_.begin(), weights_.end());
      for (double& weight : weights_) weight *= scale;
    }
    const double grounded = std::clamp(2 - *std::min_element(heights, heights + clip_.bearers) / 0.05, 0.0, 1.0);
    for (int i = 0; i < clip_.bearers; ++i) forces[i] = (forces[i][2] > 0 ? -grounded : 0) * forces[i];
  }

  // A unit force along axis a, at r, has the wrench [e_a, r x e_a]. That is linear in (1, r), so the points count only
  // by their moments.
  std::array<Wrench, 6> normal_matrix(const Point* arms) const {
    double moments[4][4] = {};
    for (int p = 0; p < clip_.bearers; ++p) {
      const double place[4] = {1, arms[p][0], arms[p][1], arms[p][2]};
      for (int i = 0; i < 16; ++i) moments[i / 4][i % 4] += weights_[p] * place[i / 4] * place[i % 4];
    }
    std::array<Wrench, 6> normal{};
    for (int a = 0; a < 3; ++a) {
      const int next = (a + 1) % 3, last = (a + 2) % 3;
      const int entries[3] = {a, 3 + next, 3 + last}, places[3] = {0, 1 + last, 1 + next}, signs[3] = {1, 1, -1};
      for (int k = 0; k < 9; ++k) {
        const int i = k / 3, j = k % 3;
        normal[entries[i]][entries[j]] += kEase[a] * signs[i] * signs[j] * moments[places[i]][places[j]];
      }
      normal[a][a] += 1e-5, normal[3 + a][3 + a] += 3e-3;
    }
    return normal;
  }

  // By Gauss's elimination, which a positive definite matrix allows without pivots.
  static Wrench solve(std::array<Wrench, 6> matrix, Wrench right) {
    for (int pivot = 0; pivot < 6; ++pivot) {
      for (int row = pivot + 1; row < 6; ++row) {
        const double factor = matrix[row][pivot] / matrix[pivot][pivot];
        for (int i = pivot; i < 6; ++i) matrix[row][i] -= factor * matrix[pivot][i];
        right[row] -= factor * right[pivot];
      }
    }
    for (int row = 5; row >= 0; --row) {
      for (int i = row + 1; i < 6; ++i) right[row] -= matrix[row][i] * right[i];
      right[row] /= matrix[row][row];
    }
    return right;
  }

  // From the sole's corners. A slip is what lasts through a foot's slowest moments: landing and leaving are not.
  void find_stance(int foot, double* stance, Point* slips) const {
    std::vector<Point> moving(clip_.frames), weighted(clip_.frames);  // the second's z is the weight
    std::vector<double> loads(clip_.frames);
    for (Count f = 0; f < clip_.frames; ++f) {
      Point sum{};
      for (const int* corner = clip_.soles + 4 * foot; corner < clip_.soles + 4 * foot + 4; ++corner) {
        const double load = -forces_[f * width_ + clip_.bodies + *corner][2];
        loads[f] += load, sum = sum + load * velocity(f, *corner);
      }
      moving[f] = {sum[0] / (loads[f] + 1e-9), sum[1] / (loads[f] + 1e-9), 0};
      weighted[f] = loads[f] / (dot(moving[f], moving[f]) + kCaptureSlip * kCaptureSlip) * (moving[f] + Point{0, 0, 1});
    }
    weighted = smoothed(weighted, kSlipTime);
    for (Count f = 0; f < clip_.frames; ++f) {
      const Point slip = 1 / (weighted[f][2] + 1e-9) * Point{weighted[f][0], weighted[f][1], 0},
                  rest = moving[f] - slip;
      stance[f * clip_.feet + foot] = std::min(loads[f] / 0.3, 1.0) * std::exp(-dot(rest, rest) / (0.7 * 0.7));
      slips[f * clip_.feet + foot] = dot(slip, slip) / (dot(slip, slip) + kCaptureSlip * kCaptureSlip) * slip;
    }
  }

  const Carried clip_;
  const int width_;
  Point* forces_;
  std::vector<double> weights_;
};

}  // namespace surefoot::fitting
