"""Loads rows into SQL databases."""

import contextlib
import itertools
import signal
from pathlib import Path

import pytest
from servers import sqlite
from servers.process import wait_until

from support.jobs import job

# MariaDB allows LOAD DATA LOCAL by default, and MySQL does not.
MYSQLS = ("mysql", "mysql_infile", "mariadb")
SERVERS = (*MYSQLS, "postgresql")
ALL = (*SERVERS, "sqlite")


def on(*names):
    """Runs a test with each of these fixtures as its `database`."""
    return pytest.mark.parametrize("database", names, indirect=True)


def quick(reader, writer, **setting):
    """A job that retries without a pause."""
    core = {"container": {"task": {"failOver": {"retryIntervalInMsec": 1}}}}
    return {**job(reader, writer, **setting), "core": core}


def content(database, table="t", columns="*"):
    return database.rows(f"SELECT {columns} FROM {table} ORDER BY 1")


def dirty(run):
    """The column and the code of each dirty row."""
    return [(reject["column"], reject["code"]) for reject in run.rejects]


@contextlib.contextmanager
def paused(sluice, described, point):
    """A run that stands still at a fault point, and goes on when the block ends."""
    started = sluice.start(described, fault=f"stop:{point}")
    try:
        state = Path(f"/proc/{started.process.pid}/stat")
        wait_until(lambda: state.read_text().rsplit(")", 1)[1].split()[0] in "TZ", point)
        assert started.process.poll() is None, started.log.read_text()
        yield started
    finally:
        started.process.send_signal(signal.SIGCONT)


def await_line(started, text):
    wait_until(lambda: text in started.log.read_text(), repr(text))


class Loads:
    """The source is a SQLite file whose columns are all text, so that it can hold any bad value."""

    def __init__(self, sluice, folder):
        self.sluice = sluice
        self.folder = folder
        self.numbers = itertools.count(1)

    def reader(self, *parts):
        """Each part is a list of rows, and is read by a query of its own."""
        source = sqlite.Database(self.folder / f"source{next(self.numbers)}.db")
        for number, rows in enumerate(parts):
            columns = ", ".join(f"c{i} TEXT" for i in range(len(rows[0])))
            source.execute(f"CREATE TABLE t{number} ({columns})")
            source.insert(f"t{number}", [[v if v is None else str(v) for v in row] for row in rows])
        source.close()
        return source.reader(query=[f"SELECT * FROM t{number}" for number in range(len(parts))])

    def job(self, rows, writer, **setting):
        return quick(self.reader(rows), writer, **setting)

    def run(self, rows, writer, *flags, fault=None, **setting):
        return self.sluice.run(self.job(rows, writer, **setting), *flags, fault=fault)

    def copy(self, source, target, source_types, target_types, values, *, env=None, reader=None):
        """From a new table of `source` to a new one of `target`. `values` has each row's SQL."""
        self.table = f"copy{next(self.numbers)}"

        def create(database, table, types):
            columns = ", ".join(f"c{i} {type}" for i, type in enumerate(types))
            database.execute(f"CREATE TABLE {table} (id INT, {columns})")

        create(source, f"{self.table}_source", source_types)
        create(target, self.table, target_types)
        source.execute(*(f"INSERT INTO {self.table}_source VALUES ({i}, {v})" for i, v in enumerate(values)))
        described = job(
            source.reader(f"{self.table}_source", **(reader or {})), target.writer(self.table), dirty=100
        )
        return self.sluice.run(described, env=env).expect(0)

    def copied(self, target, expression="c0"):
        """What the last copy left, in the source's order."""
        return [value for (value,) in target.rows(f"SELECT {expression} FROM {self.table} ORDER BY id")]
