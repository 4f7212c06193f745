"""What the default directions cost in test AUC and in fitting time, against a free ensemble.

python benchmarks/directions.py [SPLITS] [DATASET ...]
"""

import sys
import time
from collections import Counter

import numpy as np
from sklearn.metrics import roc_auc_score

from datasets import DATASETS, SPECIAL_CODES, split
from riskgraph import SubFeatureBinner, VotingEnsemble


def measure(name: str, seed: int, monotone: str | None) -> tuple[float, float, Counter]:
    """The test AUC, the CPU seconds of the fit, and how many features got each direction."""
    X, X_test, y, y_test = split(name, seed)
    binner = SubFeatureBinner(special_codes=SPECIAL_CODES.get(name))
    start = time.process_time()
    model = VotingEnsemble(binner=binner, monotone=monotone).fit(X, y)
    seconds = time.process_time() - start
    auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
    return auc, seconds, Counter(model.directions_.values())


def main(splits: int, names: list[str]) -> None:
    measure("berka", 0, None)  # loads the compiled code
    for name in names:
        free, bound = ([measure(name, s, way) for s in range(splits)] for way in ("free", None))
        (free_auc, free_time), (auc, seconds) = (
            np.mean([run[:2] for run in runs], axis=0) for runs in (free, bound)
        )
        print(
            f"{name:14} free {free_auc:.4f}  default {auc:.4f}  time x{seconds / free_time:.2f} "
            f"({seconds:.1f} s)  {dict(sorted(bound[0][2].items()))}",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3, sys.argv[2:] or list(DATASETS))
