import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge
from sklearn.model_selection import PredefinedSplit, validation_curve

from riskgraph.intake.settings import Settings
from riskgraph.models import returns as regressions
from riskgraph.models.returns import BOOSTED, LINEAR, ReturnModel, fit_models
from riskgraph.pipeline.training.returns import Forecaster, study_returns
from riskgraph.timeline.splits import Split

SETTINGS = Settings.model_validate({"loans": {"file": "-", "return": "return"}})


def book(loans=400, noise=2.0):
    random = np.random.default_rng(0)
    values = pd.DataFrame(random.normal(size=(loans, 4)), columns=[*"abcd"])
    values["job"] = random.choice(["cook", "clerk"], loans)
    values.loc[::9, "d"] = np.nan
    truth = 5 + 3 * values["a"] - 4 * (values["job"] == "cook")
    ids = [f"L{number:04}" for number in range(loans)]
    moment = pd.Series(pd.date_range("2020-01-01", periods=loans, unit="s"))
    rows = pd.DataFrame({"id": ids, "borrower": ids, "moment": moment, "known": moment})
    rows["label"] = (random.random(loans) < 0.2).astype(int)
    rows["return"] = truth + noise * random.normal(size=loans)
    return rows, values, truth


def study(db, rows, values):
    later, labelled = (rows["moment"] >= "2020-11-01").to_numpy(), rows["label"].to_numpy() >= 0
    split = Split(labelled & ~later, labelled & later, ~labelled, True, "out of time")
    return study_returns(db, rows, values, split, SETTINGS)


@pytest.mark.parametrize("name", ["ridge", "elastic net 0.25", "lasso"])
def test_penalised_slopes_agree_with_a_fit_for_each_penalty_and_fold(name):
    random = np.random.default_rng(0)
    X = random.normal(3, size=(200, 6))
    y = X[:, 0] - X[:, 1] + random.normal(size=200)
    folds, mixing = list(PredefinedSplit(np.arange(200) % 5).split()), regressions.MIXINGS[name]
    if mixing:
        heaviest = np.abs((X - X.mean(axis=0)).T @ y).max() / 200 / mixing
        peer = ElasticNet(l1_ratio=mixing, tol=1e-10)
        in_folds = on_all = regressions.LASSO_PENALTIES * heaviest
    else:
        peer, in_folds, on_all = Ridge(), *np.outer([160, 200], regressions.RIDGE_PENALTIES)
    search = {"param_name": "alpha", "param_range": in_folds, "scoring": "neg_mean_squared_error"}
    errors = -validation_curve(peer, X, y, cv=folds, **search)[1].T
    peer.set_params(alpha=on_all[regressions.one_standard_error(errors)]).fit(X, y)
    np.testing.assert_allclose(regressions._slopes(name, X, y, folds), peer.coef_, atol=1e-3)


def test_every_model_finds_the_signal_in_any_unit_and_survives_saving():
    rows, values, truth = book()
    names, fold, returns = [*LINEAR, BOOSTED], np.arange(400) % 5, rows["return"].to_numpy()
    models = fit_models(names, values, returns, fold, 0)
    fractions = fit_models(names, values, returns / 100, fold, 0)
    for model, fraction in zip(models, fractions, strict=True):
        forecast = model.predict(values)
        assert np.square(forecast - truth).mean() < 0.12 * truth.var()
        np.testing.assert_allclose(fraction.predict(values) * 100, forecast, atol=1e-4)
        reopened = ReturnModel.from_state(json.loads(json.dumps(model.to_state())))
        np.testing.assert_array_equal(reopened.predict(values), forecast)
    matrix = models[0].ranks.matrix(values).astype(float)
    least_squares = LinearRegression().fit(matrix, returns).predict(matrix)
    np.testing.assert_allclose(models[0].predict(values), least_squares, atol=1e-6)


def test_the_lasso_keeps_nothing_of_noise():
    rows, values, truth = book()
    noise = (rows["return"] - truth).to_numpy()
    assert not fit_models(["lasso"], values, noise, np.arange(400) % 5, 0)[0].weights.any()


