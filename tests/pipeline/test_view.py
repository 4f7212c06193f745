"""A view of the book shows no outcome to a feature unless training has allowed it."""

from dataclasses import FrozenInstanceError

import pytest

from riskgraph.intake.project import read_settings
from riskgraph.pipeline.view import BookView, Visibility
from workflows.projects import PLAIN, plain_loans, project


def test_a_view_starts_without_outcomes_and_cannot_be_widened_in_place(db, tmp_path):
    project(tmp_path, PLAIN, loans=plain_loans(100))
    view = BookView.open(db, tmp_path, read_settings(tmp_path), None)
    wider = Visibility(step_months=1, outcomes=True)

    assert view.seeing(wider).visibility.outcomes
    assert not view.visibility.outcomes
    with pytest.raises(FrozenInstanceError):
        view.visibility = wider
    with pytest.raises(TypeError):
        Visibility()
