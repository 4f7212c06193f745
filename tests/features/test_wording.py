"""Every family of feature reads as a sentence about the borrower, and a fact is said once."""

import re
from dataclasses import replace

import numpy as np
import pytest

from riskgraph.features.wording import own_phrase
from riskgraph.intake.settings import Settings
from riskgraph.models.explaining.wording import Wording
from riskgraph.network.party_features import FEATURE_GROUPS
from riskgraph.network.wording import network_phrase

SETTINGS = Settings(
    loans={"file": "a"},
    history=[{"name": "tape", "file": "a", "date": "month", "loan": "loan"}],
    events=[{"name": "lawsuits", "file": "a", "party": "firm"}],
    transactions={"file": "a", "party": "firm", "date": "day", "amount": "sum"},
    series={"file": "a", "date": "day"},
    thin_file={},
)
ANY_LOAN = "tape: highest days_late on any of the borrower's loans"


def phrase(name):
    found = own_phrase(name, SETTINGS)
    return replace(found, usual=found.usual or (1, 2))


@pytest.mark.parametrize(
    ("name", "value", "sentence"),
    [
        ("debt_ratio", 3.456, "Debt ratio is high (3.46)"),
        ("odd {name}", "{value}", "Odd {name} is {value}"),
        ("years since founded", 0.5, "The time since founded is short (0.5 years)"),
        ("phone is filled", 0, "Phone is not given"),
        ("tape: latest days_late", 30, "Days late is high (30)"),
        ("tape: latest days_late", None, "There is no recent days late on record"),
        ("tape: change in balance", -12_692.2, "Balance fell by 12,692 since the record before"),
        ("tape: lowest cash in 6 months", 0, "Cash was as low as 0 in the last 6 months"),
        (f"{ANY_LOAN}, latest", 30, "Days late is high (30) on one of the borrower's loans"),
        (
            "tape: mean days from due to paid",
            9,
            "The average time from due to paid is long (9 days)",
        ),
        ("lawsuits in the last year", 3, "The number of lawsuits in the last year is high (3)"),
        ("lawsuits: total claim", 900, "The total claim of the lawsuits is high (900)"),
        ("lawsuits on record", None, "No lawsuits are on record"),
        ("trend of inflow", -0.08, "The account's inflow fell by 8% a month in the last year"),
        ("account behaviour: latest balance", -5, "The account's balance is low (-5)"),
        ("earlier loans that defaulted", 2, "2 of the borrower's other loans defaulted"),
        (
            "USD against its 35-day median",
            1.04,
            "USD stands at 104% of its usual level in the last 35 days",
        ),
    ],
)
def test_a_feature_reads_as_a_sentence(name, value, sentence):
    assert phrase(name).sentences(np.array([value])).tolist() == [sentence]


@pytest.mark.parametrize(
    "name",
    [
        *(name for names in FEATURE_GROUPS.values() for name in names),
        *("contagion", "contagion from customers", "suppliers' mean pd", "community's mean pd"),
        *("link weight in (owns)", "factor network degree", "factor network community"),
    ],
)
def test_no_word_of_ours_reaches_a_reason(name):
    said = replace(network_phrase(name), usual=(1, 2)).sentences(np.array([0, 1.5, 3, np.nan]))
    assert not re.search(
        r"(?i)pagerank|central|degree|contagion|communit|pd|factor|[{<>]", str(said)
    )


def reasons(added, values, wording=lambda plain: plain):
    table = wording(Wording({name: phrase(name) for name in added}))
    columns = [np.array([value], float) for value in values]
    found = table.reasons(np.array([list(added.values())]), columns, np.array([False]))
    return list(filter(None, found[0]))


def test_features_of_one_fact_make_one_reason_with_their_sum():
    added = {"debt": 0.5, "tape: latest days_late": 0.3, f"{ANY_LOAN}, in 3 months": 0.25}
    added |= {"tape: latest cash": 0.4, "tape: change in cash": -0.39}
    assert reasons(added, [3, 30, 60, 0, 5]) == ["Days late is high (30)", "Debt is high (3)"]


def test_a_clean_record_is_never_given_as_the_reason():
    added = {"earlier loans that defaulted": 0.3, f"{ANY_LOAN}, in 3 months": 0.2}
    assert reasons(added, [0, 0]) == ["The borrower already has loans on record"]


def test_a_missing_record_is_one_fact():
    added = {"tape: records": 0.3, "tape: latest cash": 0.2, "tape: latest debt": 0.2}
    assert reasons(added, [np.nan] * 3) == ["There is no recent record in tape"]


def test_the_lenders_code_covers_what_is_made_from_its_columns_but_is_not_said_of_a_blank():
    def coded(wording):
        return wording.coded("R12", ["debt", "leverage"], "Debt is high for the income")

    added = {"debt": 0.3, "tape: latest leverage": 0.2, "cash": 0.4}
    assert reasons(added, [3, 3, 0], coded) == [
        "R12: Debt is high for the income",
        "Cash is low (0)",
    ]
    assert reasons(added, [np.nan, 3, 0], coded)[0] == "R12: Debt is not given"
