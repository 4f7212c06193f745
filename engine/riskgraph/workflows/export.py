"""Write the model that scores applications, for use without the project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from riskgraph.deployment.archive import write_model
from riskgraph.deployment.card import PARTY_ID, Card
from riskgraph.deployment.freezing import frozen
from riskgraph.deployment.pmml import scorecard_pmml
from riskgraph.deployment.sql import scorecard_sql
from riskgraph.deployment.sql_values import party_column
from riskgraph.errors import InputError
from riskgraph.files import replacing
from riskgraph.models.ensemble.scorecard import Scorecard
from riskgraph.pipeline.scorer import open_scorer
from riskgraph.report.output import check_output
from riskgraph.timeline.asof import DateLike

ENDINGS = (".riskgraph", ".sql", ".pmml")


@dataclass(frozen=True)
class Export:
    """The `path` that was written, and the table of `parties` beside it, if it needs one.

    An application dated after `until` is refused.
    """

    path: Path
    stamp: dict[str, Any]
    until: pd.Timestamp | None = None
    parties: Path | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.stamp,
            "out": str(self.path),
            "until": self.until and f"{self.until:%Y-%m-%d}",
            "parties": self.parties and str(self.parties),
        }

    def summary(self) -> str:
        when = f" as of {self.stamp['as_of']}" if self.stamp["as_of"] else ""
        lines = [f"Exported {self.stamp['scoring']} model {self.stamp['model']}{when}: {self.path}"]
        if self.until is not None:
            lines.append(f"It scores applications dated up to {self.until:%Y-%m-%d}.")
        if self.parties is not None:
            lines.append(f"It reads the table {self.parties.stem}, which is in {self.parties}.")
        if self.parties or self.path.suffix.lower() == ".riskgraph":
            lines.append(f"{self.parties or self.path} holds customer data.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()


def export(folder: Path, path: Path, as_of: DateLike | None = None) -> Export:
    """Export the current model, never one that waits for approval, in the format of the ending."""
    if (ending := path.suffix.lower()) not in ENDINGS or path.is_dir():
        raise InputError(f"Cannot write {path}; name a file that ends in {', '.join(ENDINGS)}.")
    parties = path.with_name(f"{path.stem}{'_pmml' * (ending == '.pmml')}_parties.csv")
    with open_scorer(folder, as_of, applications=True) as scorer:
        estimator = scorer.model.estimator.estimator_
        if ending != ".riskgraph":
            check_output(parties, folder, scorer.settings)
            if not isinstance(estimator, Scorecard):
                raise InputError(
                    f"The model is an ensemble, and only a scorecard can be written as {ending}; "
                    'train a scorecard with kind = "scorecard" under [model], or export '
                    f"{path.stem}.riskgraph."
                )
        model = frozen(scorer, as_of)
    if ending == ".riskgraph":
        write_model(model, path)
        return Export(path, model.stamp, model.known.calendar.latest)
    card = Card.of(model, estimator.scale())
    text = scorecard_sql(card, parties.stem) if ending == ".sql" else scorecard_pmml(card)
    if (table := card.parties()) is not None:
        if ending == ".sql":
            table.columns = [PARTY_ID, *(party_column(card.terms, n) for n in card.terms.table)]
        else:  # a last row without an id has the values of any other party
            table = pd.concat([table, card.stranger()])
        with replacing(parties) as draft:
            table.to_csv(draft, index=False)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
    return Export(path, model.stamp, parties=None if table is None else parties)
