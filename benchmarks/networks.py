"""riskgraph against boosting on neighbours' means, on networks with test outcomes blanked.

python benchmarks/networks.py DATA [tolokers smesd alike unlike noise]

DATA is the folder that holds the data sets. The rival is the recipe that won the GADBench
comparison: LightGBM on own columns and degree, their means one and two hops away, and the
neighbours' known outcomes. Both sides see every outcome but the test's. The last three networks are
generated.
"""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.special import expit

from riskgraph import Portfolio
from riskgraph.models.metrics import Estimate, auc_draws
from riskgraph.store.server.process import PrivateServer

SETTINGS = """
[loans]
file = "loans.csv"
id = "id"
outcome = "bad"

[[links]]
name = "ties"
file = "ties.csv"
source = "source"
target = "target"
"""


class Problem(NamedTuple):
    """Own columns and outcomes by id, the ties, the ids to blank, and those of them to judge."""

    own: pd.DataFrame
    bad: pd.Series
    ties: pd.DataFrame
    hidden: pd.Index
    judged: pd.Index


def tolokers(data: Path) -> Problem:
    arrays = np.load(data / "tolokers/tolokers.npz")
    ids = pd.Index([f"W{number}" for number in range(len(arrays["node_labels"]))])
    own = pd.DataFrame(arrays["node_features"], ids).add_prefix("trait_")
    ties = pd.DataFrame(
        {"source": ids[arrays["edges"][:, 0]], "target": ids[arrays["edges"][:, 1]]}
    )
    test = ids[arrays["test_masks"][0]]
    return Problem(own, pd.Series(arrays["node_labels"], ids), ties, test, test)


def smesd(data: Path) -> Problem:
    """Each split is a snapshot of its own, so ids start with the split."""
    firms, edges, suits = (
        pd.read_csv(data / f"smesd/{name}.csv") for name in ("companies", "edges", "lawsuits")
    )

    def ids(table: pd.DataFrame, column: str) -> pd.Series:
        return table["split"] + table[column].astype("str")

    firms = firms.set_axis(ids(firms, "company_id"))
    own = firms[["registered_capital", "paid_capital", "age_months"]]
    own["lawsuits"] = ids(suits, "company_id").value_counts().reindex(own.index, fill_value=0)
    ends = {end: ids(edges, end) for end in ("source", "target")}
    ties = pd.DataFrame(ends).assign(kind=edges["type"], weight=edges["weight"])
    test = firms[firms["split"] == "test"]
    unseen = test.index[test["seen_in_earlier_split"] == 0]
    return Problem(own, firms["bankrupt"], ties, test.index, unseen)


def generated(pull: list[int], _: Path, count: int = 8000) -> Problem:
    """Parties with four hidden traits, of which their columns are blurred views.

    Ties go to popular parties and, by each trait's `pull`, to like (1) or unlike (-1) ones.
    """
    random, ids = np.random.default_rng(100), pd.Index([f"P{number}" for number in range(count)])
    hidden, fame = random.normal(size=(count, 4)), random.pareto(1.5, count) + 1
    source = np.repeat(np.arange(count), 1 + random.poisson(2, count))
    met = random.choice(count, (len(source), 40), p=fame / fame.sum())
    apart = (hidden[met] - (hidden[source] * pull)[:, None]) ** 2 @ np.abs(pull)
    target = met[np.arange(len(met)), (apart + random.gumbel(size=met.shape)).argmin(axis=1)]
    own = 0.3 * hidden[:, :3] @ random.normal(size=(3, 12)) + random.normal(size=(count, 12))
    risk = hidden @ [0.7, 0, 0, 0.7] + 0.4 * hidden[:, 1] * hidden[:, 2] + 0.3 * own[:, 0]
    bad = pd.Series(random.random(count) < expit(risk - 2), ids, int)
    ties = pd.DataFrame({"source": ids[source], "target": ids[target]})[source != target]
    test, columns = ids[: count // 3], pd.DataFrame(own.round(3), ids).add_prefix("trait_")
    return Problem(columns, bad, ties.drop_duplicates(), test, test)


def rival_features(problem: Problem, known: pd.Series) -> pd.DataFrame:
    ends = problem.ties[["source", "target"]]
    ids = problem.own.index.union(ends.stack().unique())
    positions = tuple(ids.get_indexer(ends[end]) for end in ends)
    tied = sparse.csr_array((np.ones(len(ends)), positions), (len(ids), len(ids)))
    tied = (tied + tied.T > 0).astype(float)
    degree = tied.sum(axis=1)
    mean = sparse.diags_array(1 / degree.clip(1)) @ tied
    own = problem.own.reindex(ids).assign(degree=degree).fillna(0).to_numpy(float)
    bad, good = (tied @ (known.reindex(ids) == label).to_numpy(float) for label in (1, 0))
    share = bad / np.where(bad + good > 0, bad + good, np.nan)
    return pd.DataFrame(np.c_[own, mean @ own, mean @ (mean @ own), bad, good, share], ids)


def rival(problem: Problem) -> pd.Series:
    known = problem.bad.drop(problem.hidden)
    X = rival_features(problem, known)
    model = LGBMClassifier(
        n_estimators=400, learning_rate=0.03, colsample_bytree=0.7, n_jobs=1, verbose=-1
    )
    model.fit(X.loc[known.index], known)
    return pd.Series(model.predict_proba(X.loc[problem.judged])[:, 1], problem.judged)


def write(problem: Problem, folder: Path) -> None:
    bad = problem.bad.astype("Int64").mask(problem.bad.index.isin(problem.hidden))
    problem.own.assign(bad=bad).to_csv(folder / "loans.csv", index_label="id")
    problem.ties.to_csv(folder / "ties.csv", index=False)
    roles = "".join(f'{role} = "{role}"\n' for role in ("kind", "weight") if role in problem.ties)
    (folder / "riskgraph.toml").write_text(SETTINGS + roles, encoding="utf-8")


def ours(problem: Problem, folder: Path) -> pd.Series:
    write(problem, folder)
    portfolio = Portfolio(folder)
    portfolio.load(replace=True)
    start = time.process_time()
    print(portfolio.train().findings.groups.round(4).to_string(index=False))
    print(f"Training took {time.process_time() - start:.0f} s of CPU, the server's aside")
    return portfolio.score().set_index("loan_id")["pd"][problem.judged]


def compare(problem: Problem, folder: Path) -> None:
    bad, ids = problem.bad[problem.judged], problem.judged.to_series()
    theirs, own = (auc_draws(bad, pds, ids) for pds in (rival(problem), ours(problem, folder)))
    lead = Estimate.of(own - theirs)
    print(
        f"AUC on {len(bad):,} rows: riskgraph {own[0]:.4f}, rival {theirs[0]:.4f}, "
        f"lead {lead.value:+.4f} ({lead.low:+.4f} to {lead.high:+.4f})"
    )


def main() -> None:
    problems = {"tolokers": tolokers, "smesd": smesd}
    pulls = {"alike": [1, 1, 1, 1], "unlike": [1, 1, 1, -1], "noise": [0, 0, 0, 0]}
    problems |= {name: partial(generated, pull) for name, pull in pulls.items()}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(problems))
    options = parser.parse_args()
    os.environ.pop("NEO4J_URI", None)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for name in options.sets:
                print(name, flush=True)
                compare(problems[name](options.data), Path(scratch))
        finally:
            PrivateServer(Path(scratch)).stop()


if __name__ == "__main__":
    main()
