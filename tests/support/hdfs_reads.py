"""hdfsreader jobs, and the rows that they give."""

import csv
import itertools

from support.jobs import job, plugin

NULL = "<null>"
csv.field_size_limit(1 << 24)


def hdfs_reader(path, file_type, **parameter):
    paths = [str(one) for one in path] if isinstance(path, list) else str(path)
    defaults = {"defaultFS": "file:///", "column": ["*"]}
    return plugin("hdfsreader", path=paths, fileType=file_type, **{**defaults, **parameter})


class HdfsReads:
    def __init__(self, sluice, folder):
        self.sluice = sluice
        self.folder = folder
        self.numbers = itertools.count(1)

    def job(self, path, file_type, *, setting=None, zone=None, **parameter):
        """To CSV in a new folder. The other keywords go to the reader."""
        self.target = self.folder / f"out{next(self.numbers)}"
        layout = {"fileFormat": "csv", "nullFormat": NULL, "byteEncoding": "base64"}
        writer = plugin("txtfilewriter", path=str(self.target), fileName="t", writeMode="append", **layout)
        described = job(hdfs_reader(path, file_type, **parameter), writer, **(setting or {}))
        return {**described, "common": {"column": {"timeZone": zone}}} if zone else described

    def run(self, path, file_type, *, flags=(), env=None, **options):
        return self.sluice.run(self.job(path, file_type, **options), *flags, env=env)

    def files(self):
        """What the last job published."""
        return sorted(self.target.glob("t__*"))

    def written(self):
        rows = []
        for file in self.files():
            with file.open(newline="") as lines:
                rows += [tuple(None if v == NULL else v for v in row) for row in csv.reader(lines)]
        return rows

    def rows(self, path, file_type, **options):
        """Tuples of text and None, from a run that must succeed."""
        self.run(path, file_type, **options).expect(0)
        return self.written()
