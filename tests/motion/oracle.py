import bvhio
import numpy as np


def bvhio_positions(path, frames):
    """{joint's name: (frames, 3)}, in the file's own units and axes."""
    root, positions = bvhio.readAsHierarchy(str(path)), {}
    for frame in frames:
        root.loadPose(frame)
        for joint, *_ in root.layout():
            positions.setdefault(joint.Name, []).append(tuple(joint.PositionWorld))
    return {name: np.array(points) for name, points in positions.items()}
