"""Jobs from streamreader to streamwriter, for tests of everything that lies between a reader and a writer."""

import re

from support.jobs import job, plugin


def constants(*values, rows=1):
    """A streamreader. A value is a string, or a whole entry of `column`."""
    column = [value if isinstance(value, dict) else {"value": value} for value in values]
    return plugin("streamreader", column=column, sliceRecordCount=rows)


def counter(**parameter):
    return plugin("streamwriter", print=False, **parameter)


def printing(*values, rows=1, **setting):
    """A job whose rows `printed` finds in the output."""
    return job(constants("ROW", *values, rows=rows), plugin("streamwriter"), **setting)


def printed(run):
    return [row.split("\t") for row in re.findall(r"^ROW\t(.*)$", run.expect(0).output, re.MULTILINE)]


def with_dirty_rows(rows, **setting):
    """A job in which every row is dirty."""
    past_the_end = {"name": "dx_substr", "parameter": {"columnIndex": 0, "paras": ["9", "1"]}}
    return job(constants("abc", rows=rows), counter(), transformer=[past_the_end], **setting)
