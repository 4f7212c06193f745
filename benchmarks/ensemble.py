"""The voting ensemble beside an optbinning scorecard, LightGBM and CatBoost, on the same splits.

python benchmarks/ensemble.py auc [--seeds 3] [--first-seed 0] [--sets ...] [--cache FOLDER]
python benchmarks/ensemble.py rare [--seeds 3] [--sets ...]
python benchmarks/ensemble.py speed [--rows 100000] [--scored 1000000]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import product

import lightgbm
import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed, parallel_config
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from datasets import DATASETS, GENERATED, SPECIAL_CODES, generated, split
from riskgraph import SubFeatureBinner, VotingEnsemble
from riskgraph.models.ensemble.scorecard import Scorecard
from riskgraph.models.reasons import adverse_reasons

GRID = [
    {"num_leaves": leaves, "min_child_samples": rows, "colsample_bytree": 0.5, "reg_lambda": ridge}
    for leaves, rows, ridge in [(4, 20, 5), (12, 40, 5), (31, 10, 1), (63, 5, 0)]
]
PEERS = ["optbinning", "lightgbm", "catboost"]
RARE_RATE = 0.02


def ours(shape: type, name: str, X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    binner = SubFeatureBinner(special_codes=SPECIAL_CODES.get(name))
    return shape(binner=binner).fit(X, y).predict_proba(test)[:, 1]


def optbinning_scorecard(
    name: str, X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> np.ndarray:
    """Given real weights of evidence for blanks and special codes, which its defaults set to 0."""
    import optbinning

    text = dict.fromkeys(X.select_dtypes("str"), object)
    binning = optbinning.BinningProcess(
        list(X), categorical_variables=list(text), special_codes=SPECIAL_CODES.get(name)
    )
    model = optbinning.Scorecard(binning, LogisticRegression(max_iter=1000))
    model.fit(X.astype(text), y, metric_special="empirical", metric_missing="empirical")
    return model.predict_proba(test.astype(text))[:, 1]


def boosting(
    name: str, X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, tune: bool = False
) -> np.ndarray:
    X, test = with_categories(X, test)
    model = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, **(tuned(X, y) if tune else {}))
    return model.fit(X, y).predict_proba(test)[:, 1]


def cat_boosting(name: str, X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    import catboost

    blanks = dict.fromkeys(X.select_dtypes("str"), "blank")
    model = catboost.CatBoostClassifier(
        cat_features=list(blanks), thread_count=1, verbose=False, allow_writing_files=False
    )
    return model.fit(X.fillna(blanks), y).predict_proba(test.fillna(blanks))[:, 1]


def with_categories(X: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    text = dict.fromkeys(X.select_dtypes("str"), "category")
    return X.astype(text), test.astype(text)


def tuned(X: pd.DataFrame, y: np.ndarray) -> dict:
    """The best of GRID, and its number of rounds, on a quarter of the training rows."""
    X, check, y, truth = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
    tried = []
    for shape in GRID:
        settings = shape | {"learning_rate": 0.05}
        data = lightgbm.Dataset(X, y)
        model = lightgbm.train(
            settings | {"objective": "binary", "metric": "auc", "num_threads": 1, "verbose": -1},
            data,
            num_boost_round=600,
            valid_sets=[data.create_valid(check, truth)],
            callbacks=[lightgbm.early_stopping(40, verbose=False)],
        )
        settings["n_estimators"] = model.best_iteration
        tried.append((model.best_score["valid_0"]["auc"], settings))
    return max(tried, key=lambda pair: pair[0])[1]


MODELS: dict[str, Callable] = {
    "optbinning": optbinning_scorecard,
    "lightgbm": boosting,
    "catboost": cat_boosting,
    "tuned lightgbm": partial(boosting, tune=True),
    "scorecard": partial(ours, Scorecard),
    "ensemble": partial(ours, VotingEnsemble),
}


def scores_of(model: str, name: str, seed: int) -> np.ndarray:
    X, test, y, _ = split(name, seed)
    return MODELS[model](name, X, y, test)


def auc_of_each(models: list[str], cache: str | None, name: str, seed: int) -> dict[str, float]:
    """Each model's test AUC. The peers' scores are kept in the folder `cache`, if one is given."""
    truth, cached = split(name, seed)[3], Memory(cache, verbose=0).cache(scores_of)
    scores = {
        model: (cached if model in PEERS else scores_of)(model, name, seed) for model in models
    }
    aucs = {model: roc_auc_score(truth, score) for model, score in scores.items()}
    if "ensemble" in scores:
        aucs["pd / rate"] = scores["ensemble"].mean() / truth.mean()
    return aucs


def level_when_rare(name: str, seed: int) -> dict[str, float]:
    """Mean pd over the observed rate, with defaults dropped until they are 2% of the book."""
    X, y = DATASETS[name]()
    defaults = np.random.default_rng(seed).permutation(np.flatnonzero(y))
    kept = np.union1d(np.flatnonzero(y == 0), defaults[: int((y == 0).sum() / (1 / RARE_RATE - 1))])
    X, test, y, truth = train_test_split(
        X.iloc[kept], y[kept], test_size=0.3, stratify=y[kept], random_state=seed
    )
    scores = {model: MODELS[model](name, X, y, test) for model in ("lightgbm", "ensemble")}
    levels = {f"{model} pd / rate": s.mean() / truth.mean() for model, s in scores.items()}
    aucs = {f"{model} auc": roc_auc_score(truth, s) for model, s in scores.items()}
    return {"defaults": y.sum()} | levels | aucs


def over_seeds(measure: Callable, sets: list[str], seeds: range) -> pd.DataFrame:
    runs = list(product(sets, seeds))
    results = Parallel()(delayed(measure)(*run) for run in runs)
    return (
        pd.DataFrame(results, index=[name for name, _ in runs]).groupby(level=0, sort=False).mean()
    )


def seconds(work: Callable) -> tuple[float, float]:
    """By the clock, and of CPU over all threads."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - cpu


