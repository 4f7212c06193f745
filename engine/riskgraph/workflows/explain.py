"""Take apart the score of a loan, a borrower or an application."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from riskgraph.errors import InputError, nearest
from riskgraph.keys import within
from riskgraph.models.reasons import breakdown
from riskgraph.moments import DAY, end_of
from riskgraph.network.wording import counterparty_names
from riskgraph.pipeline.applications import application_rows
from riskgraph.pipeline.drawing import party_names
from riskgraph.pipeline.drivers import Drivers
from riskgraph.pipeline.scorer import Scorer, open_scorer
from riskgraph.pipeline.view import Date, Target
from riskgraph.report.templating import write_page
from riskgraph.timeline.asof import DateLike
from riskgraph.timeline.position import DEFAULT, Position
from riskgraph.workflows.explanation import Explanation
from riskgraph.workflows.score import AT_OPENING, REASONS

# A mistyped id is compared with at most this many.
MOST_SUGGESTED = 20_000


def explain(
    folder: Path,
    what: str | Path | pd.DataFrame,
    as_of: DateLike | None = None,
    target: Target = "default",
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
    with open_scorer(folder, as_of, target, applications=not isinstance(what, str)) as scorer:
        if isinstance(what, str):
            found = _in_book(scorer, what)
        else:
            found = _application(scorer, what, application, as_of)
        if out is None:
            return found
        page = _page(scorer, found, stored=isinstance(what, str) and target == "default")
    write_page(page, out)
    return replace(found, out=out)


def _in_book(scorer: Scorer, name: str) -> Explanation:
    """Explain a loan, or the worst loan of a borrower. A loan's id comes before a borrower's."""
    view = scorer.view
    loans, position = view.book.loans, scorer.position
    asked = _loans_of(scorer, name)
    defaulted = _defaulted(scorer, asked, position)
    if len(defaulted):
        return _before_default(scorer, defaulted.iloc[0])
    performing = loans.loc[position.performing.index]
    if not within(asked["id"], performing["id"]).any():
        what = f"Loan {name!r} has" if name in asked["id"].array else f"All loans of {name!r} have"
        raise InputError(f"{what} ended{_on(view.date)}, so there is no score to explain.")
    # The borrower's other open loans may share its pd.
    rows = view.rows(performing[within(performing["borrower"], asked["borrower"])], view.date)
    return _explained(scorer, rows, within(rows["id"], asked["id"]))


def _application(
    scorer: Scorer, applications: Path | pd.DataFrame, name: str | None, as_of: DateLike | None
) -> Explanation:
    """Explain the score that `score` gives the one application, or that with the id `name`."""
    scorer, rows = application_rows(scorer, applications, as_of)
    if name is None and len(rows) != 1:
        example = f", such as {rows['id'].iloc[0]!r}" if len(rows) else ""
        raise InputError(f"There are {len(rows):,} applications; give the id of one{example}.")
    if name is not None and name not in rows["id"].array:
        raise InputError(f"No application has the id {name!r}.{_nearest(name, rows['id'])}")
    rows = rows if name is None else rows[rows["id"] == name].reset_index(drop=True)
    return _explained(scorer, rows, np.ones(len(rows), bool), applications=True)


def _page(scorer: Scorer, found: Explanation, stored: bool) -> str:
    """The page for the credit file. It has a history if such scores are `stored` on the graph."""
    from riskgraph.report.credit_file import credit_file_page

    view, facts, runs = scorer.view, found.to_dict(), []
    if stored and view.date is not None:
        runs = view.db.read("store/loan_history", id=facts["loan_id"], until=view.date.date())
        runs += [] if found.in_default else [facts]
    history = pd.DataFrame(runs, columns=["as_of", "pd", "grade", "model"])
    return credit_file_page(
        facts,
        found.contributions(),
        found.counterparties,
        history.drop_duplicates("as_of", keep="last"),
        party_names(view.book),
        scorer.model.target,
    )


def _loans_of(scorer: Scorer, name: str) -> pd.DataFrame:
    """The loan with this id, or else the loans of the borrower with it."""
    book, when = scorer.view.book, _on(scorer.view.date)
    for column in ("id", "borrower"):
        if (found := book.loans[column] == name).any():
            return book.loans[found]
    if (book.parties["id"] == name).any():
        raise InputError(f"{name!r} has no loan{when}; name a file with its application instead.")
    hint = _nearest(name, book.loans["id"]) or _nearest(name, book.loans["borrower"])
    raise InputError(f"The book has no loan {name!r}{when}, and no such borrower.{hint}")


def _defaulted(scorer: Scorer, asked: pd.DataFrame, position: Position) -> pd.DataFrame:
    """Those of the loans that are in default, with its `start`, earliest first.

    One that has since been closed counts only if none of the others is open.
    """
    status = scorer.view.status
    starts = status.in_default(scorer.view.date).set_index("loan")["start"]
    bad = within(asked["id"], starts.index) | (asked["outcome"] == 1)
    is_open = within(asked["id"], position.loans["loan_id"])
    found = asked[bad & (is_open | ~is_open.any())]
    return found.assign(start=starts.reindex(found["id"]).array).sort_values(["start", "id"])


def _before_default(scorer: Scorer, loan: pd.Series) -> Explanation:
    """A loan in default has no score, so what is taken apart is the loan as it stood before."""
    view, start = scorer.view, loan["start"]
    date, since = view.date, ""
    if pd.notna(start):
        since = f" since {start.month_name()} {start.year}"
    if pd.notna(start) and view.status.monitoring:
        date = start.normalize().replace(day=1) - DAY
        date = start.normalize() - DAY if loan["opened"] >= end_of(date) else date
    rows = view.rows(view.book.loans.loc[[loan.name]], date)
    before = _explained(scorer, rows, np.array([True]))
    told = [f"{'Gone' if scorer.model.target == 'churn' else 'In default'}{since}", *before.reasons]
    score = dict.fromkeys(before.score) | dict(zip(REASONS, told, strict=False))
    score |= {"loan_id": loan["id"], "borrower_id": loan["borrower"], "pd": 1.0}
    seen = f"{date:%Y-%m-%d}" if view.status.monitoring else "its opening"
    note = f"The rest is how the model reads the loan as it stood at {seen}."
    return replace(before, score=score | {"decision": DEFAULT}, note=note)


def _explained(
    scorer: Scorer, rows: pd.DataFrame, asked: np.ndarray, applications: bool = False
) -> Explanation:
    """Take apart the riskiest of the `asked` rows."""
    model, estimator = scorer.model, scorer.model.estimator
    scores, X = scorer.scores(rows, applications)
    members = estimator.estimator_.member_probabilities(X)
    at = int(np.where(asked, np.median(members, axis=1), -1).argmax())
    row, X, found = rows.iloc[[at]], X.iloc[[at]], scores.iloc[[at]].astype(object)
    votes = estimator.estimator_.members_table()[["member", "kind"]].assign(
        pd=members[at], vote=np.where(members[at] >= estimator.cutoff_, "reject", "accept")
    )
    bins = breakdown(estimator, X)
    drivers = scorer.drivers(row, X, scorer.own_features(row))
    others = ", ".join(rows["id"][asked].drop(row.index))
    stale = scorer.view.status.dated and not (scorer.view.status.monitoring or applications)
    notes = [others and f"This is the borrower's riskiest loan; it also has {others}."]
    return Explanation(
        score=found.where(found.notna(), None).to_dict("records")[0],
        stamp=model.stamp((scorer.shown or scorer).view.date),
        cutoff=estimator.cutoff_,
        loan_pd=float(np.median(members[at])),
        base_log_odds=bins.attrs["base"],
        sub_features=_parts(scorer, drivers, bins.set_index("feature")["sub_feature"]),
        votes=votes,
        counterparties=scorer.blame(row, scores["pd"].iloc[[at]]).drop(columns="loan_id"),
        note=" ".join(filter(None, [*notes, AT_OPENING if stale else None])) or None,
    )


def _parts(scorer: Scorer, drivers: Drivers, bins: pd.Series) -> pd.DataFrame:
    """One row's features and named counterparties, most adverse first."""
    phrases, named = scorer.explainer.phrases, drivers.counterparties
    parts = [
        (name, phrases[name].subject, values[0], bins.get(name), drivers.contributions[name].item())
        for name, values in drivers.values.items()
    ]
    if len(named):
        states = np.where(named["in_default"], "in default", "not in default").tolist()
        columns = named["counterparty"], counterparty_names(named), states, [None] * len(named)
        parts += zip(*columns, named["contribution"], strict=True)
    table = pd.DataFrame(
        parts, columns=["feature", "about", "value", "sub_feature", "contribution"]
    )
    return table.sort_values("contribution", ascending=False, kind="stable", ignore_index=True)


def _on(date: Date) -> str:
    return "" if date is None else f" on {date:%Y-%m-%d}"


def _nearest(name: str, ids: pd.Series) -> str:
    return nearest(name, ids[:MOST_SUGGESTED])
