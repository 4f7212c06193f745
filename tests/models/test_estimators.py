"""What every classifier promises, whatever table it is given."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from models.loan_books import hidden, loans, pd_of
from riskgraph import SemiSupervisedCutoff, VotingEnsemble
from riskgraph.errors import InputError
from riskgraph.models.ensemble.quick import QuickModel
from riskgraph.models.ensemble.scorecard import Scorecard

MODELS = [VotingEnsemble(3), Scorecard(), QuickModel(), SemiSupervisedCutoff(VotingEnsemble(3))]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def expected_failures(estimator):
    failures = {"check_classifiers_train": "predict cuts at cutoff_, not at 0.5"}
    if isinstance(estimator, SemiSupervisedCutoff):
        failures["check_classifiers_classes"] = "-1 marks a running loan, and is not a class"
    return failures


@pytest.mark.filterwarnings("ignore:.*too few for a model", "ignore:y holds text")
@parametrize_with_checks(
    [
        VotingEnsemble(3),
        SemiSupervisedCutoff(Scorecard()),
        SemiSupervisedCutoff(LogisticRegression()),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def odd_table():
    X, y, _ = loans(600)
    risk, row = X["leverage"], np.arange(600)
    days = pd.to_timedelta((100 * risk).round(), unit="D")
    X = X.assign(
        count=(2 * risk).round().astype("Int64").mask(row < 30),
        flag=(risk > 0).astype("boolean").mask(row % 9 == 0),
        plain_flag=risk > 1,
        band=pd.cut(risk, 4),
        code=pd.Categorical(row % 3),
        founded=pd.Timestamp("2020-01-01", tz="Europe/Paris") + days,
        late=days,
        endless=risk.mask(risk > 1.5, np.inf),
        pagerank=(1e-9 * risk).astype("Float64"),
        blank=np.nan,
        nothing=None,
        constant=1,
        name=[f"firm {number}" for number in row],
        remark=pd.Series({3: "disputed"}, dtype=object),
        mostly_numbers=pd.Series(["none", *row[1:] % 4], dtype=object),
    )
    X[2024] = risk**2
    return X.set_axis(row % 2), y


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: type(model).__name__)
def fitted(request, odd_table):
    return clone(request.param).fit(*odd_table)


def test_a_table_of_every_type_is_learned_from(fitted, odd_table):
    X, y = odd_table
    assert roc_auc_score(y, pd_of(fitted, X)) > 0.78


def test_a_row_scores_the_same_alone_and_however_it_is_typed(fitted, odd_table):
    X, _ = odd_table
    together = pd_of(fitted, X)
    for row in (0, 3, 40):
        for alone in (X.iloc[[row]], pd.DataFrame([X.iloc[row].to_dict()]), X.iloc[[row]].T.T):
            assert pd_of(fitted, alone).tolist() == [together[row]]
    assert fitted.predict_proba(X[:0]).shape == (0, 2)


def test_columns_are_found_by_name(fitted, odd_table):
    X, _ = odd_table
    assert (pd_of(fitted, X.iloc[:, ::-1].assign(extra=1)) == pd_of(fitted, X)).all()
    with pytest.raises(InputError, match=r"needs 'margin'.*Did you mean 'Margin'"):
        fitted.predict(X.rename(columns={"margin": "Margin"}))


def test_values_never_seen_are_scored_and_text_among_numbers_is_refused(fitted, odd_table):
    X, _ = odd_table
    assert (pd_of(fitted, X.assign(blank="new", nothing=X["founded"])) == pd_of(fitted, X)).all()
    for new in (X.assign(sector="fishing", leverage=1e300), pd.DataFrame(None, [0], X.columns)):
        assert ((pd_of(fitted, new) > 0) & (pd_of(fitted, new) < 1)).all()
    with pytest.raises(InputError, match="'margin' holds 'n/a'"):
        fitted.predict(X.assign(margin="n/a"))


def test_a_model_saved_as_json_scores_exactly_as_before(fitted, odd_table):
    X, _ = odd_table
    text = json.dumps(fitted.to_state(), allow_nan=False)
    opened = type(fitted).from_state(json.loads(text))
    assert (pd_of(opened, X) == pd_of(fitted, X)).all()
    assert (opened.predict(X) == fitted.predict(X)).all()
    assert json.dumps(opened.to_state()) == text


def test_scoring_a_saved_model_imports_neither_lightgbm_nor_matplotlib(tmp_path):
    X, y, _ = loans(300)
    path = tmp_path / "model.json"
    path.write_text(
        json.dumps(SemiSupervisedCutoff(VotingEnsemble(np.int64(3))).fit(X, y).to_state())
    )
    script = f"""
