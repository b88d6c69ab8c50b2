from typing import Any

import numpy as np

pair: np.dtype
Mlp: Any
Passes: Any
Soap: Any
