import numpy as np

operations: dict[str, int]

def run(
    program: np.ndarray, registers: int, arrays: list[np.ndarray], worlds: int, /, threads: object = None
) -> None: ...
