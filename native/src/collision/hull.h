// Look-ups in the tables of convex hulls. Each world has its own hull, and reads only the few entries that it needs.
#pragma once

#include "math/vectors.h"
#include "model/geometry.h"

namespace surefoot {

// Calls `visit(lane)` for each world whose bit is set.
template <class Visit>
SUREFOOT_INLINE void for_lanes(unsigned lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1) visit(__builtin_ctz(lanes));
}

template <class Lane, class Number>
SUREFOOT_INLINE void put(Vec3<Lane>& to, int lane, const Number* from) {
  for (int i = 0; i < 3; ++i) at(i == 0 ? to.x : i == 1 ? to.y : to.z, lane) = RealOf<Lane>(from[i]);
}

// A lane of table entries: `entry(i)` for each world's own whole number i.
template <class Lane, class Entry>
SUREFOOT_INLINE Lane gather(const Lane& index, Entry entry) {
  const auto whole = __builtin_convertvector(index, typename LaneOf<int, width<Lane>>::type);
  Lane result{};
#pragma GCC unroll 16
  for (int lane = 0; lane < width<Lane>; ++lane) result[lane] = RealOf<Lane>(entry(whole[lane]));
  return result;
}

// Directions and points are in the hull's own frame. Worlds that are not `wanted` get the tables' first entries.
template <class Lane>
struct HullView {
  using Real = RealOf<Lane>;
  using Four =
      typename LaneOf<Real, 4>::type;  // a choice between these takes no branch, which would be as good as random
  const Hulls<Real>* tables;
  Lane index;

  struct Vertex {
    Lane number;
    Vec3<Lane> position;
  };

  // In N hulls at once. A look-up mostly waits for memory, so each stage is a loop of its own, whose waits overlap.
  template <int N>
  [[gnu::noinline, gnu::flatten]] static void find_farthest(const HullView* const (&views)[N],
                                                            const Vec3<Lane> (&directions)[N], Mask<Lane> wanted,
                                                            Vertex (&found)[N]) {
    const Hulls<Real>& tables = *views[0]->tables;
    const unsigned lanes = bits<Lane>(wanted);
    Whole side[N], u[N], v[N];
    unrolled<N>([&](int k) { find_on_cube(directions[k], side[k], u[k], v[k]), found[k] = Vertex{}; });
    const int* ranges[N][width<Lane>];
    for_lanes(lanes, [&](int lane) {
      unrolled<N>([&](int k) {
        const Hull& hull = tables.hulls[int(at(views[k]->index, lane))];
        const int count = hull.sectors, row = side[k][lane] * count + (u[k][lane] * count >> kCubeBits);
        const int* range = ranges[k][lane] =
            &tables.sector_starts[hull.first_sector + row * count + (v[k][lane] * count >> kCubeBits)];
        __builtin_prefetch(&tables.sector_vertices[range[0]]),
            __builtin_prefetch(&tables.sector_vertices[range[1] - 1]);
      });
    });
    for_lanes(lanes, [&](int lane) {
      unrolled<N>([&](int k) {
        const Vec3<Lane>& d = directions[k];
        const auto [group, place] =
            views[k]->farthest_of(ranges[k][lane][0], ranges[k][lane][1], at(d.x, lane), at(d.y, lane), at(d.z, lane));
        const Real position[3] = {group->x[place], group->y[place], group->z[place]};
        at(found[k].number, lane) = group->number[place], put(found[k].position, lane, position);
      });
    });
  }

  Vertex farthest(const Vec3<Lane>& d, Mask<Lane> wanted) const {
    Vertex found[1];
    find_farthest({this}, {d}, wanted, found);
    return found[0];
  }

  [[gnu::noinline]] Vec3<Lane> position(const Lane& vertex) const {
    Vec3<Lane> result;
    for (int lane = 0; lane < width<Lane>; ++lane) put(result, lane, tables->vertices[int(at(vertex, lane))].position);
    return result;
  }

