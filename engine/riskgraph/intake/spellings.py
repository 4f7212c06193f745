"""Ids and categories that one file spells otherwise than another."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskgraph.intake.parsing.cells import TEXT, normalized
from riskgraph.intake.tables import ATTRIBUTE, kind_of
from riskgraph.progress import log


def near_misses(values: pd.Series, known: pd.Series) -> dict[str, str]:
    """Map each unknown value to the known one that differs only in case, spaces or leading 0s.

    >>> near_misses(pd.Series(["7", "acme", "B", "x"]), pd.Series(["007", "AC ME", "B", "b"]))
    {'7': '007', 'acme': 'AC ME'}
    """
    mine, theirs = (pa.table({"": texts})[0].cast(TEXT) for texts in (values, known))
    mine = mine.filter(pc.invert(pc.is_in(mine, theirs))).drop_null().unique()
    if not len(mine):
        return {}
    theirs = theirs.combine_chunks().drop_null()
    keys, their_keys = _loose(mine), _loose(theirs)
    near = pc.is_in(their_keys, keys)
    rivals = pd.Series(theirs.filter(near), pd.Index(their_keys.filter(near))).drop_duplicates()
    single = rivals[~rivals.index.duplicated(keep=False)]
    hit = pc.is_in(keys, pa.array(single.index, TEXT))
    return dict(
        zip(mine.filter(hit).to_pylist(), single[keys.filter(hit).to_pylist()], strict=True)
    )


def loosely(ids: pd.Series) -> pd.Series:
    """Ids without what exports change in them: letter case, spaces and zeros in front."""
    texts = pa.table({"": ids})[0].cast(TEXT).combine_chunks()
    return pd.Series(_loose(texts), dtype="str").set_axis(ids.index)


def _loose(texts: pa.Array) -> pa.Array:
    bare = pc.replace_substring(pc.utf8_lower(normalized(texts, "NFKC")), " ", "")
    return pc.utf8_ltrim(bare, "0")


def as_in_book(
    applications: pd.DataFrame, loans: pd.DataFrame, parties: pd.DataFrame
) -> pd.DataFrame:
    """Applications with their categories spelled as the book has them, which the model knows.

    A borrower is spelled so too, as a load would spell it, unless several parties are as near.
    """
    spelled, borrowers = applications.copy(), applications["borrower"]
    misses = near_misses(borrowers, pd.concat([loans["borrower"], parties["id"]]))
    # Without a column of borrowers, each application is its own, under its own id.
    if misses and not borrowers.equals(applications["id"]):
        spelled["borrower"] = borrowers.replace(misses)
        first = min(misses)
        log.warning(
            "%s: %r is taken for the party %r.", applications.attrs["file"], first, misses[first]
        )
    for name, given in applications.items():
        book = loans if name in loans else parties
        if str(name).startswith(ATTRIBUTE) and name in book and kind_of(given) == "text":
            # Zeros in front tell codes apart, whether or not the book has met both.
            words = given[~given.str.isdigit()]
            spelled[name] = given.replace(near_misses(words, book[name].astype("str")))
    return spelled
