// The soft law's contacts: MuJoCo's, at the level of speeds.
#pragma once

#include "constraint/cones.h"
#include "constraint/jacobians.h"
#include "constraint/warm_start.h"

namespace surefoot {

// The directions of a contact's force rows, and the axes of its torque rows, each times its friction coefficient.
template <class Lane>
struct ScaledFrame {
  const Mat3<Lane>& unit;
  Lane scale[6];

  ScaledFrame(const Mat3<Lane>& unit, const Slot<Lane>& slot, bool wide) : unit(unit) {
    scale[0] = masked(slot.key > 0, splat<Lane>(1)), scale[1] = slot.friction,
    scale[2] = wide ? slot.second_friction : slot.friction;
    (wide ? slot.turning_friction : Vec3<Lane>{}).store(scale + 3);
  }
  Mat3<Lane> forces() const { return {unit.x * scale[0], unit.y * scale[1], unit.z * scale[2]}; }
  Mat3<Lane> torques() const { return {unit.x * scale[3], unit.y * scale[4], unit.z * scale[5]}; }
};

template <int N, int Kind, class Lane>
SUREFOOT_PASS void build_cone(Block<Lane>& block, const Slot<Lane>& slot, const LastStep<Lane>& last) {
  const auto& model = block.model;
  const Law law = N == 6 ? (model.elliptic ? kWideElliptic : kWidePyramid) : (model.elliptic ? kElliptic : kPyramid);
  Cone<Lane>& cone = block.cones[block.rows_count];
  const ScaledFrame<Lane> frame(slot.frame, slot, model.wide_contacts);
  Rows<Lane>* rows = &contact_rows<Kind>(block, law, slot, forces_at(frame.forces(), slot.point));
  Lane impulse[6];
  frame.unit.transposed_times(last.impulse(slot)).store(impulse);
  if (N == 6) {
    const Mat3<Lane> axes = frame.torques();
    const Vec3<Lane> none{};
    contact_rows<Kind>(block, law, slot, {{{axes.x, none}, {axes.y, none}, {axes.z, none}}});
    frame.unit.transposed_times(last.torque(slot)).store(impulse + 3);
  }
  Mask<Lane> present[N];
  for (int j = 1; j < N; ++j)
    present[j] = frame.scale[j] > 0, impulse[j] = masked(present[j], impulse[j] / frame.scale[j]);
  present[1] = Lane{} == 0;  // a frictionless contact pushes along this pair of edges

  cone.regularisation = slot.firmness;
  cone.friction_regularisation = slot.firmness * slot.friction * slot.friction * model.inverse_impratio;
  const int unknowns = model.elliptic ? N : 2 * (N - 1);
  Lane* regularisation = add_unknowns(block, *rows, unknowns);
  for (int j = 0; j < unknowns; ++j)
    regularisation[j] = model.elliptic && j ? cone.friction_regularisation : slot.firmness;
  if (model.elliptic) {
    for (int j = 0; j < N; ++j) rows->impulse[j] = impulse[j];
  } else {
    spread_over_edges<N>(impulse, present, rows->impulse);
  }

  for (int j = 0; j < N; j += 3) {
    const WarmStarted<true, Lane> own(block, rows[j / 3], Vec3<Lane>::load(impulse + j));
    (own.speed * -slot.damping).store(cone.target + j);
    cone(j, j) = own.gram.xx, cone(j + 1, j + 1) = own.gram.yy, cone(j + 2, j + 2) = own.gram.zz;
    cone(j + 1, j) = own.gram.xy, cone(j + 2, j) = own.gram.xz, cone(j + 2, j + 1) = own.gram.yz;
  }
  cone.target[0] += slot.target;
  if (N == 6) {
    Mat3<Lane> between{};
    const auto add = [&](const Vec3<Lane>& force, const Vec3<Lane>& torque) {
      between += {force * torque.x, force * torque.y, force * torque.z};
    };
    for (int i = rows->begin, k = rows[1].begin; i < rows->end; ++i, ++k) add(block.entry[i], block.entry[k]);
    for (int dof = 0; model.floating && dof < kRootDofs; ++dof) add(rows->root[dof], rows[1].root[dof]);
    between.x.store(&cone(3, 0)), between.y.store(&cone(4, 0)), between.z.store(&cone(5, 0));
  }
  model.elliptic ? prepare_elliptic<N>(cone) : prepare_pyramid<N>(cone, present);
}

template <int Kind, class Lane>
SUREFOOT_PASS void build_cones(Block<Lane>& block) {
  const LastStep<Lane> last(block, Kind);
  for (Slot<Lane>*slot = block.slots[Kind].items, *end = slot + block.slots[Kind].count; slot < end; ++slot) {
    slot->frame = contact_frame(*slot);  // apart from the rest, which would wait for it
  }
  for (int index = 0; index < block.slots[Kind].count; ++index) {
    const Slot<Lane>& slot = block.slots[Kind].items[index];
    const Vec3<Lane>& turning = slot.turning_friction;
    const bool wide = block.model.wide_contacts && any<Lane>(turning.x + turning.y + turning.z > 0);
    wide ? build_cone<6, Kind>(block, slot, last) : build_cone<3, Kind>(block, slot, last);
  }
}

// The force and the torque that a solved cone gives, in the world's axes.
template <class Lane>
Wrench<Lane> cone_impulse(const Block<Lane>& block, const Slot<Lane>& slot, const Rows<Lane>& rows) {
  const ScaledFrame<Lane> frame(slot.frame, slot, block.model.wide_contacts);
  Lane own[6] = {};
  if (rows.law == kPyramid) sum_edges<3>(rows.impulse, own);
  if (rows.law == kWidePyramid) sum_edges<6>(rows.impulse, own);
  if (block.model.elliptic) Vec3<Lane>::load(rows.impulse).store(own);
  if (rows.law == kWideElliptic) Vec3<Lane>::load(rows.impulse + 3).store(own + 3);
  const Vec3<Lane> torque = block.model.wide_contacts ? frame.torques() * Vec3<Lane>::load(own + 3) : Vec3<Lane>{};
  return {torque, frame.forces() * Vec3<Lane>::load(own)};
}

}  // namespace surefoot
