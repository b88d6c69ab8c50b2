"""A script that reads an FBX file from standard input, and writes its nodes and keys to standard output.

ufbx 0.0.5 crashes when its objects are collected, so all of them are kept, and the process ends without cleaning up.
"""

import gc
import os
import pickle
import sys
from array import array
from typing import Any

_KEPT: list[Any] = []


def _keep(value: Any) -> Any:
    _KEPT.append(value)
    return value


def _numbers(path: str, value: Any) -> tuple[float, ...]:
    return (value.w, value.x, value.y, value.z) if path == "rotation" else tuple(value)


def _keyed_span(stack: Any, fps: float) -> tuple[float, float]:
    """A take may begin long before its first key. A capture, keyed at every frame, begins when most curves do."""
    values = [value for layer in map(_keep, _keep(stack.layers)) for value in map(_keep, _keep(layer.anim_values))]
    curves = [curve for value in values for curve in map(_keep, _keep(value.curves)) if curve]
    spans = [(curve.min_time, curve.max_time, len(_keep(curve.keyframes))) for curve in curves]
    spans = [(start, end, keys) for start, end, keys in spans if start < end] or [(0.0, 0.0, 0)]
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    dense = sorted(start for start, end, keys in spans if keys > 0.9 * (end - start) * fps)
    if len(dense) > len(spans) / 2:
        first = dense[len(dense) // 2]
    start, end = max(first, stack.time_begin), min(last, stack.time_end)
    return (start, end) if start < end else (first, last)


def _read_take(baked: Any, place: dict[int, int]) -> dict[tuple[int, str], bytes]:
    """For each node and path, rows of a time and a value."""
    tracks = {}
    for node in map(_keep, _keep(baked.nodes)):
        for path in ("translation", "rotation", "scale"):
            keys = map(_keep, _keep(getattr(node, f"{path}_keys")))
            rows = array("d", [number for key in keys for number in (key.time, *_numbers(path, key.value))])
            if rows and node.typed_id in place:
                tracks[place[node.typed_id], path] = rows.tobytes()
    return tracks


def _read_scene(data: bytes) -> dict[str, Any]:
    import ufbx

    inherit = ufbx.InheritModeHandling.COMPENSATE  # so that every child takes its parent's scale, as in glTF
    scene = _keep(ufbx.load_memory(data, ignore_geometry=True, ignore_embedded=True, inherit_mode_handling=inherit))
    settings = _keep(scene.settings)
    nodes = sorted(map(_keep, _keep(scene.nodes)), key=lambda node: node.node_depth)
    nodes = [node for node in nodes if len(_keep(node.children)) or not (node.mesh or node.camera or node.light)]
    place = {node.typed_id: index for index, node in enumerate(nodes)}
    fps = settings.frames_per_second if 1 <= settings.frames_per_second <= 1000 else 30.0
    takes = []
    for stack in map(_keep, _keep(scene.anim_stacks)):
        baked = _keep(ufbx.bake_anim(scene, _keep(stack.anim), resample_rate=fps))
        takes.append((stack.name, _keyed_span(stack, fps), _read_take(baked, place)))
    return {
        "names": [node.name or "Scene" for node in nodes],
        "parents": [place[_keep(node.parent).typed_id] if node.node_depth else -1 for node in nodes],
        "rest": {
            path: array(
                "d", [x for node in nodes for x in _numbers(path, getattr(node.local_transform, path))]
            ).tobytes()
            for path in ("translation", "rotation", "scale")
        },
        "takes": takes,
        "fps": fps,
        "unit": settings.unit_meters,
        "up": int(settings.axes.up),
    }


if __name__ == "__main__":
    gc.disable()
    try:
        sys.stdout.buffer.write(pickle.dumps(_read_scene(_keep(sys.stdin.buffer.read()))))
        sys.stdout.flush()
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
