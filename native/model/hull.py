"""A convex hull with fewer vertices, chosen among its own, and how far the rest then stand out."""

import numpy as np

FLAT_SHARE = 0.02  # of the surface, from which a face is one that the shape may rest on
FLAT_ANGLE = 0.002  # rad, within which triangles are one face


def simplified(points: np.ndarray, most: int) -> tuple[np.ndarray, float]:
    """At most `most` of the points, and the largest distance of any point from their hull.

    The corners of the large flat faces come first, so that a sole stays in its plane. Then the point that is farthest
    out is added again and again.
    """
    if len(points) <= most:
        return points, 0.0
    from scipy.spatial import ConvexHull

    whole = ConvexHull(points)
    if len(whole.vertices) <= most:
        return points[whole.vertices], 0.0
    chosen = [*_tetrahedron(points), *_flat_corners(points, whole.simplices, whole.equations, most // 2)]
    chosen, outside = list(dict.fromkeys(chosen)), whole.vertices
    while True:
        hull = ConvexHull(points[chosen])
        heights = points[outside] @ hull.equations[:, :3].T + hull.equations[:, 3]
        tops = heights.max(axis=1)
        out = tops > 1e-7 * np.ptp(points, axis=0).max()
        outside, heights, tops = outside[out], heights[out], tops[out]
        if len(chosen) >= most or not len(outside):
            break
        chosen += outside[_farthest_apart(heights, tops)[: most - len(chosen)]].tolist()
    kept = points[chosen]
    return kept[hull.vertices], _largest_distance(points[outside], kept[hull.simplices], heights)


def _tetrahedron(points: np.ndarray) -> list[int]:
    """Four points that span the others well."""
    chosen = [int(np.square(points - points.mean(axis=0)).sum(axis=1).argmax())]
    rest = points - points[chosen[0]]
    for _ in range(3):
        chosen.append(int(np.square(rest).sum(axis=1).argmax()))
        direction = rest[chosen[-1]] / np.linalg.norm(rest[chosen[-1]])
        rest = rest - np.outer(rest @ direction, direction)
    return chosen


def _flat_corners(points: np.ndarray, triangles: np.ndarray, planes: np.ndarray, most: int) -> list[int]:
    """Of each large face, from the largest down, four corners that span much of it."""
    a, b, c = points[triangles].swapaxes(0, 1)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    seeds = np.argsort(-areas, kind="stable")[:128]
    together = planes[seeds, :3] @ planes[:, :3].T > np.cos(FLAT_ANGLE)
    shares, corners, taken = together @ areas / areas.sum(), [], np.zeros(len(areas), bool)
    for index in np.argsort(-shares, kind="stable"):
        if shares[index] < FLAT_SHARE or len(corners) + 4 > most:
            break
        if not taken[seeds[index]]:
            taken |= together[index]
            face = np.unique(triangles[together[index]])
            corners += face[_quadrilateral(points[face], planes[seeds[index], :3])].tolist()
    return corners


def _quadrilateral(points: np.ndarray, normal: np.ndarray) -> list[int]:
    """Two far points as a diagonal, and the farthest on either side of it."""
    first = np.square(points - points.mean(axis=0)).sum(axis=1).argmax()
    second = np.square(points - points[first]).sum(axis=1).argmax()
    side = points @ np.cross(normal, points[second] - points[first])
    return [int(index) for index in (first, second, side.argmin(), side.argmax())]


def _farthest_apart(heights: np.ndarray, tops: np.ndarray) -> list[int]:
    """The farthest point, and others nearly as far that see none of the same faces, and so stay as far."""
    picks, candidates = [], np.flatnonzero(tops > 0.8 * tops.max())
    while len(candidates):
        picks.append(best := candidates[tops[candidates].argmax()])
        candidates = candidates[~(heights[candidates][:, heights[best] > 0] > 0).any(axis=1)]
    return picks


def _largest_distance(points: np.ndarray, triangles: np.ndarray, heights: np.ndarray) -> float:
    """From a point outside a convex surface, the nearest point is on one of the triangles that it sees."""
    which, face = np.nonzero(heights > 0)
    starts = triangles[face]
    edges, offsets = np.roll(starts, -1, axis=1) - starts, points[which, None] - starts
    along = ((offsets * edges).sum(-1) / np.square(edges).sum(-1)).clip(0, 1)
    to_edges = np.linalg.norm(offsets - along[..., None] * edges, axis=-1).min(axis=1)
    over = ((np.cross(edges, offsets) * np.cross(edges[:, :1], edges[:, 1:2])).sum(-1) > 0).all(axis=1)
    distances = np.full(len(points), np.inf)
    np.minimum.at(distances, which, np.where(over, heights[which, face], to_edges))
    return float(distances.max(initial=0))
