import contextlib
import itertools
import sqlite3

import pytest
from servers.metastore import Metastore4
from support.hive import Hive
from support.jobs import job, plugin

QUICK_RETRIES = {"container": {"task": {"failOver": {"retryIntervalInMsec": 1}}}}


@pytest.fixture(scope="session")
def hive4(tmp_path_factory, spark):
    server = Metastore4(tmp_path_factory.mktemp("metastore4"))
    yield Hive(server, spark)
    server.stop()


@pytest.fixture(params=["hive", "hive4"])
def either_hive(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def rows_job(tmp_path):
    """Makes a job that gives a writer some tuples, or the rows of SQLite queries, one split each."""
    numbers = itertools.count()

    def make(rows, writer, *, queries=("SELECT * FROM t",), **setting):
        file = tmp_path / f"source{next(numbers)}.db"
        width = len(rows[0]) if rows else 1
        with contextlib.closing(sqlite3.connect(file)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(f"CREATE TABLE t ({', '.join(f'c{i}' for i in range(width))})")
            database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * width)})", rows)
        connection = {"jdbcUrl": [f"jdbc:sqlite:{file}"], "querySql": list(queries)}
        reader = plugin("rdbmsreader", username="none", password="none", connection=[connection])
        return {**job(reader, writer, **setting), "core": QUICK_RETRIES}

    return make


@pytest.fixture
def load(sluice, rows_job):
    def run(rows, writer, *flags, fault=None, env=None, **setting):
        return sluice.run(rows_job(rows, writer, **setting), *flags, fault=fault, env=env)

    return run
