"""The scores of ties, and Browser's arrows. Only those that differ from the graph's are written."""

from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from riskgraph.store.connection import Database, Transaction
from riskgraph.store.properties import as_lists
from riskgraph.store.tables.encoding import pages
from riskgraph.store.tables.rows import batches, differs, numbered

ENDS = {"source": "str", "target": "str"}
TIE_KEY = ENDS | {"payment": "bool", "kind": "str"}
TIE_SCORES = dict.fromkeys(["probability", "reverse_probability", "stability", "kept"], "float64")
ARROW_SCORES = {"chance": "float64", "share": "float64", "relation": "str"}
# Most ties' scores move a little every day, and rounding spares writing those again.
DECIMALS = 3
# A tie that the edge rule does not keep is scored only if it has a probability of this much.
LEAST_SCORED = 0.01
PAGE_PARTIES, BATCH_TIES = 10_000, 20_000
NOTHING = pd.DataFrame()


class TieScores(NamedTuple):
    """The `ties`, with `TIE_KEY` and `TIE_SCORES`, and the `arrows`: `ENDS` and `ARROW_SCORES`."""

    ties: pd.DataFrame = NOTHING
    arrows: pd.DataFrame = NOTHING


def read_tie_scores(db: Database, day: date | None) -> TieScores:
    """What the graph shows, as `TieChanges` compares it with the scores of `day`."""
    found = [
        TieScores(
            _typed(page["ties"], TIE_KEY | TIE_SCORES), _typed(page["arrows"], ENDS | ARROW_SCORES)
        )
        for page in pages(db, "store/read_tie_scores", PAGE_PARTIES, day=day)
    ]
    return TieScores(*(pd.concat(parts, ignore_index=True) for parts in zip(*found, strict=True)))


@dataclass(frozen=True)
class TieChanges:
    """The `ties` and `arrows` to write, with their new values; blank ones for those that go.

    Ends are positions in `parties`, and `shown` marks the rows that the graph has now.
    """

    parties: pd.Index
    ties: pd.DataFrame
    arrows: pd.DataFrame

    @classmethod
    def between(cls, shown: TieScores, wanted: TieScores) -> Self:
        ties = [_typed(side, TIE_KEY | TIE_SCORES) for side in (shown.ties, _scored(wanted.ties))]
        arrows = [_typed(side.arrows, ENDS | ARROW_SCORES) for side in (shown, wanted)]
        parties, places = numbered([table[end] for table in (*ties, *arrows) for end in ENDS])
        old_ties, new_ties, old_arrows, new_arrows = (
            table.assign(source=source, target=target)
            for table, source, target in zip(
                [*ties, *arrows], places[::2], places[1::2], strict=True
            )
        )
        changed_ties = _differing(old_ties, new_ties, list(TIE_KEY))
        return cls(parties, changed_ties, _differing(old_arrows, new_arrows, list(ENDS)))

    def __len__(self) -> int:
        return len(self.ties) + len(self.arrows)

    def in_two_steps(self) -> tuple["TieChanges", "TieChanges"]:
        """Changes that only remove the old values, and those that then add the new ones."""
        blanked = (
            table[table["shown"]].drop(columns=list(scores)).reindex(columns=table.columns)
            for table, scores in ((self.ties, TIE_SCORES), (self.arrows, ARROW_SCORES))
        )
        filled = TieChanges(self.parties, self.ties, self.arrows.assign(shown=False))
        return TieChanges(self.parties, *blanked), filled

    def write(self, to: Database | Transaction, day: date | None) -> None:
        """Write them in a transaction or else in many, a few at once. `day` is that of the run."""

        def parameters(batch: pd.DataFrame) -> dict[str, Any]:
            ends, named = pd.factorize(np.r_[batch["source"], batch["target"]], sort=True)
            placed = batch.assign(source=ends[: len(batch)], target=ends[len(batch) :])
            # Outside a map, lists of another length would have the server plan its query again.
            lists = as_lists(placed.drop(columns="shown"))
            return {"new": lists | {"parties": self.parties[named].tolist()}, "day": day}

        shown = self.arrows["shown"]
        for query, rows in {
            "store/score_ties": self.ties,
            "store/score_arrows": self.arrows[shown],
            "store/create_arrows": self.arrows[~shown & self.arrows["chance"].notna()],
        }.items():
            parts = batches(rows, BATCH_TIES)
            if isinstance(to, Database):
                to.write_batches(query, parts, parameters, "Scoring the ties", repeatable=False)
            else:
                for batch in parts:
                    to.write(query, **parameters(batch))


def _typed(columns: pd.DataFrame | dict[str, list[Any]], kinds: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.Series(columns.get(name), dtype=kind) for name, kind in kinds.items()}
    )


def _scored(ties: pd.DataFrame) -> pd.DataFrame:
    """The ties that have something to show."""
    ties = _typed(ties, TIE_KEY | TIE_SCORES).round(DECIMALS)
    likeliest = np.fmax(ties["probability"], ties["reverse_probability"])
    ties = ties[(ties["kept"] == 1) | (likeliest >= LEAST_SCORED)]
    # Links of one kind between one pair cannot be told apart; all get the strongest one's scores.
    links = ties[~ties["payment"]].sort_values("probability", kind="stable")
    links = links.drop_duplicates(list(TIE_KEY), keep="last")
    return pd.concat([ties[ties["payment"]].assign(kind=""), links], ignore_index=True)


def _differing(old: pd.DataFrame, new: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """The keys, in order, whose values are not the same in both tables, with their new values."""
    both = new.merge(old.assign(shown=True), "outer", key, suffixes=("", " before"))
    values = new.columns.drop(key)
    changed = np.any([differs(both[f"{name} before"], both[name]) for name in values], axis=0)
    return both[new.columns].assign(shown=both["shown"].notna())[changed].drop_duplicates(key)
