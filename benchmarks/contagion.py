"""How much of what a network can tell about default the trained model finds, on generated books.

python benchmarks/contagion.py                    every economy
python benchmarks/contagion.py mixed delayed      these only
python benchmarks/contagion.py --seeds 100 200    means over these seeds
python benchmarks/contagion.py --ablation         also the cascade alone, one setting at a time

Each economy is loaded and trained as a user would, on one private server, and judged on the test
period of `train`. The *gap* runs from the AUC without the network to that of the generator's own
probabilities. Those know nothing of when a loan matures, so a model may close more than all of it.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd

from other_economy import OtherEconomy
from riskgraph import Portfolio
from riskgraph.models.metrics import auc
from riskgraph.network.cascade import Cascade
from riskgraph.pipeline.cascade_inputs import outcomes_seen
from riskgraph.pipeline.features import network_features
from riskgraph.pipeline.training.cascade_fitting import fit_contagion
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
NO_CONTAGION = ["none", "rewired"]
# With 100 simulated futures, the truth's own noise moves its AUC by 0.004.
RUNS = 400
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


def aucs(found: Findings, truth: pd.Series) -> dict[str, float]:
    rows = found.held_out.rows
    scores = {"without": rows["pd_without_network"], "with": rows["pd"], "truth": truth}
    figures = {name: auc(rows["label"], score) for name, score in scores.items()}
    return {"defaults": rows["label"].sum(), **figures}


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
        figures = {}
        for name, (edge_rule, cascade) in ways.items():
            contagion = fit_contagion(view, edge_rule, sample.seen(True), values, {}, None, cascade)
            inputs = contagion.inputs(view, outcomes_seen(view, rows, label))
            network = network_features(rows[test], partial(contagion.party_features, inputs))
            chance = contagion.with_own_risk(network, values[test])["cascade pd"]
            own = contagion.priors.by_row(rows["borrower"][test], values[test])
            figures[name] = auc(rows["label"][test], chance if chance.any() else own)
    return figures


def empty(folder: Path) -> None:
    with connect(folder) as db, db.driver.session(database=db.name) as session:
        session.run("MATCH (node) CALL (node) { DETACH DELETE node } IN TRANSACTIONS").consume()


def trained(economy: Economy | OtherEconomy, folder: Path) -> Findings:
    """The findings of the one model that is judged: on open loans, unless the economy says."""
    folder.mkdir()
    economy.write(folder)
    settings = folder / "riskgraph.toml"
    if "\nscoring" not in (text := settings.read_text()):
        settings.write_text(text.replace("[model]\n", '[model]\nscoring = "monitoring"\n'))
    empty(folder)
    Portfolio(folder).load()
    return Portfolio(folder).train().findings


def compare(root: Path, names: list[str], seeds: list[int], ablate: bool) -> None:
    figures, ablations = {}, {}
    for seed, name in product(seeds, names):
        folder = root / f"{name}-{seed}"
        economy = ECONOMIES[name](seed=seed + list(ECONOMIES).index(name))
        found = trained(economy, folder)
        figures[name, seed] = aucs(found, true_pds(economy, found))
        if ablate and name not in NO_CONTAGION:
            ablations[name, seed] = ablation(folder, found)
        print(name, seed, pd.Series(figures[name, seed]).round(3).to_dict(), flush=True)
        print(" ", found.network_verdict(), flush=True)
    table = pd.DataFrame(figures).T.groupby(level=0, sort=False).mean()
    closed = (table["with"] - table["without"]) / (table["truth"] - table["without"])
    table["closed"] = closed.drop(NO_CONTAGION, errors="ignore")
    print(
        table.round(3).to_string(), f"Mean share of the gap: {table['closed'].mean():.3f}", sep="\n"
    )
    if ablations:
        table = pd.DataFrame(ablations).T.groupby(level=0, sort=False).mean().T
        print(table.assign(mean=table.mean(axis=1)).round(3).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("economies", nargs="*", help=", ".join(ECONOMIES))
    parser.add_argument("--seeds", type=int, nargs="+", default=[100])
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
            compare(Path(name), names, options.seeds, options.ablation)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
