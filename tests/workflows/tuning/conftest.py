import sqlite3

import pytest
import sqlalchemy


@pytest.fixture(autouse=True)
def _skip_sqlite_fsync():
    """Optuna commits each table and each value separately, and waiting for the disk would dominate a tiny study."""

    def disable_fsync(connection, record):
        if isinstance(connection, sqlite3.Connection):
            connection.execute("PRAGMA synchronous = OFF")

    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", disable_fsync)
    yield
    sqlalchemy.event.remove(sqlalchemy.Engine, "connect", disable_fsync)
