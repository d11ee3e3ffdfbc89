"""txtfilereader: which files a path names."""

import os

import pytest
from support.text_files import fields


def values(text):
    return sorted(value for (value,) in text.rows())


@pytest.mark.parametrize("tail", ["", "*"])
def test_p49_hidden_and_empty_files_are_left_out(text, tail):
    folder = text.write("1\n2\n", "part-0").parent
    for name, content in {
        "part-1": "",
        "_SUCCESS": "",
        ".part-0.crc": "crc",
        "_temporary/0/part-9": "9\n",
    }.items():
        text.write(content, name)
    text.load(folder / tail, "int").expect(0, "hidden", "_temporary")
    assert values(text) == [1, 2]


def test_a_hidden_name_is_read_when_the_path_spells_it(text):
    folder = text.write("1\n", "_a.csv").parent
    text.load([folder / "_*.csv", text.write("2\n", ".b/c.csv").parent], "int").expect(0)
    assert values(text) == [1, 2]


@pytest.mark.parametrize("columns", [{"column": fields("long", "string")}, {"column": ["*"]}])
@pytest.mark.parametrize(("marker", "tail"), [("_SUCCESS", ""), ("_SUCCESS", "*.csv"), ("part-0", "")])
def test_p50_a_finished_empty_directory_is_no_rows(text, columns, marker, tail):
    run = text.load(text.write("", marker).parent / tail, "int", "string", **columns)
    assert run.expect(0, "0 rows").counts == (0, 0, 0)


def test_a_header_alone_is_no_rows(text):
    assert text.load("id,name\n", "int", "string", skipHeader=True).expect(0).counts == (0, 0, 0)


@pytest.mark.parametrize("path", ["missing", "missing/*", "empty", "empty/*", "running", "done/*.csv"])
def test_p50_an_unfinished_or_missing_source_fails_first(text, path):
    root = text.write("9\n", "running/_temporary/part-0").parents[2]
    (root / "empty").mkdir()
    text.write("", "done/_SUCCESS")
    text.write("1\n", "done/a.txt")
    text.load(root / path, "int").expect(2, str(root / path.split("/")[0]))
    assert not text.target.exists()


def test_p52_a_partition_in_the_path_and_as_a_constant(text):
    table = text.write("5\n", "t/dt=2030-01-02/part-0").parents[1]
    column = [{"index": 0, "type": "long"}, {"type": "string", "value": "${d}"}]
    text.load(table / "dt=${d}", "int", "string", column=column, flags=["-p", "d=2030-01-02"]).expect(0)
    assert text.rows() == [(5, "2030-01-02")]


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["*.csv"], [1, 2, 3, 5]),
        (["a?.csv"], [1, 2]),
        (["a*[0-9].csv"], [2]),
        (["s*/*"], [3]),
        (["报表 (1)*"], [5]),
        (["a*", "a.csv", "sub/../a1.csv", "*.json"], [1, 2, 4]),
    ],
)
def test_patterns_match_as_in_datax_and_each_file_once(text, patterns, expected):
    for number, name in enumerate(["a.csv", "a1.csv", "sub/b.csv", "a.txt", "报表 (1).csv"], 1):
        text.write(f"{number}\n", name)
    text.load([text.folder / "in" / pattern for pattern in patterns], "int").expect(0)
    assert values(text) == expected


def test_a_file_name_need_not_be_utf8(text):
    folder = text.write("1\nx\n", os.fsdecode("报表 %41+.csv".encode("gbk"))).parent
    assert text.load(folder / "*.csv", "int").expect(0).counts == (2, 1, 1)


def test_a_link_to_a_parent_fails_instead_of_doubling_rows(text):
    folder = text.write("1\n").parent
    (folder / "again").symlink_to(folder)
    text.load(folder, "int").expect(2, "link")


@pytest.mark.parametrize("channel", [1, 3])
def test_small_files_share_batches_and_target_files(text, channel):
    for number in range(2000):
        folder = text.write(f"id\n{number}" + ("\nx" if number == 1234 else ""), f"{number}.csv").parent
    (reject,) = text.load(folder, "int", skipHeader=True, setting={"channel": channel}).expect(0).rejects
    assert values(text) == list(range(2000))
    assert reject["origin"].endswith("/1234.csv:3")
    assert len(list(text.target.iterdir())) == channel