  // Of the corners at a vertex, the one whose normal or edge points most nearly along a direction.
  [[gnu::noinline, gnu::flatten]] Lane best_corner(const Lane& vertex, Real (HullCorner<Real>::*vector)[3],
                                                   const Vec3<Lane>& d, Mask<Lane> wanted) const {
    Lane result{};
    for_lanes(bits<Lane>(wanted), [&](int lane) {
      const HullVertex<Real>* own = &tables->vertices[int(at(vertex, lane))];
      Four most = Four{} - Real(1e30), best{}, corner = Four{} + Real(own->first_corner);
      for (int i = own->first_corner; i < own[1].first_corner; ++i, corner += 1) {
        const Real* v = tables->corners[i].*vector;
        const Four reach = Four{} + (v[0] * at(d.x, lane) + v[1] * at(d.y, lane) + v[2] * at(d.z, lane));
        best = reach > most ? corner : best, most = reach > most ? reach : most;
      }
      at(result, lane) = best[0];
    });
    return result;
  }

  // The normal and the vertices of a corner's face. Returns how many vertices the largest of those faces has.
  [[gnu::noinline, gnu::flatten]] int outline(const Lane& corner, Mask<Lane> wanted, Vec3<Lane>& normal,
                                              Vec3<Lane>* vertices) const {
    const auto face = [&](int lane) { return &tables->faces[tables->corners[int(at(corner, lane))].face]; };
    int size = 3;
    for_lanes(bits<Lane>(wanted), [&](int lane) { size = face(lane)->size > size ? face(lane)->size : size; });
    for (int lane = 0; lane < width<Lane>; ++lane) {
      const HullFace<Real>* own = face(lane);
      put(normal, lane, own->normal);
      for (int i = 0; i < size; ++i) put(vertices[i], lane, tables->vertices[own->vertices[i]].position);
    }
    return size;
  }

 private:
  using Whole = typename LaneOf<int, width<Lane>>::type;
  static constexpr int kCubeBits = 22;

  // The side of a cube that a direction points at, and where on it, in parts of 2^kCubeBits.
  static void find_on_cube(const Vec3<Lane>& d, Whole& side, Whole& u, Whole& v) {
    const Mask<Lane> x = (abs(d.x) >= abs(d.y)) & (abs(d.x) >= abs(d.z)), y = ~x & (abs(d.y) >= abs(d.z));
    const Vec3<Lane> turned = select(x, d, select(y, Vec3<Lane>{d.y, d.z, d.x}, Vec3<Lane>{d.z, d.x, d.y}));
    const Lane axis = select(x, Lane{}, select(y, splat<Lane>(2), splat<Lane>(4)));
    side = __builtin_convertvector(axis + masked(turned.x < 0, splat<Lane>(1)), Whole);
    constexpr Real half = 1 << (kCubeBits - 1);
    const Lane scale = half / abs(turned.x), last = splat<Lane>(2 * half - 1);
    u = __builtin_convertvector(clamp(turned.y * scale + half, Lane{}, last), Whole);
    v = __builtin_convertvector(clamp(turned.z * scale + half, Lane{}, last), Whole);
  }

  struct Place {
    const SectorVertices<Real>* group;
    int place;
  };

  Place farthest_of(int first, int end, Real x, Real y, Real z) const {
    const SectorVertices<Real>* groups = &tables->sector_vertices[first];
    Four most = Four{} - Real(1e30), best{}, places{0, 1, 2, 3};
    for (int i = 0; i < end - first; ++i, places += 4) {
      Four own[3];
      __builtin_memcpy(own, groups + i, sizeof own);
      const Four reach = own[0] * x + own[1] * y + own[2] * z;
      best = reach > most ? places : best, most = reach > most ? reach : most;
    }
    const Four across{most[2], most[3], most[0], most[1]}, rivals{best[2], best[3], best[0], best[1]};
    best = across > most ? rivals : best, most = across > most ? across : most;
    const Four beside{most[1], most[0], most[3], most[2]}, neighbours{best[1], best[0], best[3], best[2]};
    const int place = int((beside > most ? neighbours : best)[0]);
    return {groups + (place >> 2), place & 3};
  }
};

}  // namespace surefoot
