"""The commands, for Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from riskgraph.errors import InputError
from riskgraph.timeline.asof import DateLike

if TYPE_CHECKING:
    from graphdatascience import GraphDataScience

    from riskgraph.pipeline.network_tables import NetworkTables
    from riskgraph.pipeline.segments import Where
    from riskgraph.pipeline.view import Target
    from riskgraph.timeline.position import Position
    from riskgraph.workflows.backtest import Backtest
    from riskgraph.workflows.ecl import CreditLosses
    from riskgraph.workflows.explanation import Explanation
    from riskgraph.workflows.export import Export
    from riskgraph.workflows.exposures import Exposures
    from riskgraph.workflows.load import LoadResult
    from riskgraph.workflows.refresh import Refresh
    from riskgraph.workflows.stress import Stress
    from riskgraph.workflows.train import Training

PathName = str | PathLike[str]


class Portfolio:
    """A lender's project. Each method does what the command of its name does.

    Parameters
    ----------
    folder : str or path
        The folder that holds riskgraph.toml.

    Examples
    --------
    >>> book = Portfolio("riskgraph-demo")  # doctest: +SKIP
    >>> scores = book.score()  # doctest: +SKIP
    """

    def __init__(self, folder: PathName = ".") -> None:
        self.folder = Path(folder).expanduser().resolve()
        if not self.folder.is_dir():
            raise InputError(f"{self.folder} is not a folder.")

    def __repr__(self) -> str:
        return f"Portfolio({str(self.folder)!r})"

    def load(
        self,
        *,
        prune: bool = False,
        replace: bool = False,
        adopt: str | None = None,
        dry_run: bool = False,
        accept: bool = False,
    ) -> "LoadResult":
        """Bring the book up to date with the configured files.

        Parameters
        ----------
        prune : bool
            Remove the rows, columns and tables that the files no longer have.
        replace : bool
            Forget the stored book, with its scores, and load afresh.
        adopt : str, optional
            The id of the project whose book the database holds, to take that book over.
        dry_run : bool
            Work out what would change, and write nothing.
        accept : bool
            Take as right the rows that a refusal has named.

        Returns
        -------
        LoadResult
            Counts by table in `tables`, control `totals`, and the book's `date`.

        Examples
        --------
        >>> book.load().tables["loans"].added  # doctest: +SKIP
        """
        from riskgraph.workflows.load import load

        return load(self.folder, prune, replace, adopt, dry_run, accept)

    def train(
        self,
        as_of: DateLike | None = None,
        *,
        graph: bool = True,
        export: PathName | None = None,
        scorecard: PathName | None = None,
        target: "Target" = "default",
    ) -> "Training":
        """Fit, validate and save the models for open loans and applications, and write report.html.

        Parameters
        ----------
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.
        graph : bool
            Whether features from networks may be used.
        export, scorecard : str or path, optional
            Where to write the modelling table, and a points scorecard of the same features.
        target : {"default", "churn"}
            What the model forecasts.

        Returns
        -------
        Training
            The held-out `auc`, the columns `left_out`, and the modelling `table()` of the model
            for open loans. `models["application"]` has the same for the other.

        Examples
        --------
        >>> book.train("2024-06-30").auc  # doctest: +SKIP
        """
        from riskgraph.workflows.train import train

        return train(self.folder, as_of, graph, _path(export), target, _path(scorecard))

    def score(
        self,
        applications: PathName | pd.DataFrame | None = None,
        as_of: DateLike | None = None,
        *,
        out: PathName | None = None,
        target: "Target" = "default",
    ) -> pd.DataFrame:
        """Score the open loans, or new applications.

        Parameters
        ----------
        applications : str, path or DataFrame, optional
            Rows shaped like the loans file. Without them, the book's open loans are scored.
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.
        out : str or path, optional
            Where to write the scores, as CSV or Parquet.
        target : {"default", "churn"}
            What the model forecasts.

        Returns
        -------
        DataFrame
            A row for each loan, with its `pd`, `decision`, `grade` and reasons.

        Examples
        --------
        >>> book.score("applications.csv")[["loan_id", "pd"]]  # doctest: +SKIP
        """
        from riskgraph.workflows.score import score

        data = applications if isinstance(applications, pd.DataFrame) else _path(applications)
        return score(self.folder, data, as_of, _path(out), target).scores

    def explain(
        self,
        loan: int | PathName | pd.DataFrame | pd.Series | dict[str, Any],
        as_of: DateLike | None = None,
        *,
        application: str | int | None = None,
        target: "Target" = "default",
        out: PathName | None = None,
    ) -> "Explanation":
        """Take one score apart.

        Parameters
        ----------
        loan : str, int, path, DataFrame, Series or dict
            The id of a loan that is open or in default, or of a borrower, whose worst loan is
            explained. Or a new application: a row shaped like the loans file, or a file of them.
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.
        application : str or int, optional
            The id of the application to explain, where `loan` holds several.
        target : {"default", "churn"}
            What the model forecasts.
        out : path, optional
            Where to write the page for the credit file, as HTML.

        Returns
        -------
        Explanation
            The `reasons`, and tables of `sub_features`, `votes` and `counterparties`.

        Examples
        --------
        >>> book.explain("L001798").reasons  # doctest: +SKIP
        >>> book.explain("applications.csv", application="A17").score  # doctest: +SKIP
        """
        from riskgraph.workflows.explain import explain

        asked = pd.DataFrame([dict(loan)]) if isinstance(loan, pd.Series | dict) else loan
        chosen = None if application is None else str(application)
        page = None if out is None else Path(out)
        if isinstance(asked, PathLike):
            return explain(self.folder, Path(asked), as_of, target, chosen, page)
        what = asked if isinstance(asked, pd.DataFrame) else str(asked)
        return explain(self.folder, what, as_of, target, chosen, page)

    def stress(
        self,
        *parties: str | int | list[str],
        as_of: DateLike | None = None,
        out: PathName | None = None,
        rank: int = 0,
        correlation: float | None = None,
        where: "Where" = (),
        odds: float | None = None,
        scenario: PathName | None = None,
    ) -> "Stress":
        """Show what happens to the book if some parties fail, or a segment grows riskier.

        Parameters
        ----------
        *parties : str or int
            The ids of those that fail.
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.
        out : str or path, optional
            Where to write each loan's new pd.
        rank : int
            Also list this many parties whose failure would cost most.
        correlation : float, optional
            How strongly all borrowers share one economy, from 0 to under 1. The default is
            Basel's for each one's pd.
        where : str, list or dict, optional
            The segment to shock, as "sector=retail" or {"sector": ["retail", "farming"]}.
        odds : float, optional
            The multiplier of the odds of default in that segment, or else in the whole book.
        scenario : str or path, optional
            A TOML file of weighted paths of the economy.

        Returns
        -------
        Stress
            The tables `loans`, `losses`, `scenarios` and `costliest`.

        Examples
        --------
        >>> book.stress("F0874").losses  # doctest: +SKIP
        """
        from riskgraph.workflows.stress import stress

        listed = [party if pd.api.types.is_list_like(party) else [party] for party in parties]
        failed = [str(party) for party in chain.from_iterable(listed)]  # type: ignore[arg-type]
        shocks = where, odds, _path(scenario)
        return stress(self.folder, failed, as_of, _path(out), rank, correlation, *shocks)

    def ecl(
        self,
        as_of: DateLike | None = None,
        *,
        out: PathName | None = None,
        scenario: PathName | None = None,
    ) -> "CreditLosses":
        """Give each open loan its IFRS 9 stage and expected credit loss.

        Parameters
        ----------
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.
        out : str or path, optional
            Where to write a row for each open loan.
        scenario : str or path, optional
            A TOML file of weighted paths of the economy.

        Returns
        -------
        CreditLosses
            The tables `loans`, `stages` and `scenarios`. Its `curves` gives the months behind
            each figure.

        Examples
        --------
        >>> book.ecl().curves("L0042")  # doctest: +SKIP
        """
        from riskgraph.workflows.ecl import ecl

        return ecl(self.folder, as_of, _path(out), _path(scenario))

    def position(self, as_of: DateLike | None = None) -> "Position":
        """The open loans, those in default included, with their exposure, arrears and status.

        Parameters
        ----------
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.

        Returns
        -------
        Position
            The table `loans`, its `totals()`, and `notes` on what was assumed.

        Examples
        --------
        >>> book.position().totals()  # doctest: +SKIP
        """
        from riskgraph.workflows.exposures import position

        return position(self.folder, as_of)

    def exposures(
        self, as_of: DateLike | None = None, *, out: PathName | None = None
    ) -> "Exposures":
        """List the groups of connected clients, the largest exposure first.

        Parameters
        ----------
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.
        out : str or path, optional
            Where to write the groups. Their ties are written beside them.

        Returns
        -------
        Exposures
            The tables `groups` and `ties`.

        Examples
        --------
        >>> book.exposures().groups.head()  # doctest: +SKIP
        """
        from riskgraph.workflows.exposures import exposures

        return exposures(self.folder, as_of, out=_path(out))

    def export(self, path: PathName, as_of: DateLike | None = None) -> "Export":
        """Write the model that scores applications, for use without the project.

        Parameters
        ----------
        path : str or path
            Ends in `.riskgraph` (any model, for `load_model`), or `.sql` or `.pmml` (a scorecard).
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.

        Returns
        -------
        Export
            The `path`, and that of the table of `parties` if one was written beside it.

        Examples
        --------
        >>> riskgraph.load_model(book.export("model.riskgraph").path)  # doctest: +SKIP
        """
        from riskgraph.workflows.export import export

        return export(self.folder, Path(path), as_of)

    def refresh(
        self, as_of: DateLike | None = None, *, retrain: bool = False, out: PathName | None = None
    ) -> "Refresh":
        """Load what is new, rescore, and report what changed.

        Parameters
        ----------
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.
        retrain : bool
            Train a new model, and switch to it if it validates at least as well.
        out : str or path, optional
            Where to write the scores, in place of scores.csv.

        Returns
        -------
        Refresh
            The tables `scores`, `watchlist` and `drift`; `files` names the month-end page too.

        Examples
        --------
        >>> book.refresh().watchlist  # doctest: +SKIP
        """
        from riskgraph.workflows.refresh import refresh

        return refresh(self.folder, as_of, retrain, _path(out))

    def backtest(
        self,
        start: DateLike | None = None,
        *,
        as_of: DateLike | None = None,
        out: PathName | None = None,
    ) -> "Backtest":
        """Set the stored scores against the defaults that followed.

        Parameters
        ----------
        start : str or date, optional
            Test the scores as of this day or later, as `--from` does. The default is all.
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.
        out : str or path, optional
            Where to write the grades. The periods and the migration go beside them.

        Returns
        -------
        Backtest
            The tables `grades`, `periods` and `migration`, and the count of `overrides`.

        Examples
        --------
        >>> book.backtest("2023-01-01").grades  # doctest: +SKIP
        """
        from riskgraph.workflows.backtest import backtest

        return backtest(self.folder, start, as_of, _path(out))

    def network(self, as_of: DateLike | None = None) -> "NetworkTables":
        """The network that the current model sees.

        Parameters
        ----------
        as_of : str or date, optional
            Use only what was known by the end of this day. The default is the book's date.

        Returns
        -------
        NetworkTables
            The tables `parties`, `ties` and `blame`.

        Examples
        --------
        >>> book.network().parties.nlargest(5, "contagion")  # doctest: +SKIP
        """
        from riskgraph.pipeline.scorer import open_scorer

        with open_scorer(self.folder, as_of) as scorer:
            if scorer.contagion is None:
                raise InputError("The current model was trained without payments or links.")
            return scorer.network_tables(scorer.view.date)

    @contextmanager
    def graph(self) -> Iterator["GraphDataScience"]:
        """Open a Graph Data Science client on the book, for queries and algorithms of your own.

        Examples
        --------
        >>> with book.graph() as gds:  # doctest: +SKIP
        ...     gds.run_cypher("MATCH (loan:RiskgraphLoan) RETURN count(loan)")
        """
        from riskgraph.store.connection import connect

        with connect(self.folder) as db:
            yield db.gds

    def history(self) -> pd.DataFrame:
        """Every stored score, with its `as_of` date and its `model`.

        Examples
        --------
        >>> book.history().groupby("as_of")["pd"].mean()  # doctest: +SKIP
        """
        from riskgraph.workflows.score import score_history

        return score_history(self.folder)

    def models(self) -> pd.DataFrame:
        """The saved models, oldest first, with their held-out figures.

        Examples
        --------
        >>> book.models().query("current")  # doctest: +SKIP
        """
        from riskgraph.workflows.models import list_models

        return list_models(self.folder)

    def approve(self, model: str | None = None, *, by: str | None = None) -> pd.DataFrame:
        """Make the models that wait for approval current, and record who approved them and when.

        Parameters
        ----------
        model : str, optional
            The name of a saved model. One that waits beside another is approved with it.
        by : str, optional
            Who approves. The default is the user who is logged in.

        Returns
        -------
        DataFrame
            The rows of `models()` that were approved.

        Examples
        --------
        >>> book.approve(by="Head of credit risk")  # doctest: +SKIP
        """
        from riskgraph.workflows.models import approve

        return approve(self.folder, model, by)

    def rollback(self, model: str | None = None) -> str:
        """Make an earlier model current again, with the one it served beside; return its name.

        Parameters
        ----------
        model : str, optional
            The name of a saved model. The default is the one before the current.

        Examples
        --------
        >>> book.rollback()  # doctest: +SKIP
        """
        from riskgraph.workflows.models import roll_back

        current = roll_back(self.folder, model)
        return model or current[0]


def _path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name)
