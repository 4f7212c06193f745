"""How much of what a network can tell about default the trained model finds, on generated books.

python benchmarks/contagion.py                    every economy
python benchmarks/contagion.py mixed delayed      these only
python benchmarks/contagion.py --ablation         also the cascade alone, one setting at a time

Each economy is loaded and trained as a user would, on one private server, and judged on the test
period of `train`. The *gap* runs from the AUC without the network to that of the generator's own
probabilities. A few hundred defaults measure it only roughly, so it is also given as *expected*:
with every test row counted as a default by its true probability, in place of what befell it.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from other_economy import OtherEconomy
from riskgraph import Portfolio
from riskgraph.network.cascade import Cascade
from riskgraph.pipeline.contagion import Contagion, outcomes_seen
from riskgraph.pipeline.features import network_features
from riskgraph.pipeline.training.findings import Findings
from riskgraph.pipeline.training.sample import draw_sample
from riskgraph.pipeline.view import BookView
from riskgraph.store.connection import connect
from riskgraph.store.server.process import PrivateServer
from riskgraph.synthetic.economy import Economy, generate

ECONOMIES: dict[str, Callable[..., Economy | OtherEconomy]] = {
    "mixed": partial(generate, 4000, 48),
    "threshold": partial(generate, 4000, 40, mechanism="threshold"),
    "supplier": partial(generate, 4000, 48, mechanism="supplier"),
    "guarantee": partial(generate, 4000, 48, mechanism="guarantee"),
    "delayed": partial(OtherEconomy, 4000, 36),
    "additive": partial(OtherEconomy, 3000, 48, hazard=0.2, additive=True, delay=1, fading=8),
    "applications": partial(OtherEconomy, 4000, 40, scoring="application"),
    "none": partial(generate, 3000, 40, contagion=0),
    "rewired": partial(generate, 3000, 40, rewired=True),
}
# With 100 simulated futures, the truth's own noise moves its AUC by 0.004.
RUNS = 1000
VARIANTS = {
    "as trained": Cascade(),
    "0/1 seeds": Cascade(seeds="defaults"),
    "constant weights": Cascade("constant"),
    "grid weights": Cascade("grid"),
    "stable edges only": Cascade(stable_only=True),
}


def true_pds(economy: Economy | OtherEconomy, found: Findings) -> pd.Series:
    """For each test row, the truth at the last month end before it was scored."""
    rows, model = found.table.loc[found.held_out.rows.index], found.settings.model
    seen = rows["snapshot"]
    if model.scoring == "application":
        seen = rows["opened"] - pd.offsets.MonthEnd()
    parts = [
        part.map(economy.truth(date, model.horizon_months, RUNS))
        for date, part in rows["borrower_id"].groupby(seen)
    ]
    return pd.concat(parts).reindex(rows.index)


def auc(chance: pd.Series, score: pd.Series) -> float:
    """The AUC of a score, where each row is a default with this `chance`."""
    bad = np.repeat([1, 0], len(score))
    return roc_auc_score(bad, np.tile(score, 2), sample_weight=np.append(chance, 1 - chance))


def gap(found: Findings, truth: pd.Series) -> dict[str, object]:
    rows = found.held_out.rows
    scores = rows["pd_without_network"], rows["pd"], truth
    own, full, best = (auc(rows["label"], score) for score in scores)
    low, middle, high = (auc(truth, score) for score in scores)
    return {
        "defaults": rows["label"].sum(),
        "without": own,
        "with": full,
        "truth": best,
        "closed": (full - own) / (best - own),
        "expected": (middle - low) / (high - low),
        "verdict": found.network_verdict(),
    }


def ablation(folder: Path, found: Findings) -> dict[str, float]:
    """The test AUC of the cascade's own pd, fitted on the training rows in each way."""
    assert found.network is not None
    rule = replace(found.network.rule, debtors_only=False)
    ways = {name: (rule, cascade) for name, cascade in VARIANTS.items()}
    ways["debtors only"] = (replace(rule, debtors_only=True), Cascade())
    with connect(folder) as db:
        view = BookView.open(db, folder, found.settings, None)
        view, sample = draw_sample(view)
        rows, label, test = sample.rows, sample.labels(held_out=True), sample.split.test
        values = view.measure(rows).values
        values = values[values.columns.intersection(found.X.columns)]
        aucs = {}
        for name, (edge_rule, cascade) in ways.items():
            contagion = Contagion.fit(view, edge_rule, rows, values, label, cascade)
            inputs = contagion.inputs(view, outcomes_seen(view, rows, label))
            network = network_features(rows[test], partial(contagion.party_features, inputs))
            chance = contagion.with_own_risk(network, values[test])["cascade pd"]
            own = contagion.priors.by_row(rows["borrower"][test], values[test])
            aucs[name] = auc(rows["label"][test], chance if chance.any() else own)
    return aucs


def empty(folder: Path) -> None:
    with connect(folder) as db, db.driver.session(database=db.name) as session:
        session.run("MATCH (node) CALL (node) { DETACH DELETE node } IN TRANSACTIONS").consume()


def compare(root: Path, names: list[str], seed: int, ablate: bool) -> None:
    gaps, ablations = {}, {}
    for name in names:
        folder = root / name
        folder.mkdir()
        economy = ECONOMIES[name](seed=seed + list(ECONOMIES).index(name))
        economy.write(folder)
        empty(folder)
        Portfolio(folder).load()
        found = Portfolio(folder).train().findings
        gaps[name] = gap(found, true_pds(economy, found))
        if name in ("none", "rewired"):
            gaps[name] |= {"closed": np.nan, "expected": np.nan}
        elif ablate:
            ablations[name] = ablation(folder, found)
        print(name, gaps[name], ablations.get(name, ""), flush=True)
    table = pd.DataFrame.from_dict(gaps, orient="index")
    print(table.round(3).to_string())
    print("Mean share of the gap:", table[["closed", "expected"]].mean().round(3).to_dict())
    if ablations:
        table = pd.DataFrame(ablations)
        print(table.assign(mean=table.mean(axis=1)).round(3).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("economies", nargs="*", help=", ".join(ECONOMIES))
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--ablation", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        server = PrivateServer(Path(name))
        try:
            address = server.start()
            os.environ.pop("NEO4J_DATABASE", None)
            os.environ.update(
                NEO4J_URI=address.uri,
                NEO4J_USERNAME=address.username,
                NEO4J_PASSWORD=address.password,
            )
            names = options.economies or list(ECONOMIES)
            compare(Path(name), names, options.seed, options.ablation)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
