"""Where on a terrain an episode begins: on harder tiles of each kind as the worlds succeed on them."""

import numpy as np

from ..mdp.batch import Memory
from ..terrain import Terrain

RATE = 0.1  # levels for each episode at the frontier
SUCCESS = 0.6  # the share of those episodes at which the frontier stands still


class Curriculum:
    """Each column of tiles has a frontier, which the worlds share: one alone would have too few episodes to climb."""

    def __init__(self, terrain: Terrain, adaptive: bool) -> None:
        self._terrain, (self._levels, self._columns) = terrain, terrain.origins.shape[:2]
        self.shared: Memory = {"frontier": np.zeros(self._columns)} if adaptive else {}

    def place(self, draws: np.ndarray) -> tuple[np.ndarray, Memory]:
        """A point of a tile's platform for each row of four draws, and which tile it is."""
        columns = (draws[:, 0] * self._columns).astype(np.int64)
        if self.shared:  # mostly near the frontier, and now and then behind it
            levels = (self.shared["frontier"][columns] + 1) * np.sqrt(draws[:, 1])
        else:
            levels = self._levels * draws[:, 1]
        levels = np.minimum(levels, self._levels - 1).astype(np.int64)
        places = self._terrain.origins[levels, columns]
        places[:, :2] += (draws[:, 2:] - 0.5) * self._terrain.platform / 2
        return places, {"terrain_level": levels.astype(np.float32), "terrain_column": columns}

    def learn(self, memory: Memory, ended: np.ndarray, succeeded: np.ndarray) -> None:
        frontier, columns = self.shared["frontier"], memory["terrain_column"]
        counted = ended & (memory["terrain_level"] > frontier[columns] - 2)
        np.add.at(frontier, columns[counted], RATE * (succeeded[counted] - SUCCESS))
        frontier.clip(0, self._levels, out=frontier)
