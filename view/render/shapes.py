"""Spheres, capsules and boxes, by casting rays: each shape is tried only in its own rectangle of the picture.

All of it is in the camera's frame, where a ray is t (u, v, 1) and t is the depth.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..figure import GHOST_OPACITY, Figure
from .camera import Camera

SAMPLES = 2  # rays along a pixel's side, which smooth the edges
_BIAS = np.float32(0.9997)  # a ghost that coincides with a solid shape stays behind it, and does not flicker
CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))  # anticlockwise


class _Shapes(NamedTuple):
    centres: np.ndarray
    rotations: np.ndarray
    half_sides: np.ndarray
    radii: np.ndarray
    colours: np.ndarray
    ghosts: np.ndarray


def window(low: np.ndarray, high: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Left, top, right and bottom of the picture's whole pixels between two corners."""
    return np.concatenate([np.floor(low).clip(0, size), np.ceil(high).clip(0, size)], axis=-1).astype(int)


def draw_shapes(
    picture: np.ndarray, camera: Camera, figures: Sequence[Figure], floor: float, light: np.ndarray
) -> None:
    """Solid shapes hide what is behind them. The ghosts' nearest surface is then laid over them, like tinted glass."""
    shapes = _Shapes(
        camera.local(np.concatenate([figure.centres for figure in figures])),
        camera.axes @ np.concatenate([figure.rotations for figure in figures]),
        np.concatenate([figure.half_sides for figure in figures]),
        np.concatenate([figure.radii for figure in figures]),
        np.concatenate([figure.colours for figure in figures]),
        np.concatenate([np.full(len(figure.radii), figure.ghost) for figure in figures]),
    )
    windows = _windows(shapes, camera)
    seen = (windows[:, 2:] > windows[:, :2]).all(axis=1)
    if not seen.any():
        return
    (left, top), (right, bottom) = windows[seen, :2].min(axis=0).tolist(), windows[seen, 2:].max(axis=0).tolist()
    windows = (SAMPLES * (windows - (left, top, left, top))).tolist()
    u, v = camera.rays(SAMPLES)
    u, v = u[SAMPLES * left : SAMPLES * right], v[SAMPLES * top : SAMPLES * bottom]
    # A depth's last bits give way to its shape's index plus one, so that one `minimum` keeps both. As unsigned
    # integers, positive floats keep their order, and come before negative ones (behind the eye) and NaN (a miss).
    index_bits = np.uint32((1 << len(windows).bit_length()) - 1)
    depths = camera.floor_depths(v, floor)[:, None]

    for chosen, opacity in ((seen & ~shapes.ghosts, 1.0), (seen & shapes.ghosts, GHOST_OPACITY)):
        if not chosen.any():
            continue
        keys = np.empty((len(v), len(u)), np.uint32)
        keys[:] = (depths * _BIAS).view(np.uint32) & ~index_bits
        with np.errstate(invalid="ignore", divide="ignore"):
            for index in np.flatnonzero(chosen).tolist():
                x0, y0, x1, y1 = windows[index]
                meet = _meet_capsule if shapes.radii[index] > 0 else _meet_box
                found = meet(shapes, index, u[x0:x1], v[y0:y1, None]).view(np.uint32)
                found &= ~index_bits
                found |= index + 1
                np.minimum(keys[y0:y1, x0:x1], found, out=keys[y0:y1, x0:x1])
        depths, nearest = keys.view(np.float32), keys & index_bits
        pixels, samples, edges = _choose_samples(nearest)
        rows, columns = np.divmod(samples, len(u))
        t, owners = depths.take(samples), nearest.take(samples).astype(np.intp)
        normals = _normals(shapes, owners - 1, np.stack([t * u.take(columns), t * v.take(rows), t]))
        colours = _shade(_gather(shapes.colours, owners - 1), normals, camera.axes[:, 2], camera.axes @ light)
        cover = (owners > 0) * np.float32(opacity)
        _blend(picture, (pixels[0] + top) * camera.width + pixels[1] + left, colours, cover, edges)


def _windows(shapes: _Shapes, camera: Camera) -> np.ndarray:
    """Each shape lies within the balls, of its radius, at its eight corners."""
    corners = shapes.centres[:, None] + (shapes.half_sides[:, None] * CORNERS) @ shapes.rotations.mT
    across, depth, radii = corners[..., :2], corners[..., 2:], shapes.radii[:, None, None]
    nearest, farthest = np.maximum(depth - radii, camera.near), np.maximum(depth + radii, camera.near)
    low = np.minimum((across - radii) / nearest, (across - radii) / farthest).min(axis=1)
    high = np.maximum((across + radii) / nearest, (across + radii) / farthest).max(axis=1)
    size = (camera.width, camera.height)
    ahead = (depth + radii).max(axis=1) > camera.near
    return window(low * camera.focal + np.divide(size, 2), high * camera.focal + np.divide(size, 2), size) * ahead


