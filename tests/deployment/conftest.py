import pytest
from adbc_driver_postgresql import dbapi

from postgresql import running_postgresql


@pytest.fixture(scope="session")
def postgresql():
    with (
        running_postgresql("word") as port,
        dbapi.connect(f"postgresql://risk:word@127.0.0.1:{port}/postgres", autocommit=True) as db,
    ):
        yield db
