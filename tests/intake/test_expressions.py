"""The arithmetic of [derived]: what is read, what is refused, and what it comes to."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskgraph.errors import InputError
from riskgraph.features.derived import evaluate
from riskgraph.intake.expressions import columns_of, parse
from riskgraph.intake.project import parse_settings

NAN = np.nan
COLUMNS = {"a": np.array([6, 6, 0, -4, NAN]), "b": np.array([3.0, 0, 0, 2, 1])}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b * 2", [0, 6, 0, -8, NAN]),
        ("-(a + b) / 1e1", [-0.9, -0.6, 0, 0.2, NAN]),
        ("a / b", [2, NAN, NAN, -2, NAN]),
        ("min(a / b, 1)", [1, NAN, NAN, -2, NAN]),
        ("a > b", [1, 1, 0, 0, NAN]),
        ("sqrt(a * 6) + 0 * log (b)", [6, NAN, NAN, NAN, NAN]),
        ("max(abs(a),\n 5)", [6, 6, 5, 5, NAN]),
    ],
)
def test_arithmetic(text, expected):
    assert evaluate(parse(text), COLUMNS) == pytest.approx(expected, nan_ok=True)


def test_any_name_can_be_written():
    text = "`loan amount (€)` / yield + größe - min + `a-b` * column0"
    assert columns_of(parse(text)) == ["loan amount (€)", "yield", "größe", "min", "a-b", "column0"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("print(a)", "calls print"),
        ("min(a)", "calls min with 1"),
        ("a.real", "only columns"),
        ("a ** 2", "only columns"),
        ("a[0]", "the sign"),
        ("a + 'b'", "the sign"),
        ("a # b", "the sign"),
        ("a * 1e999", "only columns"),
        ("loan amount / 2", "backticks"),
        ("", "cannot be read"),
        ("1 + 2", "no column"),
        ("+".join("a" * 40), "over 60"),
        ("a" * 2000, "2,000 characters"),
        ("a - lost", "tells the outcome"),
        ("ratio * 2", "derived too"),
    ],
)
def test_what_is_not_plain_arithmetic_is_refused(text, message):
    tables = {"loans": {"file": "loans.csv", "outcome": "lost"}, "derived": {"ratio": text}}
    with pytest.raises(InputError, match=f"derived. ratio.*{message}"):
        parse_settings(tables)


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from([*"ab1.e+-*/(),`<= _", "min(", "not "])).map("".join))
def test_any_text_is_a_tree_or_a_sentence(text):
    try:
        expression = parse(text)
    except InputError as error:
        assert str(error).startswith("it ")
    else:
        columns = dict.fromkeys(columns_of(expression), COLUMNS["a"])
        assert np.isnan(evaluate(expression, columns)[-1])
