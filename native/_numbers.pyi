import numpy as np
from numpy.typing import NDArray

def read_rows(data: bytes, start: int, table: NDArray[np.float64]) -> tuple[int, int]: ...
