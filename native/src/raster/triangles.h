// Triangles into a z-buffer. In a view's frame x is right, y is down and z is ahead.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace surefoot::raster {

struct Point {
  double x, y, z;
};
inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Point operator*(double s, Point a) { return {s * a.x, s * a.y, s * a.z}; }
inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Point cross(Point a, Point b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
inline Point unit(Point a) { return 1 / std::sqrt(dot(a, a) + 1e-300) * a; }
inline Point point_at(const float* xyz) { return {xyz[0], xyz[1], xyz[2]}; }

// An affine map, by its columns.
struct Transform {
  Point x, y, z, origin;

  Point turn(Point p) const { return p.x * x + p.y * y + p.z * z; }
  Point operator()(Point p) const { return turn(p) + origin; }
  Point normal(Point n) const { return unit(n.x * cross(y, z) + n.y * cross(z, x) + n.z * cross(x, y)); }
};

// A mesh, placed in the view's frame.
struct Instance {
  const float *vertices, *normals;
  const std::int32_t* faces;  // anticlockwise from outside
  std::size_t vertex_count, face_count;
  bool closed;  // then its back faces are never seen
  Transform transform;
};

// The first sample at or after a coordinate, from 0 to `count`. Sample i is at i + 1/2, and NaN gives 0.
inline int first_sample(double at, int count) {
  return count - static_cast<int>(count + 0.5 - std::min(std::max(0.5, at), count + 0.5));
}

// Calls `span(row, first, end, z, slope)` for each row of the samples inside a triangle, where z is at the first.
// Neighbours compute their common edge alike, so no sample falls between them.
template <class Span>
void scan(Point a, Point b, Point c, bool closed, int width, int height, Span&& span) {
  const Point normal = cross(b - a, c - a);
  if (!(normal.z < 0 || (!closed && normal.z > 0))) return;
  const int top = first_sample(std::min({a.y, b.y, c.y}), height);
  const int bottom = first_sample(std::max({a.y, b.y, c.y}), height);
  if (top == bottom) return;
  if (first_sample(std::min({a.x, b.x, c.x}), width) == first_sample(std::max({a.x, b.x, c.x}), width)) return;
  if (b.y < a.y) std::swap(a, b);
  if (c.y < b.y) std::swap(b, c);
  if (b.y < a.y) std::swap(a, b);
  const double along_x = -normal.x / normal.z, along_y = -normal.y / normal.z;
  const double whole = (c.x - a.x) / (c.y - a.y), upper = (b.x - a.x) / (b.y - a.y), lower = (c.x - b.x) / (c.y - b.y);
  for (int row = top; row < bottom; ++row) {
    const double y = row + 0.5, one = a.x + (y - a.y) * whole;
    const double other = y < b.y ? a.x + (y - a.y) * upper : b.x + (y - b.y) * lower;
    const int first = first_sample(std::min(one, other), width), end = first_sample(std::max(one, other), width);
    if (first < end) span(row, first, end, a.z + (first + 0.5 - a.x) * along_x + (y - a.y) * along_y, along_x);
  }
}

inline void place_vertices(const Instance& mesh, std::vector<Point>& points) {
  points.resize(mesh.vertex_count);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = mesh.transform(point_at(mesh.vertices + 3 * i));
}

// A parallel projection, whose x and y are in samples. Keeps the least z at each.
inline void cast(const std::vector<Instance>& meshes, float* depths, int width, int height) {
  const auto keep_nearer = [=](int row, int first, int end, float z, float slope) {
    float* line = depths + std::size_t(row) * width + first;
    for (int i = 0; i < end - first; ++i) line[i] = std::min(line[i], z + i * slope);
  };
  std::vector<Point> points;
  for (const Instance& mesh : meshes) {
    place_vertices(mesh, points);
    for (const std::int32_t* face = mesh.faces; face != mesh.faces + 3 * mesh.face_count; face += 3) {
      scan(points[face[0]], points[face[1]], points[face[2]], mesh.closed, width, height, keep_nearer);
    }
  }
}

// A pinhole camera, in samples. Its third coordinate is "nearness", 1 / depth, which is linear across a triangle.
struct Pinhole {
  int width, height;
  double focal, near;

  Point project(Point p) const { return {width / 2.0 + focal * p.x / p.z, height / 2.0 + focal * p.y / p.z, 1 / p.z}; }
  Point ray(int column, int row) const {
    return {(column + 0.5 - width / 2.0) / focal, (row + 0.5 - height / 2.0) / focal, 1};
  }

  // `scan` of what is left of a triangle beyond the near plane (Sutherland and Hodgman, 1974).
  template <class Span>
  void scan_clipped(const Point (&corners)[3], bool closed, Span&& span) const {
    Point kept[4];
    int count = 0;
    for (int i = 0; i < 3; ++i) {
      Point from = corners[i], to = corners[(i + 1) % 3];
      const bool inside = from.z >= near;
      if (inside) kept[count++] = project(from);
      if (inside == (to.z >= near)) continue;
      if (!inside) std::swap(from, to);
      kept[count++] = project(from + (near - from.z) / (to.z - from.z) * (to - from));
    }
    for (int i = 2; i < count; ++i) scan(kept[0], kept[i - 1], kept[i], closed, width, height, span);
  }
};

}  // namespace surefoot::raster
