"""Text files from MySQL, as Hive, Spark and Python read them."""

import base64
import bz2
import gzip
import sqlite3

import pytest
from support.jobs import job, plugin

AWKWARD = [(1, "a\nb"), (2, "c\x01d"), (3, "e\rf"), (4, "ok"), (5, "\\N"), (6, None), (7, 'it\'s "x", \\')]


def write(sluice, reader, folder, **options):
    """Returns the run and its one file."""
    writer = plugin("txtfilewriter", path=str(folder), fileName="t", writeMode="append", **options)
    run = sluice.run(job(reader, writer, dirty=100)).expect(0)
    (file,) = folder.iterdir()
    return run, file


@pytest.fixture
def awkward(mysql):
    mysql.execute("CREATE TABLE t (id INT PRIMARY KEY, note TEXT)")
    mysql.insert("t", AWKWARD)
    return mysql.reader("t")


def test_p35_plain_text_never_has_more_lines_than_rows(sluice, awkward, tmp_path):
    run, file = write(sluice, awkward, tmp_path / "out", fieldDelimiter="\x01")
    assert [line[:1] for line in file.read_bytes().splitlines()] == [b"4", b"5", b"6", b"7"]
    assert [(reject["column"], "onDelimiter" in reject["reason"]) for reject in run.rejects] == [
        ("note", True)
    ] * 3


def test_hive_reads_escaped_text_back(sluice, awkward, spark, tmp_path):
    _, file = write(
        sluice, awkward, tmp_path / "out", fieldDelimiter="\x01", nullFormat="\\N", onDelimiter="escape"
    )
    jvm = spark.session._jvm
    table = jvm.java.util.Properties()
    table.setProperty("columns", "id,note")
    table.setProperty("columns.types", "int:string")
    table.setProperty("escape.delim", "\\")
    table.setProperty("serialization.escape.crlf", "true")
    serde = jvm.org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe()
    serde.initialize(jvm.org.apache.hadoop.conf.Configuration(), table)

    notes = []
    for line in file.read_bytes().splitlines():
        note = serde.deserialize(jvm.org.apache.hadoop.io.Text(line.decode())).getField(1)
        notes.append(note and note.toString())
    assert notes == [note for _, note in AWKWARD]


def test_sql_output_runs(sluice, awkward, tmp_path):
    _, file = write(sluice, awkward, tmp_path / "out", fileFormat="sql", table="t", header=["id", "note"])
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE t (id INT, note TEXT); BEGIN;" + file.read_bytes().decode())
    assert database.execute("SELECT * FROM t").fetchall() == AWKWARD


@pytest.mark.parametrize(("codec", "module", "suffix"), [("gzip", gzip, ".gz"), ("bzip2", bz2, ".bz2")])
def test_hadoop_reads_a_file_of_many_compressed_blocks(sluice, mysql, spark, tmp_path, codec, module, suffix):
    query = (
        "WITH RECURSIVE n(k) AS (SELECT 0 UNION ALL SELECT k + 1 FROM n WHERE k < 249) "
        "SELECT a.k * 250 + b.k AS i, SHA1(a.k * 250 + b.k) FROM n a, n b ORDER BY i"
    )
    lines = [f"{i},{digest}" for i, digest in mysql.rows(query)]
    _, file = write(sluice, mysql.reader(query=query), tmp_path / "out", compress=codec)
    assert module.decompress(file.read_bytes()).decode().splitlines() == lines
    assert [line for (line,) in spark.rows("text", file.rename(tmp_path / f"t{suffix}"))] == lines


def test_p03_decimals_have_no_exponent(sluice, mysql, tmp_path):
    query = "SELECT CAST('0.000000000000000007' AS DECIMAL(38,18)), CAST(0 AS DECIMAL(38,18))"
    _, file = write(sluice, mysql.reader(query=query), tmp_path / "out")
    assert file.read_text() == "0.000000000000000007,0.000000000000000000\n"


def test_p25_a_value_of_70_mib_is_written_as_base64(sluice, mysql, tmp_path):
    query = "SELECT x'00FF0A80' UNION ALL SELECT REPEAT(x'00FF0A80', 70 << 18)"
    run, file = write(sluice, mysql.reader(query=query), tmp_path / "out", byteEncoding="base64")
    small, large = file.read_bytes().splitlines()
    assert small == b"AP8KgA=="
    assert base64.b64decode(large) == b"\x00\xff\n\x80" * (70 << 18)
    assert max(map(len, run.output.splitlines())) < 64 << 10


def from_lines(tmp_path, lines, **options):
    (tmp_path / "in").write_text("".join(f"{line}\n" for line in lines))
    return plugin("txtfilereader", path=str(tmp_path / "in"), **options)


def hdfswriter(folder, file_type, *types, **options):
    column = [{"name": f"c{i}", "type": type} for i, type in enumerate(types)]
    place = {"defaultFS": "file:///", "path": str(folder), "fileName": "t", "writeMode": "append"}
    return plugin("hdfswriter", **place, fileType=file_type, fieldDelimiter=",", column=column, **options)


@pytest.mark.parametrize("file_type", ["text", "orc", "parquet"])
def test_dates_that_hive_cannot_read_are_dirty(sluice, tmp_path, file_type):
    good = ["0001-01-01,0001-01-01 00:00:00", "9999-12-31,9999-12-31 23:59:59.999999"]
    bad = [
        "2030-01-01,9999-12-31 23:59:59.9999999",
        "2030-01-01,0000-12-31 23:59:59",
        "10000-01-01,2030-01-01 00:00:00",
        "0000-12-31,2030-01-01 00:00:00",
    ]
    writer = hdfswriter(tmp_path / "out", file_type, "date", "timestamp")
    run = sluice.run(job(from_lines(tmp_path, good + bad), writer, dirty=100)).expect(0)
    assert [reject["column"] for reject in run.rejects] == ["c1", "c1", "c0", "c0"]
    (file,) = (tmp_path / "out").iterdir()
    assert file_type != "text" or file.read_text().splitlines() == good


def test_a_csv_of_one_column_has_no_blank_line(sluice, tmp_path):
    reader = from_lines(tmp_path, ["a", "NULL", '""'], nullFormat="NULL")
    sluice.run(job(reader, hdfswriter(tmp_path / "csv", "csv", "string"))).expect(0)
    (file,) = (tmp_path / "csv").iterdir()
    assert file.read_text() == 'a\n""\n""\n'
    _, again = write(sluice, plugin("txtfilereader", path=str(file)), tmp_path / "again", fileFormat="csv")
    assert again.read_text() == file.read_text()

    bare = {"fileFormat": "csv", "csvWriterConfig": {"useTextQualifier": False}}
    run, file = write(sluice, reader, tmp_path / "bare", **bare)
    assert (file.read_text(), len(run.rejects)) == ("a\nnull\n", 1)
    run, file = write(sluice, reader, tmp_path / "unmarked", **bare, nullFormat="")
    assert (file.read_text(), len(run.rejects)) == ("a\n", 2)
