"""The checked, typed tables that pass between the files, the store and the features.

A table is a DataFrame. It always has every role column listed in `ROLES`, empty where the user
gave none, followed by the user's other columns, named `col_<column>`. Ids and text are `str`,
numbers `float64` and times `datetime64[s]`.
"""

from collections.abc import Mapping
from typing import Literal

import pandas as pd

from riskgraph.moments import TIME

Kind = Literal["text", "number", "time"]

DTYPES: dict[Kind, str] = {"text": "str", "number": "float64", "time": TIME}
ATTRIBUTE = "col_"

ROLES: dict[str, dict[str, Kind]] = {
    "loans": {
        "id": "text",
        "borrower": "text",
        "opened": "time",
        "closed": "time",
        "defaulted": "time",
        "term": "number",  # in the unit that the settings give
        "outcome": "number",  # 1 bad, 0 good, missing while it runs
        "exposure": "number",
        "lgd": "number",  # only where it is a column
        "return": "number",
        "benchmark": "text",  # as a number's text where it is a number
        "split": "text",
        "currency": "text",
    },
    "parties": {"id": "text", "churned": "time"},
    "payments": {
        "id": "text",
        "payer": "text",
        "payee": "text",
        "date": "time",
        "amount": "number",
        "currency": "text",
    },
    "transactions": {
        "id": "text",
        "party": "text",
        "date": "time",
        "amount": "number",  # positive into the account, negative out of it
        "balance": "number",
        "kind": "text",
        "counterparty": "text",
        "currency": "text",
    },
    "links": {
        "source": "text",
        "target": "text",
        "kind": "text",  # never missing
        "weight": "number",
        "date": "time",
        "ended": "time",
    },
    "events": {"party": "text", "date": "time", "kind": "text"},
    "history": {
        "subject": "text",  # a loan's id or a party's, as the table's settings say
        "date": "time",
        "known": "time",  # never missing
        "exposure": "number",
        "currency": "text",
    },
    "overrides": {
        "subject": "text",  # a loan's id or a party's, as the table's settings say
        "date": "time",
        "until": "time",
        "grade": "text",
        "reason": "text",
        "by": "text",
    },
    "series": {"date": "time"},
    "regions": {"id": "text"},
}


def blank_table(kinds: Mapping[str, Kind]) -> pd.DataFrame:
    return pd.DataFrame({column: pd.Series(dtype=DTYPES[kind]) for column, kind in kinds.items()})


def empty_table(table: str) -> pd.DataFrame:
    """A table of the given sort, such as `"loans"`, without rows."""
    return blank_table(ROLES[table])


def attributes(table: pd.DataFrame) -> pd.DataFrame:
    """The user's own columns of a table, under the user's names."""
    columns = [column for column in table.columns if column.startswith(ATTRIBUTE)]
    return table[columns].rename(columns=lambda column: column.removeprefix(ATTRIBUTE))


def kind_of(column: pd.Series) -> Kind:
    """The kind of a typed column."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return "time"
    return "number" if pd.api.types.is_numeric_dtype(column) else "text"
