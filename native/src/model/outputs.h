// The tables that a job writes, with a column for each world. Each struct holds the first row of each of its fields.
// Its constructor is the one statement of the layout: given a `RowType`, it describes the table to Python.
#pragma once

#include "math/vectors.h"
#include "model/model.h"

namespace surefoot {

// Hands out rows of a table, and writes lanes into them.
template <class Lane>
struct Output {
  RealOf<Lane>* first;
  Index stride;
  Index rows = 0;

  template <class... Sizes>
  Index add(const char* /* name */, Sizes... shape) {
    const Index row = rows;
    rows += (Index{1} * ... * shape);
    return row;
  }

  void put(Index row, Lane value) const { store_unaligned(first + row * stride, value); }
  void put(Index row, const Vec3<Lane>& v) const { put(row, v.x), put(row + 1, v.y), put(row + 2, v.z); }
  void put(Index row, const Mat3<Lane>& m) const {  // by rows
    for (int i = 0; i < 3; ++i) put(row + 3 * i, Vec3<Lane>{m.x[i], m.y[i], m.z[i]});
  }
  void put(Index row, const Lane* values, int count) const {
    for (int i = 0; i < count; ++i) put(row + i, values[i]);
  }
};

// native/measurements.py says what each means.
struct MeasuredRows {
  Index qpos, qvel, coordinates, activations, actuator_forces, diverged;
  Index centre_of_mass, centre_velocity, angular_momentum;
  Index positions, rotations, velocities, angular_velocities, ground_forces, self_forces, clearances, ground_height;

  template <class Real, class Layout>
  MeasuredRows(const Model<Real>& model, Layout&& table) {
    const int bodies = model.bodies.size;
    qpos = table.add("qpos", model.qpos_size);
    qvel = table.add("qvel", model.dofs.size);
    coordinates = table.add("coordinates", model.dofs.size);
    activations = table.add("activations", model.actuators.size);
    actuator_forces = table.add("actuator_forces", model.actuators.size);
    diverged = table.add("diverged");
    centre_of_mass = table.add("centre_of_mass", 3);
    centre_velocity = table.add("centre_velocity", 3);
    angular_momentum = table.add("angular_momentum", 3);
    positions = table.add("positions", bodies, 3);
    rotations = table.add("rotations", bodies, 3, 3);
    velocities = table.add("velocities", bodies, 3);
    angular_velocities = table.add("angular_velocities", bodies, 3);
    ground_forces = table.add("ground_forces", bodies, 3);
    self_forces = table.add("self_forces", bodies, 3);
    clearances = table.add("clearances", bodies);
    ground_height = table.add("ground_height");
  }
};

constexpr int kContactRows = 17;

// MuJoCo's mjData, by its names and without the world body. Bit i of `wanted` asks for the i-th field; others are -1.
struct DynamicsRows {
  Index qpos, qvel, diverged, centre_of_mass, xpos, xmat, xipos, cinert, cvel, cacc, cfrc_ext, cfrc_int;
  Index qacc, actuator_force, qfrc_actuator, qfrc_constraint, self_contacts, ground_contacts, limit_contacts;

  template <class Real, class Layout>
  DynamicsRows(const Model<Real>& model, Layout&& table, unsigned wanted) {
    const int bodies = model.bodies.size, dofs = model.dofs.size;
    const auto add = [&](const char* name, auto... shape) {
      const Index row = wanted & 1 ? table.add(name, shape...) : -1;
      return wanted >>= 1, row;
    };
    qpos = add("qpos", model.qpos_size), qvel = add("qvel", dofs), diverged = add("diverged");
    centre_of_mass = add("centre_of_mass", 3);
    xpos = add("xpos", bodies, 3), xmat = add("xmat", bodies, 3, 3), xipos = add("xipos", bodies, 3);
    cinert = add("cinert", bodies, 10), cvel = add("cvel", bodies, 6), cacc = add("cacc", bodies, 6);
    cfrc_ext = add("cfrc_ext", bodies, 6), cfrc_int = add("cfrc_int", bodies, 6);
    qacc = add("qacc", dofs), actuator_force = add("actuator_force", model.actuators.size);
    qfrc_actuator = add("qfrc_actuator", dofs), qfrc_constraint = add("qfrc_constraint", dofs);
    self_contacts = add("self_contacts", model.slots[kSelf], kContactRows);
    ground_contacts = add("ground_contacts", model.slots[kGround], kContactRows);
    limit_contacts = add("limit_contacts", model.slots[kLimit], kContactRows);
  }
};

// For each kind of constraint: the count of overlaps, their total depth and the deepest.
struct OverlapRows {
  Index of_kind[kConstraintKinds];

  template <class Real, class Layout>
  OverlapRows(const Model<Real>&, Layout&& table) {
    of_kind[kLimit] = table.add("limits", 3);
    of_kind[kSelf] = table.add("self", 3);
    of_kind[kGround] = table.add("ground", 3);
  }
};

}  // namespace surefoot
