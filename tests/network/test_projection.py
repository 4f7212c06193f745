"""A projection outlives the faults that a restart or a cluster brings."""

import os

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from neo4j.exceptions import ServiceUnavailable

from riskgraph.errors import ServerError
from riskgraph.network.communities.leiden import communities
from riskgraph.network.projection import MACHINE, PREFIX, projected

PATH = pd.DataFrame({"source": [0, 1], "target": [1, 2], "weight": 1.0})


@pytest.fixture
def graph(db):
    with projected(db, "network/project_edges", PATH, 4) as graph:
        yield graph
    assert not db.read("network/projections", prefix=f"{PREFIX}{MACHINE}-{os.getpid()}-")


def test_a_projection_that_the_server_lost_is_made_again(graph):
    graph.using(lambda gds, held: held.drop())
    assert graph.compute("degree_centrality", 0).tolist() == [1, 2, 1, 0]


def test_work_whose_answer_was_lost_starts_from_a_fresh_projection(graph):
    tried = []

    def work(gds, held):
        tried.append(held.name())
        found = gds.wcc.mutate(held, "component").component_count
        if len(tried) == 1:
            raise ServiceUnavailable("The answer was lost")
        return found

    assert graph.using(work) == 1
    assert len(set(tried)) == 2


def test_a_server_that_keeps_losing_projections_gets_a_sentence(graph):
    with pytest.raises(ServerError, match="keeps losing"):
        graph.using(lambda gds, held: (held.drop(), gds.wcc.stats(held)))


def test_the_modularity_from_gds_is_that_of_networkx(db):
    club = nx.karate_club_graph()
    edges = nx.to_pandas_edgelist(club).astype({"weight": float})
    found, modularity = communities(db, edges, len(club), scale=64, seed=0)
    groups = [set(np.flatnonzero(found == number)) for number in range(found.max() + 1)]
    assert modularity == pytest.approx(nx.community.modularity(club, groups))
