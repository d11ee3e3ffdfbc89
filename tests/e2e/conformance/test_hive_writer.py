import pytest
from support.conformance import COLUMNS, Conformance, Target
from support.folders import decode


class Partition(Target):
    """One static partition of an ORC table."""

    def __init__(self, hive):
        self.table = hive.create(COLUMNS, {"dt": "string"}, "orc")

    def writer(self, replace):
        return self.table.writer("overwrite" if replace else "append", partition={"dt": "1"}, analyze=True)

    def rows(self):
        rows = [row for file in self.table.files("dt=1") for row in decode(file.read_bytes(), "orc")]
        # Statistics may be missing, but are never wrong.
        assert self.table.describe("dt=1")["parameters"].get("numRows") in (None, str(len(rows)))
        return rows

    def leftovers(self):
        return self.table.leftovers()


class TestHive(Conformance):
    exposed_steps = ("files.new_file_moved:2", "files.old_file_moved:2", "files.before_commit_point")
    steps = (
        "files.lock_escalated",
        "hive.statistics_cleared",
        "files.new_file_moved:2",
        "files.before_commit_point",
    )
    replace_steps = ("files.old_file_moved:2",)

    @pytest.fixture
    def target(self, hive):
        return Partition(hive)
