"""Run-off and discounting."""

import numpy as np
import pytest

from riskgraph.models.lifetime.losses import expected_losses, run_off

EXPOSURES = [100_000, 82_926, 64_500, 44_627, 23_164]


def test_the_published_example():
    pds = [[0.03, 0.03, 0.03, 0.04, 0.04]]
    for owed in ([EXPOSURES], run_off([100_000], [5], [0.07926], per_year=1)):
        (losses,) = expected_losses(pds, owed, [0.8], [0.07926], per_year=1)
        assert [losses[0], losses.sum()] == pytest.approx([2224, 6722], abs=1)


@pytest.mark.parametrize("rate", [-0.005, 0.0, 0.06, 2.5])
def test_level_instalments_repay_the_balance(rate):
    owed = run_off([1000, 50], [36, 40], [rate, 0.1])[0]
    instalments = owed[:36] * (1 + rate) ** (1 / 12) - owed[1:37]
    assert owed[0] == pytest.approx(1000) and np.all(owed[36:] == 0)
    assert instalments == pytest.approx(instalments[0])
