// Convex hulls and terrain, which all worlds share. native/compile/shapes.py and terrain.py fill them.
#pragma once

#include "model/span.h"

namespace surefoot {

// In the order in which a pair lists its two geoms, which is MuJoCo's.
enum GeomKind { kSphere, kCapsule, kEllipsoid, kCylinder, kBox, kMesh, kHeightField };

constexpr int kPolygonSize = 16;                 // the most vertices of a flat face
constexpr int kPairFeatures = 3 * kPolygonSize;  // how many features tell apart the contacts of two shapes
constexpr int kFieldPeriod = 16;                 // a height field's features repeat after this many cells
constexpr int kFieldFeatures = kFieldPeriod * kFieldPeriod * 2 * 4;
constexpr int kTile = 8;  // a height field keeps the greatest height of each square of this many cells

// Directions are divided as the squares of a cube's faces are (a cube map). Each sector lists the few vertices that can
// be the farthest in a direction within it.
struct Hull {
  int first_vertex;
  int first_face, end_face;
  int first_sector, sectors;  // along each side of the cube
  float origin[3];            // of its geom
};

// Four of a sector's vertices, which one instruction compares. The last fills what is left.
template <class Real>
struct SectorVertices {
  Real x[4], y[4], z[4], number[4];
};

// In the frame of its geom's `Shape`.
template <class Real>
struct HullVertex {
  Real position[3];
  int first_corner;  // its corners end where those of the next vertex begin
};

// Where a face meets a vertex.
template <class Real>
struct HullCorner {
  Real normal[3], edge[3];  // the face's normal, and the direction of its edge from here
  int face;
  int next;         // the vertex at that edge's other end
  int partners[3];  // with this vertex, the face's largest quadrilateral; a triangle's last is -1
};

template <class Real>
struct HullFace {
  Real normal[3], offset;
  int size;
  int vertices[kPolygonSize];  // anticlockwise from outside; the last one fills the rest
};

template <class Real>
struct Hulls {
  Span<Hull> hulls;
  Span<HullVertex<Real>> vertices;
  Span<HullCorner<Real>> corners;
  Span<HullFace<Real>> faces;
  Span<int> sector_starts;
  Span<SectorVertices<Real>> sector_vertices;
};

// Each cell is two triangles, which share the diagonal from its first vertex. Each tops a prism.
struct HeightField {
  int rows, columns;
  int first_height, first_tile;
  double spacing[2];
  double scale, bottom;
};

// A static geom. It is in double precision, since it may be far from the origin.
struct Obstacle {
  double low[3], high[3];  // the box around it
  int first_cell[2];       // of the grid
  int group;               // those of one group have the same kind, height field and material
  int kind;
  int table;  // its hull or height field
  int material;
  int first_feature;
  double centre[3];  // a height field's is below its first vertex
  double axes[3][3];
  double half[3], radius;  // as in `Shape`
};

// The broad phase: square cells over x and y, each with a list of the obstacles that reach into it.
struct Grid {
  double origin[2], inverse_spacing;
  int size[2];
  double margin;  // the largest of any contact with terrain
  double lowest;  // the ground's height where nothing lies below
  int has_plane;
};

struct Terrain {
  Grid grid;
  Span<int> cell_starts, cell_items;
  Span<Obstacle> obstacles;
  Span<int> candidates;  // for each material and then each geom: the ground candidate, or -1
  Span<HeightField> fields;
  Span<float> heights;  // every field's vertices and tiles, from 0 to 1
};

}  // namespace surefoot
