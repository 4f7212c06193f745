"""Take apart the score of a loan, a borrower or an application."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.files import SETTINGS_FILE
from riskgraph.pipeline.registry import Registry
from riskgraph.pipeline.workings import FOLDER, Workings, state_of
from riskgraph.store.connection import connect
from riskgraph.workflows.explanation import Explanation

if TYPE_CHECKING:
    from riskgraph.pipeline.view import Target
    from riskgraph.timeline.asof import DateLike


def explain(
    folder: Path,
    what: str | Path | pd.DataFrame,
    as_of: "DateLike | None" = None,
    target: "Target" = "default",
    application: str | None = None,
    out: Path | None = None,
) -> Explanation:
    """Explain a loan or a borrower by its id, or an `application` in a file or a DataFrame.

    `out` is where to write the page for the credit file.
    """
    if out is not None and (out.suffix.lower() not in (".html", ".htm") or out.is_dir()):
        raise InputError(f"Cannot write {out}; name a file that ends in .html.")
    if isinstance(what, str) and (application or (Path(what).suffix and Path(what).is_file())):
        what = Path(what)
    stored = isinstance(what, str) and target == "default"
    if stored and (workings := _kept(folder, str(what), as_of)):
        found = Explanation.of(workings)
    else:
        from riskgraph.workflows.working_out import work_out

        found, workings = work_out(folder, what, as_of, target, application)
    if out is not None:
        _write_page(found, workings, _history(folder, found) if stored else [], out)
    return replace(found, out=out)


def _kept(folder: Path, name: str, as_of: "DateLike | None") -> Workings | None:
    """What `score` worked out for this loan or borrower, unless anything has changed since."""
    scored = (folder / FOLDER).exists() and (folder / SETTINGS_FILE).is_file()
    if not (scored and (models := Registry(folder).line_up())):
        return None
    with connect(folder) as db:
        return Workings.kept(folder, state_of(db, folder, models[0]), as_of, name)


def _history(folder: Path, found: Explanation) -> list[dict]:
    """The loan's stored scores up to this one."""
    if found.as_of is None:
        return []
    with connect(folder) as db:
        runs = db.read("store/loan_history", id=found.score["loan_id"], until=found.as_of.date())
    return runs if found.in_default else [*runs, found.to_dict()]


def _write_page(found: Explanation, workings: Workings, runs: list[dict], out: Path) -> None:
    from riskgraph.report.credit_file import credit_file_page
    from riskgraph.report.templating import write_page

    history = pd.DataFrame(runs, columns=["as_of", "pd", "grade", "model"])
    page = credit_file_page(
        found.to_dict(),
        found.contributions(),
        found.counterparties,
        history.drop_duplicates("as_of", keep="last"),
        workings.names,
        workings.facts["target"],
    )
    write_page(page, out)
