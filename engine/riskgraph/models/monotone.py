"""The `monotone` argument of the estimators: which way each feature may move the pd."""

from collections.abc import Mapping, Sequence

from riskgraph.errors import InputError
from riskgraph.models.raw_values import check_columns

Monotone = str | Mapping[str, str] | None
SIGNS = {"ascending": 1, "descending": -1}
DIRECTIONS = {1: "ascending", -1: "descending", 0: "free"}
OPPOSITE = {"ascending": "descending", "descending": "ascending"}
# "free" may move the pd either way, "none" does not move it, and "auto" is left to the evidence.
CHOICES = (*SIGNS, "free", "none", "auto")


def by_column(monotone: Monotone, columns: Sequence[str], numbers: Sequence[str]) -> dict[str, str]:
    """The direction of each column that `monotone` speaks of. Only `numbers` have an order.

    >>> by_column("ascending", ["debt", "sector"], numbers=["debt"])
    {'debt': 'ascending'}
    """
    if monotone is None:
        return {}
    if not isinstance(monotone, Mapping):
        _check("monotone", monotone)
        return dict.fromkeys(numbers if monotone in SIGNS else columns, monotone)
    check_columns(list(monotone), columns, "monotone names")
    for name, direction in monotone.items():
        _check(f"monotone for {name!r}", direction)
        if direction in SIGNS and name not in numbers:
            raise InputError(
                f"monotone makes {name!r} {direction}, but it holds categories, which have no "
                "order; give it as numbers."
            )
    return dict(monotone)


def together(direction: str, sign: int) -> str:
    """A feature's direction once it also has an effect of this sign, with 0 for either way.

    >>> together("none", 1), together("ascending", 1), together("ascending", -1)
    ('ascending', 'ascending', 'free')
    """
    return DIRECTIONS[sign] if direction in ("none", DIRECTIONS[sign]) else "free"


def _check(setting: str, direction: object) -> None:
    if direction not in CHOICES:
        raise InputError(f"{setting} is {direction!r}; it must be one of {list(CHOICES)}.")
