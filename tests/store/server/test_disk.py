import pytest

from riskgraph.store.server import disk


@pytest.mark.parametrize(
    ("output", "cut"),
    [
        ("INFO  Started.\nINFO  Neo4j Server shutdown initiated by request", True),
        ("INFO  Started.", False),
        ("ERROR Failed to start\nINFO  Neo4j Server shutdown initiated by request", False),
    ],
)
def test_the_log_is_cut_only_after_an_ordinary_shutdown(tmp_path, output, cut):
    disk.note_shutdown(tmp_path, output)
    disk.note_shutdown(tmp_path, "a later start that failed")
    assert bool(disk.recovery_options(tmp_path)) == cut
