// Each body segment's orientation, from the positions of its 22 joints alone.
//
// A segment's frame has x forward, y left and z up when the body stands in a T-pose. It is named for the joint that it
// starts at. Positions cannot show the twist of a straight limb or the roll of a foot, so those are inferred.
#pragma once

#include <limits>

#include "fitting/series.h"

namespace surefoot::fitting {

// In SMPL's order. Of a pair, this is the left one, and the right one follows it.
constexpr int kPelvis = 0, kHip = 1, kSpine1 = 3, kKnee = 4, kSpine2 = 6, kAnkle = 7, kSpine3 = 9, kToes = 10;
constexpr int kNeck = 12, kCollar = 13, kHead = 15, kShoulder = 16, kElbow = 18, kWrist = 20, kJoints = 22;

using Pose = std::array<Point, kJoints>;
using Segments = std::array<Axes, kJoints>;

constexpr double kDegree = 3.14159265358979323846 / 180;
constexpr double kFlatPitch = 21 * kDegree;  // the dip from ankle to toes in a flat foot, if the clip never shows it

// With one axis along `exact`, and another as close to `near` as it then can be.
inline Axes axes_along(int exact_axis, const Point& exact, int near_axis, const Point& near) {
  const Axes found = transposed(frame_along(exact, near));
  Axes rows;
  rows[exact_axis] = found[0], rows[near_axis] = found[1];
  rows[3 - exact_axis - near_axis] = (near_axis == (exact_axis + 1) % 3 ? 1.0 : -1.0) * found[2];
  return transposed(rows);
}

inline Axes pitched(double angle) { return to_matrix(from_rotation_vector(Point{0, angle, 0})); }

// The parent's frame, after the shortest rotation from a bone's rest direction to its own: no twist.
inline Axes swung(const Axes& parent, const Point& rest, const Point& bone) {
  const Point from = unit(rest), to = unit(within(parent, bone) + 1e-12 * rest), axis = cross(from, to);
  const Quaternion<double> halfway{1 + dot(from, to), axis[0], axis[1], axis[2]};
  return parent * to_matrix(halfway[0] > 1e-4 ? unit(halfway) : between(from, to));  // which is slower
}

class SegmentFinder {
 public:
  // The spine, neck and collars are at rest in the clip's mean posture. If `anatomical`, they rest as a person's do.
  SegmentFinder(const Pose* poses, Count frames, double fps, bool anatomical, Segments* out)
      : poses_(poses), frames_(frames), fps_(fps), anatomical_(anatomical), out_(out) {}

  void find() {
    for (Count f = 0; f < frames_; ++f) {
      const auto lower = [](const Point& a, const Point& b) { return a[2] < b[2]; };
      lowest_.push_back((*std::min_element(poses_[f].begin(), poses_[f].end(), lower))[2]);
    }
    find_trunk();
    swing_from_rest(kNeck, kHead, {0, 0, 1});
    for (const int side : {0, 1}) find_arm(side), find_leg(side), find_foot(side);
    for (Count f = 0; f < frames_; ++f) {
      Segments& own = out_[f];
      own[kHead] = own[kNeck];
      for (const int side : {0, 1}) own[kWrist + side] = own[kElbow + side], own[kToes + side] = own[kAnkle + side];
    }
  }

 private:
  static constexpr double kPlantedSpeed = 0.35;   // m/s
  static constexpr double kSureBend = 0.3;        // the sine of a bend that shows its joint's axis well
  static constexpr double kAxisSmoothing = 0.05;  // s

  Point bone(Count f, int from, int to) const { return poses_[f][to] - poses_[f][from]; }
  Point across(Count f, int left) const { return bone(f, left + 1, left); }
  Point middle(Count f, int left) const { return 0.5 * (poses_[f][left] + poses_[f][left + 1]); }

  template <class Of>
  Point mean_direction_within(int segment, const Of& vector_of) const {
    Point sum{};
    for (Count f = 0; f < frames_; ++f) sum = sum + within(out_[f][segment], unit(vector_of(f)));
    return (1.0 / frames_) * sum;
  }

