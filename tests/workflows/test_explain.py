"""`explain` looks up what `score` kept, unless it is stale. The tests follow one another."""

import subprocess
import sys

import pytest

from riskgraph.pipeline.workings import FOLDER
from riskgraph.workflows.working_out import work_out
from workflows.projects import PLAIN, plain_loans, project

LOANS = plain_loans(600)
OPEN = LOANS["loan"][LOANS["bad"].isna()].iloc[0]


@pytest.fixture(scope="module")
def book(module_db, tmp_path_factory):
    book = project(tmp_path_factory.mktemp("explain"), PLAIN, loans=LOANS)
    book.train(graph=False)
    return book


def correct_the_loan(book):
    corrected = LOANS.assign(debt=LOANS["debt"].mask(LOANS["loan"] == OPEN, 3.5))
    corrected.to_csv(book.folder / "loans.csv", index=False)
    book.load()


def rename_the_grades(book):
    grades = "[model]\nseed = 5\ngrades = { safe = 0.001, other = 1.0 }\n"
    (book.folder / "riskgraph.toml").write_text(PLAIN + grades)


def train_again(book):
    book.train(graph=False)


@pytest.mark.parametrize("change", [correct_the_loan, rename_the_grades, train_again])
def test_a_change_since_the_scores_shows_at_once(book, change):
    book.score()
    before = book.explain(OPEN).summary()
    change(book)
    afresh = work_out(book.folder, OPEN, None, "default", None)[0].summary()
    assert book.explain(OPEN).summary() == afresh != before


def test_scoring_imports_no_library_that_fits_models(book):
    code = (
        f"import sys, riskgraph; riskgraph.Portfolio({str(book.folder)!r}).score()"
        "; assert not {'sklearn', 'lightgbm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_looking_up_needs_no_estimator_and_a_damaged_copy_is_passed_over(book):
    book.score()
    code = (
        f"import sys, riskgraph; print(riskgraph.Portfolio({str(book.folder)!r}).explain({OPEN!r}))"
        "; assert not {'sklearn', 'scipy', 'numba', 'lightgbm'} & set(sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    (path,) = (book.folder / FOLDER).glob("*/contributions")
    path.write_bytes(path.read_bytes()[:-20])
    assert printed.decode().strip() == book.explain(OPEN).summary()
