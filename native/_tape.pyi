import numpy as np

operations: dict[str, int]

def run(
    program: np.ndarray,
    registers: int,
    arrays: list[np.ndarray],
    keys: np.ndarray,
    steps: np.ndarray,
    /,
    threads: object = None,
) -> None: ...
def copy_rows(targets: list[np.ndarray], sources: list[np.ndarray], worlds: np.ndarray, /) -> None: ...
