"""A script that reads an FBX file from standard input, and writes its nodes and their poses to standard output.

ufbx 0.0.5 crashes when its objects are collected, so all of them are kept, and the process ends without cleaning up.
Curves are evaluated at each frame. ufbx's baking is not used: it caps the samples between two keys, puts them on a
grid of its own, and leaves out what a curve does beyond its keys.
"""

import gc
import math
import os
import pickle
import sys
from array import array
from collections import Counter
from typing import Any

_KEPT: list[Any] = []
_TRANSFORM = {"Lcl Translation", "Lcl Rotation", "Lcl Scaling", "PreRotation", "PostRotation", "RotationOrder"}
_TRANSFORM |= {"RotationOffset", "RotationPivot", "ScalingOffset", "ScalingPivot"}
_FASTEST = 1000  # frames a second


def _keep(value: Any) -> Any:
    _KEPT.append(value)
    return value


def _each(values: Any) -> list[Any]:
    return _keep(list(_keep(values)))


def _numbers(transform: Any) -> tuple[float, ...]:
    x, y, z, w = transform.rotation
    return (*transform.translation, w, x, y, z, *transform.scale)


def _channels(layer: Any, elements: set[int]) -> list[tuple[int, list[Any]]]:
    """The element and the curves of each of the layer's properties that moves one of `elements`."""
    props = [prop for prop in _each(layer.anim_props) if prop.prop_name in _TRANSFORM]
    channels = [(_keep(prop.element).element_id, _each(_keep(prop.anim_value).curves)) for prop in props]
    return [(element, [curve for curve in curves if curve]) for element, curves in channels if element in elements]


def _silenced(layers: list[Any]) -> list[Any]:
    """The layers that are muted, or left out by another's solo. ufbx would apply them all the same."""
    solo = [_keep(layer.props).find_bool("Solo", False) for layer in layers]
    muted = [_keep(layer.props).find_bool("Mute", False) for layer in layers]
    return [layer for at, layer in enumerate(layers) if muted[at] or (at and any(solo) and not solo[at])]


def _key_rate(curve: Any) -> float:
    return round((len(_keep(curve.keyframes)) - 1) / (curve.max_time - curve.min_time), 4)


def _rate(curves: list[Any], scene_rate: float) -> float:
    """The scene's, unless most curves are keyed at one higher rate, as a capture in a slower scene is."""
    rate, count = max(Counter(map(_key_rate, curves)).items(), key=lambda item: item[1], default=(0, 0))
    return rate if 2 * count > len(curves) and 1.02 * scene_rate < rate <= _FASTEST else scene_rate


def _span(stack: Any, curves: list[Any], fps: float) -> tuple[float, float]:
    """A take may begin long before its first key. A capture, keyed at every frame, begins when most curves do."""
    first, last = min((own.min_time for own in curves), default=0), max((own.max_time for own in curves), default=0)
    dense = sorted(own.min_time for own in curves if _key_rate(own) > 0.9 * fps)
    if len(dense) > len(curves) / 2:
        first = dense[len(dense) // 2]
    moving = [curve for curve in curves if curve.min_value < curve.max_value]
    before = any(_keep(curve.pre_extrapolation).mode for curve in moving)  # it cycles or slopes on, beyond its keys
    after = any(_keep(curve.post_extrapolation).mode for curve in moving)
    start = stack.time_begin if before else max(first, stack.time_begin)
    end = stack.time_end if after else min(last, stack.time_end)
    return (start, end) if start < end else (first, last)


def _read_takes(scene: Any, nodes: list[Any], scene_rate: float, most_poses: int) -> list[dict[str, Any]]:
    """A take that passes `most_poses` is the last, and has no poses."""
    elements, tick = {node.element_id for node in nodes}, _keep(scene.metadata).ktime_second
    takes, total = [], 0
    for stack in _each(scene.anim_stacks):
        layers, anim = _each(stack.layers), _keep(stack.anim)
        if not (channels := [channel for layer in layers for channel in _channels(layer, elements)]):
            continue
        curves = [curve for _, own in channels for curve in own if curve.min_time < curve.max_time]
        fps, keyed = _rate(curves, scene_rate), {element for element, _ in channels}
        start, end = _span(stack, curves, fps)
        frames = math.floor((end - start) * fps + 0.06) + 1
        take = {"name": stack.name, "fps": fps, "frames": frames, "poses": {}}
        take["keyed"] = [index for index, node in enumerate(nodes) if node.element_id in keyed]
        take["silenced"] = [layer.name for layer in _silenced(layers) if _channels(layer, elements)]
        takes.append(take)
        if (total := total + frames) * len(nodes) > most_poses:
            break
        times = [round((start + frame / fps) * tick) / tick for frame in range(frames)]  # so that steps fall on keys
        for index, node in enumerate(nodes):
            if node.element_id in keyed or (node.node_depth and _keep(_keep(node.parent).scale_helper)):
                poses = (_numbers(node.evaluate_transform(anim, time)) for time in times)
                take["poses"][index] = array("d", (number for pose in poses for number in pose)).tobytes()
    return takes


def _read_scene(data: bytes, most_poses: int) -> dict[str, Any]:
    import ufbx

    options: dict[str, Any] = {"ignore_geometry": True, "ignore_embedded": True, "file_format": ufbx.FileFormat.FBX}
    options["inherit_mode_handling"] = ufbx.InheritModeHandling.COMPENSATE  # each child takes its parent's scale
    scene = _keep(ufbx.load_memory(data, **options))
    settings = _keep(scene.settings)
    nodes = sorted(_each(scene.nodes), key=lambda node: node.node_depth)
    nodes = [node for node in nodes if len(_keep(node.children)) or not (node.mesh or node.camera or node.light)]
    place = {node.typed_id: index for index, node in enumerate(nodes)}
    rate = settings.frames_per_second if 1 <= settings.frames_per_second <= _FASTEST else 30.0
    constraints = [own for own in _each(scene.constraints) if own.active and own.weight and _keep(own.node)]
    return {
        "names": [node.name or "Scene" for node in nodes],
        "parents": [place[_keep(node.parent).typed_id] if node.node_depth else -1 for node in nodes],
        "rest": array("d", [number for node in nodes for number in _numbers(node.local_transform)]).tobytes(),
        "constraints": {place[at]: own.name for own in constraints if (at := _keep(own.node).typed_id) in place},
        "takes": _read_takes(scene, nodes, rate, most_poses),
        "fps": rate,
        "states_rate": rate == settings.frames_per_second and _keep(settings.props).find_int("TimeMode", 0) > 0,
        "unit": settings.unit_meters,
        "up": int(settings.axes.up),
    }


if __name__ == "__main__":
    gc.disable()
    try:
        sys.stdout.buffer.write(pickle.dumps(_read_scene(_keep(sys.stdin.buffer.read()), int(sys.argv[1]))))
        sys.stdout.flush()
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