def _meet_capsule(shapes: _Shapes, index: int, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """A ray enters a capsule where it enters one ball on its axis.

    That ball is level with the ray's entry into the endless cylinder, or else the one at the nearer end.
    """
    (cx, cy, cz), (ax, ay, az) = shapes.centres[index].tolist(), shapes.rotations[index, :, 2].tolist()
    radius, half = float(shapes.radii[index]), float(shapes.half_sides[index, 2])
    ray_ray, ray_centre = u * u + (v * v + 1), cx * u + (cy * v + cz)
    outside = cx * cx + cy * cy + cz * cz - radius * radius
    if half:
        ray_axis, level = ax * u + (ay * v + az), cx * ax + cy * ay + cz * az
        a = ray_ray - ray_axis * ray_axis + 1e-7
        b = ray_centre - level * ray_axis
        skew = (cy * az - cz * ay) * u + ((cz * ax - cx * az) * v + (cx * ay - cy * ax))
        entry = (b - np.sqrt(radius * radius * a - skew * skew)) / a
        along = (entry * ray_axis - level).clip(-half, half)
        ray_centre += along * ray_axis
        outside = outside + along * (along + 2 * level)
    return (ray_centre - np.sqrt(ray_centre * ray_centre - ray_ray * outside)) / ray_ray


def _meet_box(shapes: _Shapes, index: int, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """A ray is in a box from its last entry into one of the three slabs until its first exit."""
    axes = shapes.rotations[index].T
    entry, leaving = np.float32(-np.inf), np.float32(np.inf)
    slabs = zip(axes.tolist(), (axes @ shapes.centres[index]).tolist(), shapes.half_sides[index].tolist(), strict=True)
    for (x, y, z), level, half in slabs:
        slowness = 1 / (x * u + (y * v + z))
        middle, spread = level * slowness, half * abs(slowness)
        entry, leaving = np.fmax(entry, middle - spread), np.fmin(leaving, middle + spread)
    return np.where(entry <= leaving, entry, np.nan)


def _choose_samples(nearest: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, int]:
    """Shading costs most, so a pixel within one shape is shaded at one sample, and only a pixel on an edge at all.

    Gives the pixels' rows and columns, their samples' flat indices, and how many are on edges: those come last.
    """
    first = np.ascontiguousarray(nearest[::SAMPLES, ::SAMPLES])
    places = list(itertools.product(range(SAMPLES), repeat=2))
    mixed = np.zeros(first.shape, bool)
    for row, column in places[1:]:
        mixed |= nearest[row::SAMPLES, column::SAMPLES] != first
    inner, edge = np.flatnonzero((first > 0) & ~mixed), np.flatnonzero(mixed)
    rows, columns = np.divmod(np.concatenate([inner, edge]), first.shape[1])
    samples = SAMPLES * (rows * nearest.shape[1] + columns)
    others = [samples[len(inner) :] + row * nearest.shape[1] + column for row, column in places[1:]]
    return (rows, columns), np.concatenate([samples, *others]), len(edge)


def _shade(paint: np.ndarray, normals: np.ndarray, up: np.ndarray, sun: np.ndarray) -> np.ndarray:
    """Sun, sky, a highlight, and darker edges that part one limb from the next. From 0 to 255."""
    eye = np.array([0, 0, -1])
    halfway = (sun + eye) / np.linalg.norm(sun + eye)
    to_sun, to_sky, to_eye, gloss = np.einsum("di,is->ds", np.array([sun, up, eye, halfway], np.float32), normals)
    brightness = (168 + 33 * to_sky + 107 * np.maximum(to_sun, 0)) * (0.76 + 0.24 * to_eye)
    gloss = np.maximum(gloss, 0.5)
    for _ in range(5):
        gloss *= gloss
    return np.minimum(paint * brightness + 46 * gloss, 255)


def _blend(picture: np.ndarray, pixels: np.ndarray, colours: np.ndarray, cover: np.ndarray, edges: int) -> None:
    """Lay the samples of `_choose_samples` over the picture, averaging those of each pixel on an edge."""
    inner = len(pixels) - edges
    layer = np.vstack([colours * cover, cover])
    layer[:, inner : len(pixels)] = layer[:, inner:].reshape(4, SAMPLES**2, edges).mean(axis=1)
    *channels, cover = layer[:, : len(pixels)]
    values = picture.reshape(-1)
    for index, channel in enumerate(channels):
        places = 3 * pixels + index
        values[places] = (channel + (1 - cover) * values.take(places) + 0.5).astype(np.uint8)


def _normals(shapes: _Shapes, owners: np.ndarray, points: np.ndarray) -> np.ndarray:
    offsets = points - _gather(shapes.centres, owners)
    axis, half = _gather(shapes.rotations[:, :, 2], owners), _gather(shapes.half_sides[:, 2], owners)
    normals = offsets - axis * np.einsum("is,is->s", offsets, axis).clip(-half, half)
    if not shapes.radii.all():
        flat = np.flatnonzero((shapes.radii == 0)[owners])
        rotations = shapes.rotations[owners[flat]]
        shares = np.einsum("is,sij->sj", offsets[:, flat], rotations) / shapes.half_sides[owners[flat]]
        each, face = np.arange(len(flat)), abs(shares).argmax(axis=1)
        normals[:, flat] = rotations[each, :, face].T * shares[each, face]
    return normals / np.sqrt(np.einsum("is,is->s", normals, normals) + 1e-30)


def _gather(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each sample's shape's value, with the samples last."""
    return np.ascontiguousarray(values.T, np.float32).take(owners, axis=-1, mode="wrap")
