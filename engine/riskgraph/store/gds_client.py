"""The `graphdatascience` client as the engine uses it. It is slow to import, so import it late."""

from functools import lru_cache
from typing import Any

import neo4j
import pandas as pd
from graphdatascience import GraphDataScience
from graphdatascience.query_runner.neo4j_query_runner import Neo4jQueryRunner

from riskgraph.store.connection import Database, open_session


class _OneAttempt(Neo4jQueryRunner):
    """Sends each of the client's queries once, as a read.

    Left alone, the client waits ten minutes for a server that has died, and in a cluster makes a
    projection on one member and then looks for it on the leader.
    """

    def run_cypher(
        self, query: str, query_type: Any, params: Any = None, *_: Any, **__: Any
    ) -> pd.DataFrame:
        config = {"database": self.database(), "default_access_mode": neo4j.READ_ACCESS}
        with open_session(self._driver, **config) as session:
            return session.run(query, params).to_df()

    run_retryable_cypher = run_cypher


@lru_cache(maxsize=1)
def client_of(db: Database) -> GraphDataScience:
    """A client on the database's own driver. Its caller decides what to try again."""
    runner = _OneAttempt(db.driver, "bolt", database=db.name, show_progress=False)
    return GraphDataScience(runner, arrow=False, show_progress=False)
