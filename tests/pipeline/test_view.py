"""A view of the book shows no outcome to a feature unless training has allowed it."""

from dataclasses import FrozenInstanceError

import pytest

from riskgraph.intake.project import read_settings
from riskgraph.workflows.view import Sight, View
from workflows.projects import PLAIN, plain_loans, project


def test_a_view_starts_without_outcomes_and_cannot_be_widened_in_place(db, tmp_path):
    project(tmp_path, PLAIN, loans=plain_loans(100))
    view = View.open(db, tmp_path, read_settings(tmp_path), None)
    wider = Sight(step_months=1, outcomes=True)

    assert view.seeing(wider).sight.outcomes
    assert not view.sight.outcomes
    with pytest.raises(FrozenInstanceError):
        view.sight = wider
    with pytest.raises(TypeError):
        Sight()