import json, sys, pandas, riskgraph
from riskgraph.models.reasons import adverse_reasons
model = riskgraph.SemiSupervisedCutoff.from_state(json.load(open(sys.argv[1])))
adverse_reasons(model, pandas.DataFrame({X[:1].to_dict()}))
sys.exit(bool({{"lightgbm", "matplotlib", "neo4j"}} & set(sys.modules)))
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)


@each_model
def test_the_order_of_rows_and_the_unit_of_weight_change_nothing(model):
    X, y, _ = loans(500)
    y = hidden(y, 0.3) if isinstance(model, SemiSupervisedCutoff) else y
    weight = np.random.default_rng(1).uniform(0.5, 2, len(y))
    order = np.random.default_rng(2).permutation(len(y))
    first = clone(model).fit(X, y, weight)
    second = clone(model).fit(X.iloc[order], y[order], 1024 * weight[order])
    assert pd_of(second, X) == pytest.approx(pd_of(first, X), abs=1e-9)
    assert second.cutoff_ == pytest.approx(first.cutoff_, abs=1e-9)


@each_model
def test_a_weight_of_three_is_three_copies_of_a_row(model):
    X, y, _ = loans(400)
    weight = np.arange(400) % 4
    copies = np.repeat(np.arange(400), weight)
    weighted, copied = clone(model).fit(X, y, weight), clone(model).fit(X.iloc[copies], y[copies])
    assert (pd_of(copied, X) == pd_of(weighted, X)).all()
    if hasattr(copied, "held_out_"):
        assert (copied.held_out_ == weighted.held_out_[copies]).all()


@each_model
@pytest.mark.parametrize("rates", [[0.3, 0.05], [1, 0]])
def test_loans_that_merely_look_alike_are_not_copies(model, rates):
    X = pd.DataFrame({"guarantor": np.arange(1000) // 500})
    y = np.arange(1000) % 500 < 500 * np.repeat(rates, 500)
    assert pd_of(clone(model).fit(X, y), X[::500]) == pytest.approx(rates, abs=0.02)


@each_model
@pytest.mark.parametrize("column", [1.0, None, [f"firm {n}" for n in range(300)]], ids=type)
def test_a_table_that_tells_nothing_gives_the_default_rate_in_silence(model, column, capfd):
    X, y = pd.DataFrame({"x": column}, range(300)), np.arange(300) % 10 == 0
    assert pd_of(clone(model).fit(X, y), X) == pytest.approx(0.1, abs=0.01)
    assert capfd.readouterr() == ("", "")


@each_model
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0] * 200, "at most one class"),
        ([0, 1, 2, 0] * 50, "3 different values"),
        ([0, 1, np.nan, 0] * 50, "NaN.*-1, in SemiSupervisedCutoff"),
        ([0.1, 0.7] * 100, "continuous"),
        ([0, 1], "200 rows and y has 2"),
    ],
)
def test_wrong_outcomes_get_a_sentence(model, y, message):
    with pytest.raises(InputError, match=message):
        clone(model).fit(loans(200)[0], y)


@pytest.mark.parametrize("model", [VotingEnsemble(3), Scorecard(), SemiSupervisedCutoff()])
def test_one_default_is_refused_and_a_few_are_warned_of(model):
    X = loans(200)[0]
    with pytest.raises(InputError, match="Too few borrowers have defaults"):
        clone(model).fit(X, np.arange(200) < 1)
    with pytest.raises(InputError, match="Too few borrowers have defaults"):
        clone(model).fit(X, np.arange(200) < 20, groups=np.arange(200) // 20)
    with pytest.warns(UserWarning, match="200 loans with 4 defaults are too few"):
        clone(model).fit(X, np.arange(200) < 4)


def test_outcomes_may_be_of_any_type_and_text_is_warned_of():
    X, y, _ = loans(300)
    plain = pd_of(Scorecard().fit(X, y), X)
    for dtype in (bool, float, object, "Int64", "boolean", "category"):
        assert (pd_of(Scorecard().fit(X, pd.Series(y).astype(dtype)), X) == plain).all()
    with pytest.warns(UserWarning, match="'good', which sorts last, is taken to mean a default"):
        Scorecard().fit(X, np.where(y, "bad", "good"))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (VotingEnsemble(n_members=4), "odd number"),
        (VotingEnsemble(default_rate=3), "0.03 for 3%"),
        (Scorecard(cost_ratio=0), "positive"),
        (SemiSupervisedCutoff(cost_ratio="high"), "positive"),
    ],
)
def test_wrong_settings_get_a_sentence(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*loans(200)[:2])


@each_model
def test_an_unfitted_model_cannot_be_saved(model):
    with pytest.raises(NotFittedError):
        model.to_state()
