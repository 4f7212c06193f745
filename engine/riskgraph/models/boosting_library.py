"""LightGBM, imported on first use: it is slow to import, and scoring has no need of it."""

import re
from types import ModuleType

from riskgraph.errors import RiskgraphError


def import_lightgbm() -> ModuleType:
    """The `lightgbm` module. Its wheels leave the OpenMP library to the operating system."""
    try:
        import lightgbm
    except OSError as error:
        if not re.search(r"libg?omp", str(error)):
            raise
        raise RiskgraphError(
            "Training needs the OpenMP library, which is missing; install it with "
            "`apt install libgomp1`, `dnf install libgomp` or, on macOS, `brew install libomp`."
        ) from error
    return lightgbm
