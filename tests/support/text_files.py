"""Jobs that read text files, and the rows that they give."""

import itertools

import pyarrow.parquet as pq

from support.jobs import job, plugin


def fields(*types):
    """The reader's `column`. A type is a name, or a dict of further keys."""
    return [{"index": i, **({"type": t} if isinstance(t, str) else t)} for i, t in enumerate(types)]


class TextFiles:
    """Sends text files to Parquet, which keeps NULL, blanks and line breaks apart."""

    def __init__(self, sluice, folder):
        self.sluice = sluice
        self.folder = folder
        self.numbers = itertools.count(1)

    def write(self, content, name="data.csv"):
        path = self.folder / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def reader(self, source, **parameter):
        """`source` is a file's content, a Path, or a list of them."""
        paths = [self.write(source)] if isinstance(source, str | bytes) else source
        paths = paths if isinstance(paths, list) else [paths]
        return plugin("txtfilereader", path=[str(path) for path in paths], **parameter)

    def load(self, source, *types, setting=None, flags=(), env=None, **parameter):
        """`types` are the Hive types of the target; the other keywords go to the reader."""
        self.target = self.folder / f"out{next(self.numbers)}"
        writer = plugin(
            "hdfswriter",
            defaultFS="file:///",
            path=str(self.target),
            fileName="t",
            fileType="parquet",
            writeMode="append",
            fieldDelimiter=",",
            parquetUtcTimestamp=True,
            column=[{"name": f"c{i}", "type": name} for i, name in enumerate(types)],
        )
        described = job(self.reader(source, **parameter), writer, **{"dirty": 100, **(setting or {})})
        return self.sluice.run(described, *flags, env=env)

    def table(self):
        return pq.read_table(self.target, coerce_int96_timestamp_unit="us")

    def rows(self):
        """What the last load wrote."""
        return [tuple(row.values()) for row in self.table().to_pylist()]

    def to_text(self, reader, *, common=None, transformer=None, env=None, **parameter):
        """The bytes that txtfilewriter writes."""
        target = self.folder / f"out{next(self.numbers)}"
        writer = plugin("txtfilewriter", path=str(target), fileName="t", writeMode="append", **parameter)
        described = job(reader, writer, transformer=transformer)
        if common:
            described["common"] = {"column": common}
        self.sluice.run(described, env=env).expect(0)
        (file,) = target.iterdir()
        return file.read_bytes()
