"""Ids and categories that one file spells otherwise than another."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.parsing.cells import TEXT, normalized
from riskgraph.progress import log


@dataclass(frozen=True)
class Spellings:
    """The different ids or categories that the book has in one column."""

    names: list[str]

    @classmethod
    def of(cls, *columns: pd.Series) -> "Spellings":
        return cls(pd.concat(columns).dropna().astype("str").unique().tolist())

    @cached_property
    def known(self) -> set[str]:
        return set(self.names)

    def near_misses(self, values: Iterable[str | None]) -> dict[str, str]:
        """Map each unknown value to the known one that differs only in case, spaces or leading 0s.

        >>> Spellings(["007", "AC ME", "B", "b"]).near_misses(["7", "acme", "B", "x"])
        {'7': '007', 'acme': 'AC ME'}
        """
        unknown = sorted(value for value in set(values) - self.known if value is not None)
        keys = _loose(pa.array(unknown, TEXT)).to_pylist() if unknown else []
        pairs = zip(unknown, keys, strict=True)
        return {value: self._by_key[key] for value, key in pairs if key in self._by_key}

    @cached_property
    def _by_key(self) -> dict[str, str]:
        keys = _loose(pa.array(self.names, TEXT)).to_pylist()
        counts = Counter(keys)
        return {key: name for key, name in zip(keys, self.names, strict=True) if counts[key] == 1}


def loosely(ids: pd.Series) -> pd.Series:
    """Ids without what exports change in them: letter case, spaces and zeros in front."""
    texts = pa.table({"": ids})[0].cast(TEXT).combine_chunks()
    return pd.Series(_loose(texts), dtype="str").set_axis(ids.index)


def _loose(texts: pa.Array) -> pa.Array:
    bare = pc.replace_substring(pc.utf8_lower(normalized(texts, "NFKC")), " ", "")
    return pc.utf8_ltrim(bare, "0")


def as_in_book(
    applications: Mapping[str, np.ndarray], spellings: Mapping[str, Spellings], label: str
) -> dict[str, np.ndarray]:
    """Applications with their categories spelled as the book has them, which the model knows.

    A borrower is spelled so too, as a load would spell it, unless several parties are as near.
    """
    spelled = dict(applications)
    for name in spellings.keys() & applications.keys():
        given = applications[name].tolist()
        if spellings[name].known.issuperset(given):
            continue
        if name != "borrower":
            # Zeros in front tell codes apart, whether or not the book has met both.
            misses = spellings[name].near_misses(v for v in set(given) if v and not v.isdigit())
        elif given == applications["id"].tolist():
            continue  # without a column of borrowers, each application is its own
        elif misses := spellings[name].near_misses(given):
            log.warning("%s: %r is taken for the party %r.", label, *min(misses.items()))
        spelled[name] = np.array([misses.get(value, value) for value in given], object)
    return spelled
