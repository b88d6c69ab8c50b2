// The model's records as numpy types, so that Python fills them by field name.
#pragma once

#include <pybind11/numpy.h>

#include "runtime/named_tables.h"

namespace surefoot {

// Those that are the same in both precisions.
inline void register_plain_records() {
  PYBIND11_NUMPY_DTYPE(Geom, kind, body, ground_candidate, hull, meets_terrain, collides);
  PYBIND11_NUMPY_DTYPE(GeomPair, first, second);
  PYBIND11_NUMPY_DTYPE(Hull, first_vertex, first_face, end_face, first_sector, sectors, origin);
  PYBIND11_NUMPY_DTYPE(HeightField, rows, columns, first_height, first_tile, spacing, scale, bottom);
  PYBIND11_NUMPY_DTYPE(Obstacle, low, high, first_cell, group, kind, table, material, first_feature, centre, axes, half,
                       radius);
  PYBIND11_NUMPY_DTYPE(Grid, origin, inverse_spacing, size, margin, lowest, has_plane);
}

template <class Real>
pybind11::dict register_records() {
  PYBIND11_NUMPY_DTYPE(Body<Real>, parent, children, first_joint, end_joint, first_dof, end_dof, turned, orientation,
                       principal_axes, gravcomp, drag_box);
  PYBIND11_NUMPY_DTYPE(Joint<Real>, kind, qpos, dof, anchored, coordinate, remainder, along, axis, reference);
  PYBIND11_NUMPY_DTYPE(Dof<Real>, parent, children, place, index, subtree_end, joint_last, armature, damping, stiffness,
                       spring_rest, force_range);
  PYBIND11_NUMPY_DTYPE(Actuator<Real>, dof, dofs, servo, filtered, gear, gear_squared, gain, bias, stiffness, damping,
                       control_range, force_range, activation_range, period, filter_step, filter_rate);
  PYBIND11_NUMPY_DTYPE(Softness<Real>, margin, near, deep, inverse_width, midpoint, power, early_scale, late_scale,
                       stiffness, damping, recovery);
  PYBIND11_NUMPY_DTYPE(Candidate<Real>, first, second, body, other_body, dof, other_dof, friction, softness, range);
  PYBIND11_NUMPY_DTYPE(DryFriction<Real>, dof, bound, compliance, damping);
  PYBIND11_NUMPY_DTYPE(Connect<Real>, body, other_body, dof, other_dof, anchor, other_anchor, softness);
  PYBIND11_NUMPY_DTYPE(Coupling<Real>, joint, other_joint, polynomial, softness);
  PYBIND11_NUMPY_DTYPE(Settings<Real>, dt, gravity, ground_normal, pair_margin, reach, air_density, viscosity, wind,
                       plane_candidates, qpos_size, root_slides, floating, remainders, gravcomp, joint_force_ranges,
                       integrator, implicit_damping, implicit_air, bounded_servos, soft, weighted, elliptic, multiccd,
                       inverse_impratio, frictional, wide_contacts, slots, separations, simplices, fewest_sweeps,
                       most_sweeps, tolerance, xpbd_substeps);
  PYBIND11_NUMPY_DTYPE(HullVertex<Real>, position, first_corner);
  PYBIND11_NUMPY_DTYPE(HullCorner<Real>, normal, edge, face, next, partners);
  PYBIND11_NUMPY_DTYPE(HullFace<Real>, normal, offset, size, vertices);
  PYBIND11_NUMPY_DTYPE(SectorVertices<Real>, x, y, z, number);
  using pybind11::dtype;
  pybind11::dict types;
  types["settings"] = dtype::of<Settings<Real>>();
  types["bodies"] = dtype::of<Body<Real>>();
  types["joints"] = dtype::of<Joint<Real>>();
  types["dofs"] = dtype::of<Dof<Real>>();
  types["actuators"] = dtype::of<Actuator<Real>>();
  types["geoms"] = dtype::of<Geom>();
  for (const char* name : {"limits", "pairs", "grounded"}) types[name] = dtype::of<Candidate<Real>>();
  types["dry_friction"] = dtype::of<DryFriction<Real>>();
  types["connects"] = dtype::of<Connect<Real>>();
  types["couplings"] = dtype::of<Coupling<Real>>();
  types["pair_geoms"] = dtype::of<GeomPair>();
  types["hulls"] = dtype::of<Hull>();
  types["hull_vertices"] = dtype::of<HullVertex<Real>>();
  types["hull_corners"] = dtype::of<HullCorner<Real>>();
  types["hull_faces"] = dtype::of<HullFace<Real>>();
  types["sector_vertices"] = dtype::of<SectorVertices<Real>>();
  types["grid"] = dtype::of<Grid>();
  types["obstacles"] = dtype::of<Obstacle>();
  types["height_fields"] = dtype::of<HeightField>();
  return types;
}

// Tables as a dictionary of arrays.
struct NumpyTables {
  pybind11::dict arrays;

  template <class Record>
  Span<Record> span(const char* name) const {
    using Array = pybind11::array_t<Record, pybind11::array::c_style>;
    if (!pybind11::isinstance<Array>(arrays[name]))
      throw pybind11::type_error(std::string(name) + " has the wrong type");
    const auto array = pybind11::reinterpret_borrow<Array>(arrays[name]);
    return {array.data(), static_cast<int>(array.size())};
  }
};

}  // namespace surefoot
