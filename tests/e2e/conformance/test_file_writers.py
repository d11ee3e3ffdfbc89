import pytest
from support.conformance import COLUMNS, Conformance, Target
from support.folders import HdfsFolder, LocalFolder, decode


class Files(Target):
    """hdfswriter's ORC or Parquet files."""

    def __init__(self, folder, file_type):
        self.folder = folder
        self.file_type = file_type

    def writer(self, replace):
        return self.folder.writer(
            fileType=self.file_type,
            writeMode="truncate" if replace else "append",
            column=[{"name": name, "type": type} for name, type in COLUMNS.items()],
            parquetUtcTimestamp=True,
        )

    def rows(self):
        return [row for data in self.folder.contents() for row in decode(data, self.file_type)]

    def leftovers(self):
        return self.folder.staging()


class FileConformance(Conformance):
    steps = (
        "files.lock_announced",
        "files.file_closed:3",
        "files.intent_drafted",
        "files.intent_recorded",
        "files.new_file_moved:2",
        "files.before_commit_point",
    )
    replace_steps = ("files.old_file_moved:2",)
    exposed_steps = ("files.new_file_moved:2", "files.old_file_moved:2", "files.before_commit_point")


class TestLocalParquet(FileConformance):
    @pytest.fixture
    def target(self, tmp_path):
        return Files(LocalFolder(tmp_path / "out"), "parquet")


class TestHdfsOrc(FileConformance):
    @pytest.fixture
    def target(self, hdfs):
        return Files(HdfsFolder(hdfs), "orc")
