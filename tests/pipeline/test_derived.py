"""Derived columns keep the directions, the protection and the leak screen of what they read."""

import numpy as np
import pandas as pd
import pytest

from riskgraph.errors import InputError
from riskgraph.features.derived import derived_features, operands
from riskgraph.features.measure import Measured
from riskgraph.features.wording import own_phrase
from riskgraph.intake.settings import Settings
from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.models.explaining.wording import Wording
from riskgraph.pipeline.derived import combinable
from riskgraph.pipeline.directions import Directions
from riskgraph.pipeline.protection import ProtectedColumn, Protection

ROWS = pd.DataFrame(
    {
        "debt": [1.0, 8, -9],
        "income": [2.0, 4, 5],
        "profit": [-1.0, 2, 3],
        "late_payments": [0.0, 1, 2],
        "age": [25.0, 40, 60],
        "sector": ["farm", "shop", "mine"],
    }
).add_prefix(ATTRIBUTE)


def measured_with(text, name="new", **monotone):
    tables = {"loans": {"file": "a"}, "derived": {name: text}, "model": {"special_codes": [-9]}}
    settings = Settings.model_validate(tables | {"monotone": monotone})
    values = pd.DataFrame({each.name: each.values for each in derived_features(ROWS, settings)})
    read = operands(ROWS, settings)
    return Measured(values, {name: "loan"}, {name: name}, set(), {}, read), settings


def directions_with(text, **monotone):
    return Directions.of(*measured_with(text, **monotone), "default", {})


def test_a_special_code_gives_a_blank():
    values = measured_with("debt / income")[0].values["new"]
    assert values.tolist() == pytest.approx([0.5, 2, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("dept / 2", "new", "Did you mean 'debt'"),
        ("sector * 2", "new", "must hold numbers"),
        ("debt * 2", "income", "name of a column"),
    ],
)
def test_columns_are_checked(text, name, message):
    with pytest.raises(InputError, match=message):
        measured_with(text, name)


@pytest.mark.parametrize(
    ("text", "monotone", "expected"),
    [
        ("debt / income", {}, None),
        ("debt / income", {"income": "descending"}, "ascending"),
        ("log(income) - debt", {"income": "descending", "debt": "ascending"}, "descending"),
        ("late_payments < 1", {}, "descending"),
        ("debt / age", {}, "ascending"),
    ],
)
def test_a_direction_is_inherited(text, monotone, expected):
    assert directions_with(text, **monotone).required.get("new") == expected


@pytest.mark.parametrize(
    ("text", "monotone"),
    [
        ("debt / income", {"income": "descending", "debt": "descending"}),
        ("debt / income", {"income": "descending", "new": "free"}),
        ("profit / income", {"income": "descending"}),
        ("debt / profit", {"profit": "descending"}),
        ("abs(age - 40)", {}),
        ("debt + 1", {"debt": "none"}),
    ],
)
def test_a_way_round_a_direction_is_refused(text, monotone):
    with pytest.raises(InputError, match="against its direction"):
        directions_with(text, **monotone)


@pytest.mark.parametrize(("named", "covered"), [("new", True), ("income", True), ("profit", False)])
def test_a_columns_reason_code_covers_what_is_derived_from_it(named, covered):
    wording = Wording({"new": own_phrase("new", measured_with("debt / income")[1])})
    said = wording.coded("R1", [named], "Too much debt").phrases["new"].sentence(2.0)
    assert said == ("R1: Too much debt" if covered else "New is 2")


def test_the_report_counts_what_a_column_does_through_a_derived_one():
    fitted = {"new": "ascending", "debt": "none", "income": "ascending"}
    table = directions_with("debt / income").table(fitted, {}, [])
    assert table["direction"].tolist() == ["ascending", "ascending", "free"]


def test_no_protected_attribute_or_age_may_enter_a_found_ratio():
    values = pd.DataFrame({"debt": [1.0, 8], "age": [25.0, 60], "children": [0.0, 3], "new": 1.0})
    names = {name: name for name in values}
    measured = Measured(values, dict.fromkeys(names, "loan"), names, set(), {})
    named = ProtectedColumn("children", "loan", "family", named=True, offered=True)
    assert combinable(measured, Protection([named], values), measured_with("debt")[1]) == ["debt"]
