"""Hive text, SequenceFile and RCFile, their codecs, and how large files are cut."""

import random

import pytest
from support.java_writers import CODECS
from support.text_files import fields

COLUMNS = {"id": "int", "a": "string", "b": "string"}
LINES = ["1,,\\N", '2, "x ,一', *(f"{i},{'ab' * i},{i % 3}" for i in range(3, 60))]
ROWS = [tuple(None if v == "\\N" else v for v in line.split(",")) for line in LINES]
COMPRESSION_TYPE = "mapreduce.output.fileoutputformat.compress.type"


def test_text_is_read_as_hive_does_and_csv_has_quotes(read, table):
    (table / "a").write_bytes(b'"a, b ,c\rd"\n')
    config = {"useTextQualifier": True}
    assert read.rows(table, "TEXT", csvReaderConfig=config) == [('"a', " b ", 'c\rd"')]
    assert read.rows(table, "csv") == [("a, b ,c\rd",)]


@pytest.mark.parametrize("codec", CODECS)
def test_p48_text_with_each_of_hadoops_codecs(read, write, table, codec):
    # Past one block, with matches near and far.
    words = [random.Random(i).randbytes(i % 40).hex() for i in range(3000)]
    long_line = "7," + " ".join(random.Random(0).choices(words, k=9000)) + "," + "z" * 999
    file = write.hive(table / "a", "text", COLUMNS, [*LINES, long_line], codec)
    read.run(table, "text", compress=codec, nullFormat="\\N").expect(0)
    assert read.written() == [*ROWS, tuple(long_line.split(","))]

    for wrong in {"", "hadoop-snappy", "hadoop-lz4", "lzo_deflate"} - {codec}:
        read.run(table, "text", compress=wrong).expect(2, str(file))
    file.write_bytes(file.read_bytes()[:-5])
    run = read.run(table, "text", compress=codec)
    assert run.code in (1, 2) and str(file) in run.output
    assert not read.files()


def test_p47_every_member_of_a_gzip_file(read, write, table, tmp_path):
    members = [write.hive(tmp_path / name, "text", {"id": "int"}, name, "gzip") for name in ("12", "3")]
    content = b"".join(member.read_bytes() for member in members)
    (table / "a").write_bytes(content)
    assert read.rows(table, "text", compress="gzip") == [("1",), ("2",), ("3",)]
    (table / "a").write_bytes(content[:-4])
    read.run(table, "text", compress="gzip").expect(2, f"{table}/a", "cut short")


@pytest.mark.parametrize("file_type, unit", [("seq", "RECORD"), ("seq", "BLOCK"), ("rc", "BLOCK")])
def test_sequence_files_and_rc_files_with_each_codec(read, write, table, file_type, unit):
    # With gzip, these writers need Hadoop's native library.
    codecs = [None, "deflate", "bzip2", "hadoop-snappy", "hadoop-lz4", "lzo_deflate"]
    settings = {
        COMPRESSION_TYPE: unit,
        "io.seqfile.compress.blocksize": 999,
        "hive.io.rcfile.record.interval": 25,
    }
    for codec in codecs:
        write.hive(table / str(codec), file_type, COLUMNS, LINES, codec, **settings)
    assert read.rows(table, file_type, nullFormat="\\N") == ROWS * len(codecs)
    column = [{"index": 2, "type": "string"}, {"index": 0, "type": "long"}]
    assert read.rows(table / "deflate", file_type, column=column)[:2] == [("\\N", "1"), ("一", "2")]


def test_sequence_record_may_hold_a_line_end_and_is_dirty_if_short(read, write, table):
    write.hive(table / "a", "seq", {"v": "string"}, ["1|a\nb", "", "2"])
    run = read.run(table, "seq", fieldDelimiter="|", column=fields("long", "string"), setting={"dirty": 1})
    assert run.expect(0).counts == (2, 1, 1)
    assert read.written() == [("1", "a\nb")]


def test_binary_rc_file_is_refused(read, write, table):
    write.hive(table / "a", "binary-rc", COLUMNS, LINES)
    run = read.run(table, "rc")
    assert run.code != 0 and "LazyBinaryColumnarSerDe" in run.output


@pytest.mark.parametrize(
    "file_type, codec", [("text", None), ("seq", None), ("seq", "deflate"), ("rc", "deflate")]
)
def test_large_file_is_cut_among_the_channels(read, write, table, file_type, codec):
    rows = [(str(i), random.Random(i).randbytes(20_000).hex(), "x") for i in range(100)]
    settings = {
        COMPRESSION_TYPE: "BLOCK",
        "io.seqfile.compress.blocksize": 99_999,
        "hive.io.rcfile.record.interval": 3,
    }
    write.hive(table / "a", file_type, COLUMNS, map(",".join, rows), codec, **settings)
    skips = file_type == "text"
    got = read.rows(table, file_type, skipHeader=skips, setting={"channel": 4})
    assert sorted(got) == sorted(rows[skips:])
    assert len(read.files()) == 4


def test_text_is_not_cut_where_a_line_end_may_be_data(read, table):
    (table / "quoted").write_text(('"' + "x\n" * 500 + '"\n') * 2000)
    assert read.run(table / "quoted", "csv", setting={"channel": 4}).expect(0).counts == (2000, 2000, 0)
    (table / "wide").write_text("上海\n" * 300_000, encoding="utf-16")
    assert set(read.rows(table / "wide", "text", setting={"channel": 4})) == {("上海",)}
