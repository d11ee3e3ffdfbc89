"""Files that are cut, damaged or of another format."""

import random

import pytest

FORMATS = ["orc", "parquet", "seq", "rc"]
COLUMNS = {"id": "bigint", "s": "string", "n": "decimal(20,2)", "t": "timestamp", "l": "array<string>"}
LINES = [f"{i * i},v{i % 7},{i}.25,2020-01-02 03:04:{i % 60:02},a{i}\2b" for i in range(120)]
SEEDS = 20


@pytest.fixture(scope="module")
def samples(write, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    files = {name: write.hive(folder / name, name, COLUMNS, LINES) for name in [*FORMATS, "text"]}
    files["plain orc"] = write.hive(folder / "plain", "orc", COLUMNS, LINES, **{"orc.compress": "NONE"})
    block = {"mapreduce.output.fileoutputformat.compress.type": "BLOCK"}
    for name in ("seq", "rc"):
        files[f"deflated {name}"] = write.hive(folder / f"z{name}", name, COLUMNS, LINES, "deflate", **block)
    return {name: file.read_bytes() for name, file in files.items()}


def expect_failure(read, run, file):
    assert run.code in (1, 2) and str(file) in run.output, run.output
    assert not read.files()


@pytest.mark.parametrize("file_type", [*FORMATS, "text"])
def test_file_of_another_format_fails(read, samples, table, file_type):
    (table / "a").write_bytes(samples[file_type])
    for other in {*FORMATS, "text"} - {file_type}:
        (table / "b").write_bytes(samples[other])
        expect_failure(read, read.run(table, file_type), table / "b")


@pytest.mark.parametrize("sample", ["orc", "parquet", "deflated seq", "rc"])
def test_cut_file_fails(read, samples, table, sample):
    content = samples[sample]
    (table / "a").write_bytes(content)
    for size in [1, 4, len(content) - 1, *random.Random(0).sample(range(200, len(content)), 7)]:
        (table / "b").write_bytes(content[:size])
        expect_failure(read, read.run(table, sample.split()[-1]), table / "b")


# Where a format has no checksum, a changed value cannot be told from a true one.
@pytest.mark.parametrize(
    "sample, has_checksums",
    [
        ("parquet", True),
        ("deflated seq", True),
        ("deflated rc", True),
        ("orc", False),
        ("plain orc", False),
        ("seq", False),
        ("rc", False),
    ],
)
def test_damaged_file_never_crashes_or_loses_rows(read, samples, table, sample, has_checksums):
    file, file_type = table / "a", sample.split()[-1]
    file.write_bytes(samples[sample])
    expected = read.rows(file, file_type)
    for seed in range(SEEDS):
        chance = random.Random(seed)
        content = bytearray(samples[sample])
        at = chance.randrange(len(content))
        size = len(content[at : at + chance.choice([1, 1, 4, 32])])
        content[at : at + size] = chance.choice([chance.randbytes(size), b"\xff" * size, bytes(size)])
        file.write_bytes(content)
        run = read.run(file, file_type)
        if run.code not in (0, 3):
            expect_failure(read, run, file)
        elif has_checksums:
            assert read.written() == expected, seed
        elif run.code == 0:
            assert run.counts[0] == len(expected), seed


def test_orc_statistics_expose_a_changed_integer(read, write, table):
    file = write.hive(table / "a", "orc", {"id": "int"}, ["1", "1000000", "7"], **{"orc.compress": "NONE"})
    zigzag = (2_000_000).to_bytes(3)
    assert file.read_bytes().count(zigzag) == 1
    file.write_bytes(file.read_bytes().replace(zigzag, (2_000_002).to_bytes(3)))
    read.run(file, "orc").expect(1, str(file), "statistics")
