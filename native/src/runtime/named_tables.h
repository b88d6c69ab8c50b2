// A model from its tables, by the names that native/compile/ gives them.
#pragma once

#include "model/model.h"

namespace surefoot {

// `tables.span<Record>(name)` views one table. The caller keeps them alive.
template <class Real, class Tables>
Model<Real> model_of(const Tables& tables) {
  return {tables.template span<Settings<Real>>("settings")[0],
          tables.template span<Body<Real>>("bodies"),
          tables.template span<Joint<Real>>("joints"),
          tables.template span<Dof<Real>>("dofs"),
          tables.template span<Actuator<Real>>("actuators"),
          tables.template span<Geom>("geoms"),
          tables.template span<unsigned long long>("ancestors"),
          {tables.template span<Candidate<Real>>("limits"), tables.template span<Candidate<Real>>("pairs"),
           tables.template span<Candidate<Real>>("grounded")},
          tables.template span<DryFriction<Real>>("dry_friction"),
          tables.template span<Connect<Real>>("connects"),
          tables.template span<Coupling<Real>>("couplings"),
          tables.template span<GeomPair>("pair_geoms"),
          {tables.template span<Hull>("hulls"), tables.template span<HullVertex<Real>>("hull_vertices"),
           tables.template span<HullCorner<Real>>("hull_corners"), tables.template span<HullFace<Real>>("hull_faces"),
           tables.template span<int>("sector_starts"), tables.template span<SectorVertices<Real>>("sector_vertices")},
          {tables.template span<Grid>("grid")[0], tables.template span<int>("cell_starts"),
           tables.template span<int>("cell_items"), tables.template span<Obstacle>("obstacles"),
           tables.template span<int>("terrain_candidates"), tables.template span<HeightField>("height_fields"),
           tables.template span<float>("heights")}};
}

}  // namespace surefoot
