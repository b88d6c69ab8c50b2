// From joint positions to the bodies' poses and inertias, and the joints' axes.
#pragma once

#include "model/workspace.h"

namespace surefoot {

// Outward pass: a body sits where its parent puts it, and its joints then move it one after another.
template <class Lane>
SUREFOOT_PASS void forward_kinematics(Block<Lane>& block) {
  using Vector = Vec3<Lane>;
  const auto& model = block.model;
  const Lane* qpos = block.state.qpos;
  for (int j = 0; j < model.joints.size; ++j) {  // apart from the pass below, where each joint waits for the last
    const auto& joint = model.joints[j];
    if (joint.kind != kHinge) continue;
    Lane angle = qpos[joint.qpos];
    if (joint.remainder >= 0) angle = less_whole_turns(angle) + block.state.remainder[joint.remainder];
    block.turn[j] = Quat<Lane>::halve(angle - joint.reference);
  }
  const Vector* anchors = block.parameters.anchor;
  block.origin = block.parameters.offset[0];
  for (int index = 0; index < model.bodies.size; ++index) {
    const auto& body = model.bodies[index];
    Vector position{};
    Quat<Lane> orientation = Quat<Lane>::of(body.orientation);
    if (body.parent >= 0) {
      const Pose<Lane>& parent = block.pose[body.parent];
      position = parent.position + parent.rotation * block.parameters.offset[index];
      orientation = body.turned ? parent.orientation * orientation : parent.orientation;
    }
    const Vector* anchor = nullptr;  // the point of the body that `position` follows, if not its origin
    for (int j = body.first_joint; j < body.end_joint; ++j) {
      const auto& joint = model.joints[j];
      if (joint.kind == kSlide) {
        const Vector axis = orientation * Vector::of(joint.axis);
        block.axis[joint.dof] = {Vector{}, axis};
        (j < model.root_slides ? block.origin : position) += axis * (qpos[joint.qpos] - joint.reference);
        continue;
      }
      if (joint.anchored || anchor) {
        const Vector shift = anchor ? anchors[j] - *anchor : anchors[j];
        if (any<Lane>((shift.x != 0) | (shift.y != 0) | (shift.z != 0))) position += orientation * shift;
        anchor = &anchors[j];
      }
      if (joint.kind == kBall) {
        orientation = orientation * Quat<Lane>::load(qpos + joint.qpos);
        block.axis[joint.dof].linear = position;
        continue;
      }
      if (j + 1 < body.end_joint) {
        const Vector axis = orientation * Vector::of(joint.axis);
        block.axis[joint.dof] = {axis, cross(position, axis)};
      }
      const auto [cosine, sine] = block.turn[j];
      orientation = joint.along < 0 ? orientation * Quat<Lane>{cosine, Vector::of(joint.axis) * sine}
                                    : orientation.turned_about(joint.along, cosine, sine * joint.axis[joint.along]);
    }
    Pose<Lane>& pose = block.pose[index];
    const Mat3<Lane> rotation = orientation.matrix();
    pose.orientation = orientation, pose.rotation = rotation;
    pose.position = anchor ? position - rotation * *anchor : position;
    // The last turn's axes stand still in the body. No turn follows a ball.
    for (int j = body.first_joint; j < body.end_joint; ++j) {
      const auto& joint = model.joints[j];
      if (joint.kind == kBall) {
        const Vector centre = block.axis[joint.dof].linear;
        unrolled<3>([&](int i) { block.axis[joint.dof + i] = {rotation[i], cross(centre, rotation[i])}; });
      } else if (joint.kind == kHinge && j + 1 == body.end_joint) {
        const Vector axis =
            joint.along < 0 ? rotation * Vector::of(joint.axis) : pose.rotation[joint.along] * joint.axis[joint.along];
        block.axis[joint.dof] = {axis, cross(position, axis)};
      }
    }
    keep_in_memory();
    const RigidInertia<Lane>& own = block.parameters.inertia[index];
    block.inertia[index] = {own.mass, pose.position + pose.rotation * own.centre,
                            own.about_centre.rotated(pose.rotation)};
  }
}

// One number for each degree of freedom: a hinge's angle, a slide's travel, a ball's rotation vector.
template <class Lane>
SUREFOOT_PASS void find_coordinates(Block<Lane>& block, bool every_ball) {
  for (const auto& joint : block.model.joints) {
    const Lane* position = block.state.qpos + joint.qpos;
    if (joint.kind != kBall) {
      block.coordinate[joint.dof] = *position;
    } else {
      const bool wanted = every_ball || joint.coordinate;
      (wanted ? Quat<Lane>::load(position).rotation_vector() : Vec3<Lane>{}).store(block.coordinate + joint.dof);
    }
  }
}

// Outward pass: a body moves as its parent does, plus its own joints. Degrees of freedom before `first_dof` are held.
template <class Lane>
SUREFOOT_PASS void propagate_velocity(Block<Lane>& block, int first_dof) {
  for (int index = 0; index < block.model.bodies.size; ++index) {
    const auto& body = block.model.bodies[index];
    Twist<Lane> twist = index ? block.twist[body.parent] : Twist<Lane>{};
    for (int dof = index ? body.first_dof : first_dof; dof < body.end_dof; ++dof) {
      twist += block.axis[dof] * block.state.qvel[dof];
    }
    block.twist[index] = twist;
  }
}

// Sums the bodies' inertias, and their momenta under the present twists.
template <class Lane>
SUREFOOT_PASS void centroidal_dynamics(Block<Lane>& block) {
  const int count = block.model.bodies.size;
  CompositeInertia<Lane> whole{};
  for (int index = 0; index < count; ++index) whole += block.inertia[index];
  const auto [mass, moment, about_origin] = whole;
  Wrench<Lane> momentum{};
  for (int index = 0; index < count; ++index) momentum += block.inertia[index].momentum(block.twist[index]);
  const Vec3<Lane> centre = moment * (1 / mass);
  momentum.angular -= cross(centre, momentum.linear);
  block.centroidal = {{mass, centre, about_origin + point_inertia(centre, -moment)}, momentum};
}

}  // namespace surefoot