def speed(rows: int, scored: int) -> None:
    X, y = generated(rows, 50)
    book = generated(scored, 50, seed=1)[0]
    adverse_reasons(VotingEnsemble().fit(X[:1000], y[:1000]), X[:1])  # compiles the kernels
    model, (coded, coded_book) = VotingEnsemble(), with_categories(X, book)
    peer = lightgbm.LGBMClassifier(verbose=-1)
    steps = {
        f"ensemble: fit {rows:,} x 50": lambda: model.fit(X, y),
        f"ensemble: score {scored:,}": lambda: model.predict_proba(book),
        f"ensemble: reasons for {scored // 50:,}": lambda: adverse_reasons(model, book[::50]),
        "one default LightGBM: fit": lambda: peer.fit(coded, y),
        "one default LightGBM: score": lambda: peer.predict_proba(coded_book),
    }
    print("Seconds by the clock, and of CPU, on generated data")
    for name, step in steps.items():
        print("{:36}{:8.1f}{:8.1f}".format(name, *seconds(step)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["auc", "rare", "speed"])
    parser.add_argument("--sets", nargs="+", choices=DATASETS | GENERATED)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=[*PEERS, "ensemble"])
    parser.add_argument("--cache", help="a folder in which to keep the peers' scores")
    parser.add_argument("--jobs", type=int, default=2, help="splits worked on at once")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--scored", type=int, default=1_000_000)
    options = parser.parse_args()
    if options.what == "speed":
        return speed(options.rows, options.scored)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with parallel_config(n_jobs=options.jobs):
        if options.what == "rare":
            sets = options.sets or ["lending_club", "nigeria", "hmeq", "heloc", "italian_sme"]
            table = over_seeds(level_when_rare, sets, seeds)
        else:
            measure = partial(auc_of_each, options.models, options.cache)
            table = over_seeds(measure, options.sets or list(DATASETS), seeds)
            if "ensemble" in table:
                table["lead"] = table["ensemble"] - table.filter(PEERS).max(axis=1)
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())


if __name__ == "__main__":
    main()
