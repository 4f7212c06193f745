"""The scoring of new applications, by `score FILE`, `explain` and an exported model alike.

Nothing here imports scikit-learn, SciPy, numba or Neo4j's driver. No application joins a
snapshot, so none affects another's score.
"""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.features.feature import allowed
from riskgraph.features.groupings import Groupings
from riskgraph.features.measure import measure
from riskgraph.intake.currency import convert
from riskgraph.intake.form import Form
from riskgraph.intake.settings import ThinFile
from riskgraph.intake.spellings import as_in_book
from riskgraph.intake.tables import ATTRIBUTE
from riskgraph.models.explaining.referral import Familiar, joined
from riskgraph.network.wording import network_name
from riskgraph.pipeline.columns import WHOLE, Columns, arrays, frame_of
from riskgraph.pipeline.decider import Decider
from riskgraph.pipeline.known_book import PARTY, KnownBook
from riskgraph.pipeline.overrides import with_overrides
from riskgraph.pipeline.own_risk import OwnRisk, chance_of
from riskgraph.progress import log

FRAME = "The DataFrame"


@dataclass(frozen=True, repr=False)
class ApplicationModel:
    """The model that scores applications, with what the book knows of each party.

    `riskgraph.load_model` reads one from an export. It needs no project or server, and several
    threads may score with it at once.

    Attributes
    ----------
    stamp : dict
        The `model`'s name, its question (`scoring`), `horizon_months` and the book's date, `as_of`.
    needs : list of str
        The columns of the loans and parties files that the model reads.

    Examples
    --------
    >>> import riskgraph
    >>> model = riskgraph.load_model("model.riskgraph")  # doctest: +SKIP
    >>> model.score(pd.DataFrame([{"loan": "A1", "amount": 9000}]))["pd"]  # doctest: +SKIP
    """

    stamp: dict[str, Any]
    needs: list[str]
    form: Form
    known: KnownBook
    decider: Decider
    familiar: Familiar | None
    groupings: Groupings
    own_risk: OwnRisk | None
    # These two need scikit-learn, and are None unless the project has a factor network or returns.
    similarity: Any
    forecaster: Any

    def score(self, applications: pd.DataFrame | str | PathLike) -> pd.DataFrame:
        """Score applications, as `riskgraph score FILE` does.

        Parameters
        ----------
        applications : DataFrame or path
            Rows with the loans file's columns. Outcomes are not needed, and never read.

        Returns
        -------
        DataFrame
            The score file's columns, with a row for each application, in order.
        """
        data = applications if isinstance(applications, pd.DataFrame) else Path(applications)
        return frame_of(self.stamped(self.read(data)), WHOLE)

    def stamped(self, cells: Columns) -> Columns:
        """The score file's columns for applications that have been read."""
        scores = self.scores(self.known.rows(cells))[0]
        return scores | {name: one.repeat(len(cells["id"])) for name, one in self._stamp.items()}

    def read(self, data: Path | pd.DataFrame) -> Columns:
        """The applications' cells: checked, spelled as in the book and in its currency."""
        cells = self.form.plain_frame(data) if isinstance(data, pd.DataFrame) else None
        if cells is None:
            form = self.form
            cells = arrays(
                convert(form.roles, form.read(data), self.known.shown.series, form.settings)
            )
        return self.checked(cells, FRAME if isinstance(data, pd.DataFrame) else str(data))

    def checked(self, cells: Columns, label: str) -> Columns:
        """Cells that have the columns which the model needs, with the book's spellings."""
        loans = self.form.settings.loans
        if loans.borrower is None and loans.id is None:
            # Row numbers name other borrowers in the book.
            cells = cells | {"borrower": "application " + cells["id"]}
        cells = as_in_book(cells, self.known.spellings, label)
        if absent := [name for name in self.needs if ATTRIBUTE + name not in cells]:
            self._check_absent(absent, cells, label)
        return cells

    def scores(self, rows: Columns) -> tuple[Columns, Columns]:
        """The rows' scores, and the features behind them."""
        ids, borrowers, known, decider = rows["id"], rows["borrower"], self.known, self.decider
        values = self.own_features(rows)
        seen, blame = self._features(rows, values)
        votes, drivers = decider.drivers(seen, borrowers, blame)
        probability = chance_of(votes.log_odds)
        scores = decider.decisions(ids, borrowers, probability)
        scores |= decider.reasons(drivers, probability)
        scores["referral"] = self._referrals(rows, values)
        scores["decision"][np.not_equal(scores["referral"], None)] = "refer"  # type: ignore[call-overload]
        if self.form.settings.overrides and not decider.reasoner.churn:
            table = with_overrides(frame_of(scores), known.shown, self.form.settings, True)
            scores = arrays(table)
        if known.standing is not None:
            standing = known.standing.rows(borrowers)
            scores |= standing | {"contagion": np.nan_to_num(standing["contagion"])}
        if self.forecaster is not None:
            loans = pd.Series(ids, dtype="str")
            scores["expected_return"] = self.forecaster.predict(frame_of(values), loans)
        return scores, seen

    def own_features(self, rows: Columns) -> Columns:
        """The measured features that the model starts from."""
        own, known = self.decider.reasoner.own, self.known
        if len(self.stated) == len(own):
            return {name: rows[column] for name, column in self.stated.items()}
        measured = measure(known.book, frame_of(rows), known.settings, known.spells).values
        for name in own:
            if name not in measured:
                raise InputError(f"The book no longer gives the feature {name!r}; train again.")
        return arrays(measured[own])

    @cached_property
    def stated(self) -> dict[str, str]:
        """The own features that are a column as it stands, each with its name in a row."""
        settings, kinds = self.known.settings, self.known.loan_kinds
        thin, found = settings.thin_file or ThinFile(), {}
        parties = [name for name in self.known.book.parties if name.startswith(ATTRIBUTE)]
        for stored, of_loan in [*((n, False) for n in parties), *((n, True) for n in kinds)]:
            source = stored.removeprefix(ATTRIBUTE)
            name = source if of_loan or stored not in kinds else f"borrower {source}"
            table = settings.loans if of_loan else settings.parties
            changed = {name, source} & {*thin.filled, *thin.years}
            if source != stored and table and allowed(source, table) and not changed:
                found[name] = stored if of_loan else PARTY + source
        return {name: found[name] for name in self.decider.reasoner.own if name in found}

    def _features(self, rows: Columns, values: Columns) -> tuple[Columns, pd.DataFrame | None]:
        seen, network, blame = dict(values), dict[str, np.ndarray](), None
        if self.groupings.sources:
            sources = {
                name: values[name] for each in self.groupings.sources.values() for name in each
            }
            seen |= arrays(self.groupings.transform(frame_of(sources), self.known.shown))
        if (risk := self.own_risk) is not None and len(rows["id"]):
            network, blame = self.known.network(rows)
            if self.decider.reasoner.cascade and not (risk.given and risk.contagious):
                network["cascade pd"] = risk.cascade_pd(
                    values, rows["borrower"], network["contagion"]
                )
        if self.similarity is not None:
            loans = pd.Series(rows["id"], dtype="str")
            network |= arrays(self.similarity.transform(frame_of(values), loans))
        own = self.decider.reasoner.own
        seen |= {network_name(name, own): column for name, column in network.items()}
        if not len(rows["id"]):
            seen = dict.fromkeys(self.decider.vote.names, np.empty(0)) | seen
        return seen, blame

    def _referrals(self, rows: Columns, values: Columns) -> np.ndarray:
        """Why each application is referred; None for one that is not."""
        count, reasoner = len(rows["id"]), self.decider.reasoner
        if self.familiar is None or reasoner.churn:
            return np.full(count, None)
        unfamiliar = self.familiar.causes(values, reasoner.phrases, count)
        in_default = self.known.in_default(rows)
        return joined(in_default, unfamiliar) if any(in_default) else unfamiliar

    def _check_absent(self, absent: list[str], cells: Columns, label: str) -> None:
        """A loan's column must be given. A party's may come from the book, or be blank."""
        known, given = self.known, [name for name in cells if name.startswith(ATTRIBUTE)]
        unknown = [name.removeprefix(ATTRIBUTE) for name in given if name not in self.form.kinds]
        strangers = known.strangers(cells["borrower"])
        for column in absent:
            hint = nearest(column, unknown) if unknown else ""
            if ATTRIBUTE + column in known.loan_kinds or (strangers and hint):
                raise InputError(f"{label} has no column {column!r}, which the model needs.{hint}")
        if strangers and (blank := [n for n in absent if ATTRIBUTE + n in self.form.kinds]):
            who = "1 applicant is" if strangers == 1 else f"{strangers:,} applicants are"
            log.warning(
                f"{who} not in the parties file, so they are scored without "
                f"{', '.join(blank)}; the applications may have those columns."
            )

    @cached_property
    def _stamp(self) -> Columns:
        kinds = {name: float if name in WHOLE else object for name in self.stamp}
        return {name: np.array([value], kinds[name]) for name, value in self.stamp.items()}

    def __repr__(self) -> str:
        return f"ApplicationModel({self.stamp['model']!r}, as_of={self.stamp['as_of']!r})"
