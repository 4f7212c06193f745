"""The agreement of two partitions."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from riskgraph.network.communities.leiden import agreement, each_alone


@pytest.mark.parametrize("parties", [2, 3, 10, 500])
def test_it_is_the_adjusted_rand_index(parties):
    random = np.random.default_rng(parties)
    for _ in range(20):
        one, noise = random.integers(-1, 4, (2, parties))
        other = np.where(random.random(parties) < random.random(), noise, one)
        one[0] = other[0] = 0
        expected = adjusted_rand_score(each_alone(one), each_alone(other))
        assert agreement(one, other) == pytest.approx(expected)
