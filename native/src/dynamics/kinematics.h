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
    block.turn[j] = Quat<Lane>::about(Vector::of(joint.axis), angle - joint.reference);
  }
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
    int ball = -1;
    Vector ball_anchor{};
    for (int j = body.first_joint; j < body.end_joint; ++j) {
      const auto& joint = model.joints[j];
      if (joint.kind == kSlide) {
        const Vector axis = orientation * Vector::of(joint.axis);
        block.axis[joint.dof] = {Vector{}, axis};
        (j < model.root_slides ? block.origin : position) += axis * (qpos[joint.qpos] - joint.reference);
        continue;
      }
      const Vector anchor = joint.anchored ? position + orientation * block.parameters.anchor[j] : position;
      if (joint.kind == kHinge) {
        const Vector axis = orientation * Vector::of(joint.axis);
        block.axis[joint.dof] = {axis, cross(anchor, axis)};
        orientation = orientation * block.turn[j];
      } else {
        orientation = orientation * Quat<Lane>::load(qpos + joint.qpos);
        ball = joint.dof, ball_anchor = anchor;
      }
      if (joint.anchored) position = anchor - orientation * block.parameters.anchor[j];
    }
    const Mat3<Lane> rotation = orientation.matrix();
    if (ball >= 0) {  // no turn follows a ball in its body, so its axes are the body's
      block.axis[ball] = {rotation.x, cross(ball_anchor, rotation.x)};
      block.axis[ball + 1] = {rotation.y, cross(ball_anchor, rotation.y)};
      block.axis[ball + 2] = {rotation.z, cross(ball_anchor, rotation.z)};
    }
    block.pose[index] = {position, orientation, rotation};
  }
  for (int index = 0; index < model.bodies.size; ++index) {
    const Pose<Lane>& pose = block.pose[index];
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
  Lane mass{};
  Vec3<Lane> moment{};
  Symmetric3<Lane> about_origin{};
  for (int index = 0; index < count; ++index) {
    const RigidInertia<Lane>& body = block.inertia[index];
    const Vec3<Lane> own = body.centre * body.mass;
    mass += body.mass, moment += own, about_origin += body.about_centre + point_inertia(body.centre, own);
  }
  Wrench<Lane> momentum{};
  for (int index = 0; index < count; ++index) momentum += block.inertia[index].momentum(block.twist[index]);
  const Vec3<Lane> centre = moment * (1 / mass);
  momentum.angular -= cross(centre, momentum.linear);
  block.centroidal = {{mass, centre, about_origin + point_inertia(centre, -moment)}, momentum};
}

}  // namespace surefoot
