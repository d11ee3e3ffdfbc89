import base64
import csv
import io
from datetime import date, datetime
from decimal import Decimal

import pyarrow.parquet
import pytest
from support.conformance import COLUMNS, Conformance, Target

NULL = "<NULL>"
PARSERS = (
    *(int, str, Decimal, float, date.fromisoformat, datetime.fromisoformat),
    *(lambda flag: flag == "1", base64.b64decode),
)


class TextOnServer(Target):
    """Text has no types, so the suite's bad value, n/a, is dirty for holding the delimiter."""

    def __init__(self, folder, request, files):
        self.folder = folder
        self.files = files
        # Only these rows need quotes.
        self.format = "csv" if request.node.name == "test_types_round_trip" else "text"

    def writer(self, replace):
        return self.folder.writer(
            writeMode="truncate" if replace else "append",
            fileFormat=self.format,
            fieldDelimiter="/",
            nullFormat=NULL,
            byteEncoding="base64",
            fileMergeNum=self.files,
        )

    def rows(self):
        return [
            tuple(None if text == NULL else parse(text) for parse, text in zip(PARSERS, row, strict=True))
            for data in self.folder.contents()
            for row in csv.reader(io.StringIO(data.decode(), newline=""), delimiter="/")
        ]

    def leftovers(self):
        return self.folder.staging()


class ParquetOnS3(Target):
    def __init__(self, folder):
        self.folder = folder

    def writer(self, replace):
        return self.folder.writer(
            writeMode="truncate" if replace else "append",
            fileFormat="parquet",
            column=[{"name": name, "type": type} for name, type in COLUMNS.items()],
            parquetUtcTimestamp=True,
        )

    def rows(self):
        tables = [
            pyarrow.parquet.read_table(pyarrow.BufferReader(data), coerce_int96_timestamp_unit="us")
            for data in self.folder.contents()
        ]
        return [tuple(row.values()) for table in tables for row in table.to_pylist()]

    def leftovers(self):
        return self.folder.staging()


class RemoteConformance(Conformance):
    steps = ("files.lock_announced", "files.new_file_moved:2")
    replace_steps = ("files.old_file_moved:2", "files.before_commit_point")
    exposed_steps = ("files.new_file_moved:2", *replace_steps)


class TestFtpMerged(RemoteConformance):
    @pytest.fixture
    def target(self, ftp, request):
        return TextOnServer(ftp, request, files=2)


class TestSftp(RemoteConformance):
    @pytest.fixture
    def target(self, sftp, request):
        return TextOnServer(sftp, request, files=3)


class TestS3(RemoteConformance):
    # Between the two halves of a rename: of the intent, of a new file, and of an old one.
    steps = ("files.lock_announced", "s3.copied:1", "s3.copied:3")
    replace_steps = ("s3.copied:6", "files.before_commit_point")
    exposed_steps = ("s3.copied:3", *replace_steps)

    @pytest.fixture
    def target(self, s3):
        return ParquetOnS3(s3)
