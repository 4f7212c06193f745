"""`ecl`, on a generated bank whose hazards are known."""

import re
from pathlib import Path

import pandas as pd
import pytest

from riskgraph import Portfolio
from riskgraph.synthetic.term_loans import generate
from workflows.projects import answer, read, refusal, run

FIRST = "loan_id, borrower_id, stage, trigger, exposure, lgd, pd_12m, pd_lifetime, ecl"
PAGE = (Path(__file__).parents[2] / "docs/scenarios.md").read_text()


@pytest.fixture(scope="module")
def bank():
    """Quarterly records that begin when many loans are old, and no arrears."""
    return generate(9000, months=132, watched=96, step=3, terms=(36, 84), prepayment=0.015)


@pytest.fixture(scope="module")
def book(bank, module_db, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    bank.write(folder)
    portfolio = Portfolio(folder)
    portfolio.load()
    portfolio.train(graph=False)
    return portfolio


@pytest.fixture(scope="module")
def losses(book):
    return book.ecl()


@pytest.fixture
def settings(book):
    """Edits riskgraph.toml for one test."""
    path = book.folder / "riskgraph.toml"
    text = path.read_text()
    yield lambda old="", new="", more="": path.write_text(text.replace(old, new) + more)
    path.write_text(text)


def scenario(book, text):
    (path := book.folder / "outlook.toml").write_text(text)
    return path


def test_lifetime_pds_and_losses_are_near_the_truth(bank, losses):
    loans, truth = losses.loans.set_index("loan_id"), bank.truth
    assert sorted(loans.index) == sorted(truth.index)
    assert loans["months_left"].tolist() == truth["months_left"].clip(lower=1).tolist()
    band = pd.cut(truth["months_left"], [0, 12, 24, 48, 84])
    ratio = loans["pd_lifetime"].groupby(band).sum() / truth["pd_lifetime"].groupby(band).sum()
    assert ratio.tolist() == pytest.approx([1] * 4, abs=0.15)
    assert loans["ecl_lifetime"].sum() == pytest.approx(truth["ecl_lifetime"].sum(), rel=0.15)
    # No borrower here ever changes, so hardly any should seem to have.
    assert (loans["stage"] == 2).mean() < 0.02


def test_the_first_year_is_the_score(book, losses):
    loans = losses.loans.merge(book.score(), on="loan_id").query("months_left >= 12")
    assert loans["pd_12m"].to_numpy() == pytest.approx(loans["pd"].to_numpy(), rel=1e-6)


def test_the_files_add_up_to_the_summary_and_the_curves_to_the_losses(bank, book):
    total = answer(book.folder, "ecl", "--out", "ecl.csv", "--curves", "curves.parquet")
    loans, months = read(book.folder / "ecl.csv"), pd.read_parquet(book.folder / "curves.parquet")
    assert ", ".join(loans.columns).startswith(FIRST)
    assert total["ecl"] == pytest.approx(loans["ecl"].sum())
    assert total["exposure"] == pytest.approx(bank.tape.groupby("date")["balance"].sum().iloc[-1])
    parts = months[["marginal_pd", "exposure", "lgd", "discount"]].prod(axis=1)
    stage = months["loan_id"].map(loans.set_index("loan_id")["stage"])
    counted = parts[(stage == 2) | (months["month"] <= 12)].groupby(months["loan_id"]).sum()
    assert counted[loans["loan_id"]].to_numpy() == pytest.approx(loans["ecl"].to_numpy())


def test_the_thresholds_are_settings(book, settings):
    settings(more="[ecl]\npd_multiple = 1.1\npd_rise = 0.002\n")
    loans = book.ecl().loans
    now, then = loans["pd_lifetime"], loans["pd_lifetime_at_opening"]
    rose = (now >= 1.1 * then) & (now - then > 0.002)
    assert rose.any() and (loans["stage"] == 1 + rose).all()
    assert loans["trigger"][rose].str.startswith("lifetime pd rose to").all()
    assert loans["ecl"].equals(loans["ecl_lifetime"].where(rose, loans["ecl_12m"]))


def test_a_missing_rate_is_said_and_a_bullet_loses_more(book, losses, settings):
    settings('rate = "rate"', more='[ecl]\nrepayment = "bullet"\n')
    bullet = book.ecl()
    assert "A rate of 0 is assumed" in bullet.summary()
    loans = bullet.loans
    flat = loans["pd_lifetime"] * loans["exposure"] * loans["lgd"]
    assert loans["ecl_lifetime"].to_numpy() == pytest.approx(flat.to_numpy())
    assert (loans["ecl_lifetime"] > losses.loans["ecl_lifetime"]).all()


def test_scenarios_are_weighted_and_todays_level_changes_nothing(bank, book, losses):
    today = bank.economy["unemployment"].iloc[-1]
    text = f"""
    series.unemployment.odds_per_unit = 2
    scenario.same = {{ weight = 0.5, unemployment = [{today}, {today}] }}
    scenario.jobs = {{ weight = 0.25, unemployment = [{today + 1}] }}
    scenario.odds = {{ weight = 0.25, odds = [2] }}
    """
    loans = book.ecl(scenario=scenario(book, text)).loans
    same, jobs, odds = (loans[f"ecl_in_{name}"].to_numpy() for name in ("same", "jobs", "odds"))
    plain = losses.loans["ecl_12m"].where(loans["stage"] == 1, losses.loans["ecl_lifetime"])
    assert same == pytest.approx(plain.to_numpy()) and jobs == pytest.approx(odds)
    assert loans["ecl"].to_numpy() == pytest.approx((same + odds) / 2)
    assert 1.8 < odds.sum() / same.sum() < 2


def test_an_effect_that_history_does_not_show_must_be_stated(book):
    paths, stated = re.findall(r"```ini\n(.*?)```", PAGE, flags=re.DOTALL)
    message = refusal(book.folder, "ecl", "--scenario", scenario(book, paths))
    assert "32 quarters" in message and "odds_per_unit" in message
    printed = run(book.folder, "ecl", "--scenario", scenario(book, paths + stated)).stdout
    assert "downturn" in printed and "as the file states" in printed
    assert "latest unemployment" in (book.folder / "report.html").read_text()


def test_stress_weights_the_same_scenarios(book):
    text = "scenario.calm.weight = 0.9\nscenario.slump = { weight = 0.1, odds = [4] }"
    found = book.stress(scenario=scenario(book, text))
    loans, (calm, slump) = found.loans, found.scenarios.to_dict("records")
    before = loans["pd_before"].to_numpy()
    assert loans["pd"].to_numpy() == pytest.approx(0.9 * before + 0.4 * before / (1 + 3 * before))
    assert calm["expected loss"] == pytest.approx(found.losses["before"]["expected loss"])
    after = found.losses["after"]
    assert after["expected loss"] == pytest.approx(loans["expected_loss"].sum())
    assert 0.9 * calm["VaR 99%"] + 0.1 * slump["VaR 99%"] < after["VaR 99%"] < slump["VaR 99%"]
    assert "slump" in found.summary() and found.to_dict()["scenarios"]["slump"]["odds"] == 4


def test_bad_requests_are_refused(book, losses):
    assert "add --curves" in refusal(book.folder, "ecl", "--loan", "L1")
    assert "input files" in refusal(book.folder, "ecl", "--out", "loans.csv")
    with pytest.raises(ValueError, match="No performing loan is called 'nobody'"):
        losses.curves("nobody")