def test_the_table_has_every_model_and_chooses_on_validation(db):
    rows, values, _ = book()
    found = study(db, rows, values)
    table = found.table
    assert table["network"].value_counts().to_dict() == {"none": 8, "distance": 6, "factor": 6}
    assert table["test_mse"].is_monotonic_increasing
    assert table["test_mse"].between(table["low"], table["high"]).all()
    (chosen,) = table[table["chosen"]].itertuples()
    assert chosen.validation_mse == pytest.approx(table["validation_mse"].min())
    assert chosen.low < 4 < chosen.high
    assert chosen.gain_low > 0
    train, test = np.split(rows["return"].to_numpy(), [found.train_loans])
    assert table["model"].iloc[-1] == "mean only"
    assert table["test_mse"].iloc[-1] == pytest.approx(np.square(test - train.mean()).mean())
    assert "95 test loans (out of time)" in found.summary()


def test_test_rows_young_loans_and_row_order_move_no_choice(db):
    rows, values, _ = book()
    rows.loc[::10, "label"] = -1
    before = study(db, rows, values)
    rows.loc[::10, "return"] = -1000.0
    same = study(db, rows[::-1], values[::-1])
    pd.testing.assert_frame_equal(same.table, before.table, check_exact=True)
    assert same.forecaster.model.to_state() == before.forecaster.model.to_state()
    rows.loc[305:, "return"] *= -1
    values.loc[305:, "a"] += 50
    kept = ["model", "network", "validation_mse", "chosen"]
    tables = (each.table[kept].to_numpy().tolist() for each in (before, study(db, rows, values)))
    assert sorted(next(tables)) == sorted(next(tables))


def test_a_network_is_chosen_where_it_holds_the_signal_and_is_saved(db, monkeypatch):
    monkeypatch.setattr("riskgraph.models.returns.MOST_ROUNDS", 1)  # or boosting finds it too
    rows, values, _ = book()
    # Two small clusters at opposite ends lose money, which no line through the columns can show.
    far = rows.index % 10 == 0
    values.loc[far, [*"abcd"]] += np.resize([8, -8], far.sum())[:, None]
    rows["return"] = np.where(far, -50, 5) + np.random.default_rng(1).normal(size=400)
    forecaster = study(db, rows, values).forecaster
    assert forecaster.similarity.network.name == "factor"
    reopened = Forecaster.from_state(json.loads(json.dumps(forecaster.to_state())))
    new = pd.DataFrame([[8, 8, 8, 8, "cook"], [0, 0, 0, 0, "pilot"]], columns=forecaster.columns)
    np.testing.assert_allclose(reopened.predict(new, pd.Series(["x", "y"])), [-50, 5], rtol=0.3)


def test_a_monitored_loan_never_carries_its_return_into_the_test(db):
    rows, values, _ = book(200)
    twice = pd.concat([rows, rows.assign(moment=rows["moment"] + pd.Timedelta(days=400))])
    found = study(db, twice, pd.concat([values, values]))
    assert found.train_loans + found.test_loans == 200
    assert found.method.startswith("by borrower; not out of time")


def test_returns_earned_after_the_test_began_are_not_called_out_of_time(db):
    rows, values, _ = book()
    rows = rows.assign(opened=rows["moment"], term=36.0, closed=pd.NaT)
    assert "305 training loans were still running" in study(db, rows, values[["job"]]).method


def test_a_constant_return_is_forecast_by_its_mean(db):
    rows, values, _ = book(100)
    found = study(db, rows.assign(**{"return": 7.0}), values)
    assert found.table.query("chosen")["model"].tolist() == ["mean only"]
    assert found.forecaster.predict(values[:1], rows["id"][:1]).tolist() == [7]


def test_too_few_returns_give_no_study(db, caplog):
    rows, values, _ = book()
    rows.loc[30:, "return"] = np.nan
    assert study(db, rows, values) is None
    assert "30 loans have a known return" in caplog.text