  void find_trunk() {
    for (Count f = 0; f < frames_; ++f) {
      Segments& own = out_[f];
      own[kPelvis] = axes_along(1, across(f, kHip), 2, poses_[f][kSpine1] - middle(f, kHip));
      own[kSpine3] = axes_along(1, across(f, kCollar) + 0.15 * across(f, kShoulder), 2, bone(f, kSpine3, kNeck));
      const Point low = column(own[kPelvis], 1), high = column(own[kSpine3], 1);
      own[kSpine1] = axes_along(2, bone(f, kSpine1, kSpine2), 1, low + (1.0 / 3) * (high - low));
      own[kSpine2] = axes_along(2, bone(f, kSpine2, kSpine3), 1, low + (2.0 / 3) * (high - low));
    }
    // Skeletons differ in how their spines zigzag. So each part is upright, on average, when the whole trunk is.
    // In skeletons that stand straight, the trunk's line leans forward from each part's own by no more than this.
    constexpr struct {
      int segment;
      double least, most;
    } kZigzag[] = {{kPelvis, -0.5, 1.0}, {kSpine1, -0.5, 0.35}, {kSpine2, -0.5, 0.35}, {kSpine3, -0.4, 0.4}};
    for (const auto& [segment, least, most] : kZigzag) {
      const Point trunk =
          mean_direction_within(segment, [&](Count f) { return middle(f, kShoulder) - middle(f, kHip); });
      const double lean = std::atan2(trunk[0], trunk[2]);
      const Axes turn = pitched(anatomical_ ? std::clamp(lean, least, most) : lean);
      for (Count f = 0; f < frames_; ++f) out_[f][segment] = out_[f][segment] * turn;
    }
  }

  void swing_from_rest(int segment, int end, Point rest) {
    const auto own = [&](Count f) { return bone(f, segment, end); };
    if (!anatomical_) rest = mean_direction_within(kSpine3, own) + Point{1e-9, 1e-9, 1e-9};
    for (Count f = 0; f < frames_; ++f) out_[f][segment] = swung(out_[f][kSpine3], rest, own(f));
  }

  void find_arm(int side) {
    const double outward = side ? -1 : 1;
    const int shoulder = kShoulder + side, elbow = kElbow + side, wrist = kWrist + side;
    swing_from_rest(kCollar + side, shoulder, {0, outward, 0});
    const auto axes = hinge_axes(shoulder, elbow, wrist, 0.25, [&](Count f) {
      return -outward * column(swung(out_[f][kSpine3], {0, outward, 0}, bone(f, shoulder, elbow)), 2);
    });
    for (Count f = 0; f < frames_; ++f) {
      out_[f][shoulder] = axes_along(1, outward * bone(f, shoulder, elbow), 2, -outward * axes[f]);
      out_[f][elbow] = axes_along(1, outward * bone(f, elbow, wrist), 2, -outward * axes[f]);
    }
  }

  void find_leg(int side) {
    const int hip = kHip + side, knee = kKnee + side, ankle = kAnkle + side;
    const auto axes = hinge_axes(hip, knee, ankle, std::numeric_limits<double>::infinity(), [&](Count f) {
      const Point untwisted = column(swung(out_[f][kPelvis], {0, 0, -1}, bone(f, hip, knee)), 1);
      return unit(untwisted + cross(unit(bone(f, ankle, kToes + side)), unit(bone(f, knee, ankle))));
    });
    for (Count f = 0; f < frames_; ++f) {
      out_[f][hip] = axes_along(2, bone(f, knee, hip), 1, axes[f]);
      out_[f][knee] = axes_along(2, bone(f, ankle, knee), 1, axes[f]);
    }
  }

  // A knee's or elbow's axis: from its bend where it has one, and else from the frames around, or the prior.
  // A bend against the prior whose sine is under `backward_below` is a joint bent backwards, not a twisted limb.
  template <class Prior>
  std::vector<Point> hinge_axes(int start, int hinge, int end, double backward_below, const Prior& prior) const {
    constexpr double kPriorWeight = 0.003;
    const double smoothing = 0.1 * std::pow(kAxisSmoothing * fps_, 2);
    std::vector<Axes> bases(frames_);
    std::vector<Point> axes(frames_);  // within the bases, until the last step
    std::vector<double> diagonal(frames_);
    for (Count f = 0; f < frames_; ++f) {
      bases[f] = axes_along(2, bone(f, start, hinge), 0, prior(f));
      Point bend = within(bases[f], cross(column(bases[f], 2), unit(bone(f, hinge, end))));
      bend[2] = 0;
      const double sine = length(bend), sureness = sine * sine / (kSureBend * kSureBend), weight = sureness * sureness;
      const bool backward = bend[0] < -0.35 * sine && sine < backward_below;
      axes[f] = (backward ? -weight : weight) * unit(bend) + Point{kPriorWeight, 0, 0};
      diagonal[f] = weight + kPriorWeight + smoothing * ((f > 0) + (f + 1 < frames_));
    }
    solve_tridiagonal(diagonal, -smoothing, reinterpret_cast<double*>(axes.data()), 3);
    for (Count f = 0; f < frames_; ++f) axes[f] = bases[f] * unit(axes[f]);
    return axes;
  }

