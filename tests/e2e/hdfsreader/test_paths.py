"""Which files a job reads, and what their paths say."""

import pytest
from support.text_files import fields


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


@pytest.mark.parametrize("file_type", ["text", "orc", "parquet"])
def test_p49_hidden_and_empty_files_are_left_out(read, write, table, file_type):
    write.hive(table / "part-0", file_type, {"id": "int"}, "12")
    write.hive(table / "_temporary/0/part-9", file_type, {"id": "int"}, "9")
    put(table, {"part-1": "", "_SUCCESS": "", ".part-0.crc": "crc"})
    for path in (table, table / "*"):
        assert read.rows(path, file_type) == [("1",), ("2",)]


@pytest.mark.parametrize("file_type", ["text", "orc"])
def test_p50_empty_directory_needs_a_sign_that_its_job_has_finished(read, table, file_type):
    read.run(table, file_type).expect(2, str(table), "_SUCCESS")
    read.run(table / "missing", file_type).expect(2, f"{table}/missing")
    put(table, {"_SUCCESS": ""})
    for column in (["*"], fields("long")):
        assert read.run(table, file_type, column=column).expect(0, "0 rows").counts == (0, 0, 0)


def test_p51_transactional_tables_are_refused(read, write, table):
    events = "0 operation, 7L originalTransaction, 0 bucket, 0L rowId, 7L currentTransaction, struct(1) row"
    folder = table / "base_0000007"
    folder.mkdir()
    write.spark(folder / "bucket_00000", "orc", f"SELECT {events}")
    read.run(table, "orc").expect(2, "transactional")
    read.run(folder.rename(table / "copy"), "orc").expect(2, "transactional")
    put(table, {"text/delta_0000001_0000001_0000/000000_0": "1\n"})
    read.run(table / "text", "text").expect(2, "transactional")


def test_p52_constant_column_from_a_variable(read, table):
    put(table, {"dt=2030-01-02/part-0": "5\n"})
    column = [{"index": 0, "type": "long"}, {"type": "string", "value": "${d}"}]
    assert read.rows(table / "dt=${d}", "text", column=column, flags=["-p", "d=2030-01-02"]) == [
        ("5", "2030-01-02")
    ]


@pytest.mark.parametrize("file_type", ["text", "orc"])
def test_partition_values_come_from_each_files_path(read, write, table, file_type):
    for i, folder in enumerate(["H=01/city=a%2Fb+c", "H=02/city=__HIVE_DEFAULT_PARTITION__"]):
        (table / folder).mkdir(parents=True)
        write.hive(table / "new", file_type, {"id": "int"}, [str(i)] * 2).rename(table / folder / "part")
    city, hour = {"name": "city", "type": "string"}, {"name": "h", "type": "long"}
    rows = read.rows(table, file_type, column=[city, *fields("long"), hour])
    assert rows == [("a/b+c", "0", "1")] * 2 + [(None, "1", "2")] * 2
    for column in (fields("long"), ["*"]):
        rows = read.rows(table, file_type, column=column, hivePartitionColumn=[hour, city])
        assert rows == [("0",)] * 2 + [("1",)] * 2
    read.run(table, file_type, column=[{"name": "dt", "type": "string"}]).expect(2, "dt=")


@pytest.mark.parametrize(
    "pattern, expected",
    [
        ("dt=0?", "abc"),
        ("dt=*/*.txt", "ad"),
        ("dt={01,10}/*", "abd"),
        ("{dt=01/x,dt=1*}", "bd"),
        ("dt=0[^1]/*", "c"),
        ("dt=[0-1]1/?/*", "b"),
        ("*/\\[c\\]*", "c"),
    ],
)
def test_hadoop_globs(read, table, pattern, expected):
    put(table, {"dt=01/a.txt": "a", "dt=01/x/b.txt": "b", "dt=02/[c]": "c", "dt=10/d.txt": "d"})
    assert read.rows([table / pattern] * 2, "text") == [(letter,) for letter in expected]


@pytest.mark.parametrize(
    "path, phrase", [("t", "must start with /"), ("/{a*", "never closed"), ("/[a*", "brackets")]
)
def test_bad_paths(read, path, phrase):
    read.run(path, "text").expect(2, phrase)


def test_orc_files_up_to_a_size_can_be_left_out(read, write, table):
    write.hive(table / "a", "orc", {"id": "int"}, "1")
    put(table, {"0": "ORC"})
    read.run(table, "orc").expect(2, f"{table}/0")
    assert read.rows(table, "orc", skipEmptyOrcFile=True, orcFileEmptySize=3) == [("1",)]


def test_files_that_are_fetched_ahead_keep_their_order(read, table):
    for number in range(200):
        (table / f"{number:03}").write_text(f"{number},{'x' * (2 << 20 if number == 150 else 1)}\n")
    rows = read.rows(table, "text", column=[{"index": 0, "type": "long"}])
    assert rows == [(str(number),) for number in range(200)]
