"""Whose score worsened between two runs, and because of what or whom."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from riskgraph.files import replacing
from riskgraph.models.explaining.wording import LEAST_REASON
from riskgraph.models.grades import Grades
from riskgraph.pipeline.saved_model import SavedModel
from riskgraph.store.locks import state_folder

# Within one grade, a pd has worsened once it has risen by a tenth of itself and by this much.
LEAST_RATIO, LEAST_RISE = 1.1, 0.001
# A counterparty is named if it accounts for at least this share of the rise.
LEAST_PART = 0.1
CAUSES = 3
STAMP = ["model", "scoring", "horizon_months", "as_of"]
PARTS = ("features", "blame")


@dataclass(frozen=True)
class ScoreDrivers:
    """What a run's scores rested on. The next refresh compares its own with them.

    Attributes
    ----------
    features
        By loan id.
    blame
        By `loan_id` and `counterparty`: its `pd_part`, `relation` and `in_default`.
    """

    features: pd.DataFrame
    blame: pd.DataFrame

    def keep(self, folder: Path, scores: pd.DataFrame) -> None:
        """Save the drivers under a digest of their scores, so that they match no other run."""
        for part in PARTS:
            with replacing(_path(folder, scores, part)) as draft:
                getattr(self, part).to_parquet(draft)

    @classmethod
    def kept(cls, folder: Path, scores: pd.DataFrame) -> Self | None:
        with suppress(OSError, pa.ArrowException):
            return cls(*(pd.read_parquet(_path(folder, scores, part)) for part in PARTS))
        return None

    @staticmethod
    def forget_all_but(folder: Path, scores: pd.DataFrame) -> None:
        paths = {_path(folder, scores, part) for part in PARTS}
        for path in set(next(iter(paths)).parent.iterdir()) - paths:
            path.unlink()


def _path(folder: Path, scores: pd.DataFrame, part: str) -> Path:
    hashes = pd.util.hash_pandas_object(scores[["loan_id", "pd"]], index=False)
    digest = hashlib.sha256(np.sort(hashes.to_numpy()).tobytes()).hexdigest()[:16]
    return state_folder(folder) / "cache" / "runs" / f"{digest}-{part}.parquet"


def worsened(before: pd.DataFrame, scores: pd.DataFrame, grades: Grades) -> pd.DataFrame:
    """The loans of both runs whose pd, grade or decision worsened, by falling rise in pd."""
    earlier = before[["loan_id", "pd", "decision"]].astype({"pd": float})
    overridden = before.reindex(columns=["override_reason"]).notna().any(axis=1)
    earlier["grade_given"] = before["grade"].where(overridden)
    both = scores.merge(earlier, on="loan_id", suffixes=("", "_before"))
    both = both.assign(
        grade_before=both["grade_given"]
        .fillna(pd.Series(grades.assign(both["pd_before"])))
        .astype("str"),
        pd_rise=both["pd"] - both["pd_before"],
    )
    large = (both["pd"] >= LEAST_RATIO * both["pd_before"]) & (both["pd_rise"] >= LEAST_RISE)
    rank = pd.Index(grades.names).get_indexer
    downgraded = rank(both["grade"]) > rank(both["grade_before"])
    rejected = (both["decision"] == "reject") & (both["decision_before"] == "accept")
    found = both[large | downgraded | rejected]
    return found.sort_values("pd_rise", ascending=False, kind="stable", ignore_index=True)


def with_causes(
    worse: pd.DataFrame,
    model: SavedModel,
    now: ScoreDrivers,
    then: ScoreDrivers | None,
    unknown: str,
) -> pd.DataFrame:
    """The watchlist: each worsened loan with what changed and the counterparty behind it.

    If the earlier drivers are not known, a loan gets the text `unknown` and its main reason.
    """
    because = (unknown + "; now " + worse["reason_1"]).fillna(unknown)
    if then is not None and len(worse):
        changes = _changes(model, *(side.features.loc[worse["loan_id"]] for side in (then, now)))
        because = pd.Series(changes, dtype="str")
    if "override_reason" in worse:
        reason, regraded = worse["override_reason"], worse["grade"] != worse["grade_before"]
        because = because.mask(regraded & worse["grade_given"].notna(), "its override has ended")
        because = because.mask(regraded & reason.notna(), "overridden: " + reason)
    behind = _counterparties(worse, now, then).reindex(worse["loan_id"]).reset_index(drop=True)
    first = ["loan_id", "borrower_id", "pd", "decision", "grade"]
    table = worse[[*first, "pd_before", "decision_before", "grade_before", "pd_rise"]]
    return table.assign(because=because).join(behind).join(worse[STAMP])


def _changes(model: SavedModel, then: pd.DataFrame, now: pd.DataFrame) -> list[str]:
    """For each loan, the changed features whose contributions rose most."""
    contributions = model.estimator.estimator_.contributions
    rise = (contributions(now) - contributions(then)).to_numpy()
    rise = np.where((then == now) | (then.isna() & now.isna()), 0, rise)
    old, new, texts = then.to_numpy(object), now.to_numpy(object), []
    for row, order in enumerate(np.argsort(-rise, axis=1, kind="stable")[:, :CAUSES]):
        causes = [at for at in order if rise[row, at] >= LEAST_REASON] or order[:1]
        texts.append(
            "; ".join(
                f"{now.columns[at]} went from {_shown(old[row, at])} to {_shown(new[row, at])}"
                for at in causes
                if rise[row, at] > 0
            )
            or "the borrower's other loans, or small changes together"
        )
    return texts


def _shown(value: object) -> str:
    if pd.isna(value):
        return "blank"
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def _counterparties(
    worse: pd.DataFrame, now: ScoreDrivers, then: ScoreDrivers | None
) -> pd.DataFrame:
    """By loan, the counterparty whose part of its pd rose most."""
    key = ["loan_id", "counterparty"]
    blame = now.blame.merge(worse[["loan_id", "pd_rise"]], on="loan_id")
    earlier = (then.blame if then else now.blame[:0])[[*key, "pd_part"]]
    blame = blame.merge(earlier, on=key, how="left", suffixes=("", "_before"))
    blame["rise"] = blame["pd_part"] - blame["pd_part_before"].fillna(0)
    blame = blame[blame["rise"] >= LEAST_PART * blame["pd_rise"].abs()]
    worst = blame.sort_values("rise", kind="stable").drop_duplicates("loan_id", keep="last")
    named = worst.set_index("loan_id")[["counterparty", "relation", "in_default"]]
    return named.astype({"in_default": "boolean"}).rename(
        columns={"in_default": "counterparty_in_default"}
    )