  double over_lowest(Count f, int joint) const { return poses_[f][joint][2] - lowest_[f]; }

  // The foot's pitch while its ankle is low and slow.
  double flat_pitch(int side) const {
    const int ankle = kAnkle + side;
    std::vector<Count> standing;
    std::vector<double> heights, speeds, pitches, planted;
    for (Count f = 0; f < frames_; ++f) {
      if (out_[f][kKnee + side][2][2] <= 0.6 || over_lowest(f, ankle) >= 0.2) continue;
      standing.push_back(f), heights.push_back(poses_[f][ankle][2]);
    }
    if (standing.empty()) return kFlatPitch;
    const double low = quantile(heights, 0.1) + 0.015;
    for (const Count f : standing) {
      if (poses_[f][ankle][2] >= low) continue;
      speeds.push_back(fps_ * length(slope([&](Count i) { return poses_[i][ankle]; }, f, frames_)));
      pitches.push_back(-std::asin(std::clamp(unit(bone(f, ankle, kToes + side))[2], -1.0, 1.0)));
    }
    if (speeds.empty()) return kFlatPitch;  // so far out that 15 mm is lost in rounding
    const double slow = std::max(kPlantedSpeed, quantile(speeds, 0.5));
    for (std::size_t i = 0; i < speeds.size(); ++i) {
      if (speeds[i] < slow) planted.push_back(pitches[i]);
    }
    return std::clamp(quantile(planted.empty() ? pitches : planted, 0.5), 0.0, 45 * kDegree);
  }

  // Near the ground, a standing foot does not roll, until its toes point down.
  void find_foot(int side) {
    const Axes flatten = pitched(-flat_pitch(side));
    const auto share = [](double value) { return std::clamp(value, 0.0, 1.0); };
    for (Count f = 0; f < frames_; ++f) {
      const Axes& shin = out_[f][kKnee + side];
      const Point foot = bone(f, kAnkle + side, kToes + side), level = cross(Point{0, 0, 1}, unit(foot));
      const Point left = column(shin, 1);
      const double nearness = share(1.5 - over_lowest(f, kAnkle + side) / 0.2) * share(4 * shin[2][2] - 1) *
                              share(4 * dot(level, left) - 0.5);
      out_[f][kAnkle + side] = axes_along(0, foot, 1, left + nearness * (unit(level) - left)) * flatten;
    }
  }

  const Pose* poses_;
  const Count frames_;
  const double fps_;
  const bool anatomical_;
  Segments* out_;
  std::vector<double> lowest_;  // joint's height, in each frame
};

// The joint between two segments. A ball's turn is measured from `middle`.
struct AnatomicalJoint {
  int parent, child;
  int hinges;  // 0 for a ball
  double axes[3][3], middle[4];

  int size() const { return hinges ? hinges : 3; }

  // A ball's rotation vector, or Tait-Bryan angles. Two hinges aim the bone, which lies along the third axis.
  void measure(const Segments& segments, double* angles) const {
    const Axes turn = transposed(segments[parent]) * segments[child];
    if (!hinges) {
      const Quaternion<double> from{middle[0], middle[1], middle[2], middle[3]};
      std::copy_n(to_rotation_vector(multiply(inverse(from), to_quaternion(turn))).begin(), 3, angles);
      return;
    }
    const auto axis = [&](int i) { return Point{axes[i][0], axes[i][1], axes[i][2]}; };
    const Point x = axis(0), y = hinges > 1 ? axis(1) : Point{x[2], x[0], x[1]}, z = cross(x, y);
    if (hinges == 1) {
      angles[0] = std::atan2(dot(z, turn * y), dot(y, turn * y));
      return;
    }
    const Point aim = turn * z;
    angles[0] = std::atan2(-dot(y, aim), dot(z, aim)), angles[1] = std::asin(std::clamp(dot(x, aim), -1.0, 1.0));
    if (hinges == 3) angles[2] = std::atan2(-dot(x, turn * y), dot(x, turn * x)) * dot(z, axis(2));
  }
};

}  // namespace surefoot::fitting
