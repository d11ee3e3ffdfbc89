"""Runs a reader into a file, and gives back what arrived."""

import csv
import itertools

import pyarrow.orc
import pyarrow.parquet

from support.jobs import job, plugin

NULL = "<null>"
folders = itertools.count(1)


def new_folder(sluice):
    folder = sluice.folder / f"target{next(folders)}"
    folder.mkdir(parents=True)
    return folder


def csv_writer(folder, **parameter):
    fixed = {"fileName": "rows", "writeMode": "append", "fileFormat": "csv", "nullFormat": NULL}
    return plugin("txtfilewriter", path=str(folder), **fixed, **parameter)


def csv_rows(folder):
    csv.field_size_limit(1 << 30)
    rows = []
    for file in sorted(folder.glob("rows*")):
        with file.open(newline="") as lines:
            rows += [tuple(None if value == NULL else value for value in row) for row in csv.reader(lines)]
    return rows


def read_text(sluice, reader, *flags, writer=None, env=None, **setting):
    """The run, and its rows as tuples of text and None. `writer` has more keys for txtfilewriter."""
    folder = new_folder(sluice)
    run = sluice.run(job(reader, csv_writer(folder, **(writer or {})), **setting), *flags, env=env).expect(0)
    return run, csv_rows(folder)


def read_typed(sluice, reader, types, file_type="orc", env=None, **setting):
    """The run, and its rows after conversion to Hive's `types`."""
    folder = new_folder(sluice)
    writer = plugin(
        "hdfswriter",
        defaultFS="file:///",
        path=str(folder),
        fileName="rows",
        fileType=file_type,
        writeMode="append",
        column=[{"name": f"c{number}", "type": name} for number, name in enumerate(types)],
    )
    run = sluice.run(job(reader, writer, **setting), env=env).expect(0)
    read = pyarrow.orc.read_table if file_type == "orc" else pyarrow.parquet.read_table
    return run, [
        tuple(row.values()) for file in sorted(folder.glob("rows*")) for row in read(file).to_pylist()
    ]


def discarding(reader, **setting):
    """A job that only reads."""
    return job(reader, plugin("streamwriter", print=False), **setting)


def consistency(run):
    return run.report["content"][0]["consistency"]
