"""streamreader and streamwriter."""

import pytest
from support.jobs import job, plugin
from support.streams import constants, printed, printing


def test_constants_of_every_type_print_as_written(sluice):
    values = [
        ("string", "中 x"),
        ("long", "-9007199254740993"),
        ("LONG", "123456789012345678901234"),
        ("double", "123456789012345678.90"),
        ("bool", "true"),
        ("date", "1989-06-04 01:02:03"),
        ("bytes", "raw"),
    ]
    run = sluice.run(printing(*({"type": kind, "value": value} for kind, value in values), rows=2, channel=3))
    assert printed(run) == [[value for _, value in values]] * 6


def test_random_values_fill_their_range_and_stay_in_it(sluice):
    ranges = [
        ("long", "5, 7"),
        ("double", "1,2"),
        ("string", "0,9"),
        ("bool", "0,1"),
        ("bool", "1,3"),
        ("date", "2024-01-01 00:00:00, 2024-01-02 00:00:00"),
    ]
    run = sluice.run(printing(*({"type": kind, "random": bounds} for kind, bounds in ranges), rows=4000))
    longs, doubles, strings, always, mostly, dates = zip(*printed(run), strict=True)
    assert set(longs) == {"5", "6", "7"}
    assert all(1 <= float(value) <= 2 for value in doubles) and len(set(doubles)) > 3900
    assert {len(value) for value in strings} == set(range(10)) and "".join(strings).isalnum()
    assert set(always) == {"true"}
    assert 2700 < mostly.count("true") < 3300
    assert "2024-01-01" <= min(dates) < "2024-01-01 01" and "2024-01-01 23" < max(dates) < "2024-01-02 01"


@pytest.mark.parametrize(
    ("column", "phrase"),
    [
        ({"type": "long", "value": "1.5"}, "column[1].value"),
        ({"type": "date", "value": "2024-02-30 00:00:00"}, "column[1].value"),
        ({"type": "int", "value": "1"}, "expected one of string, long"),
        ({"type": "long"}, "needs `value` or `random`"),
        ({"type": "long", "random": "9,1"}, "min is greater than max"),
        ({"random": "5"}, 'expected "min,max"'),
        ({"random": "1,9999999999"}, "at most"),
    ],
)
def test_a_wrong_column_is_refused(sluice, column, phrase):
    sluice.run(printing(column)).expect(2, phrase)


def test_channels_share_one_file_in_whole_lines_and_replace_what_it_held(sluice, tmp_path):
    (tmp_path / "rows").write_text("old\n")
    writer = plugin("streamwriter", path=str(tmp_path), fileName="rows", fieldDelimiter="<|>")
    sluice.run(job(constants("a", "b", rows=100_000), writer, channel=4)).expect(0)
    assert (tmp_path / "rows").read_text() == "a<|>b\n" * 400_000


def test_a_file_that_cannot_be_written_fails_the_job(sluice):
    writer = plugin("streamwriter", path="/dev", fileName="full")
    sluice.run(job(constants("a"), writer)).expect(1, "No space left")


def test_rows_are_independent_under_a_transformer(sluice):
    append = {"name": "dx_replace", "parameter": {"columnIndex": 1, "paras": ["0", "0", "+"]}}
    assert printed(sluice.run(printing("x", rows=3, transformer=[append]))) == [["+x"]] * 3


def test_a_wrong_date_pattern_fails_a_dry_run(sluice):
    writer = plugin("txtfilewriter", path="out", fileName="t", writeMode="append", dateFormat="yyyy-ww")
    sluice.run(job(constants("x"), writer, dryRun=True)).expect(2, "has the letter 'w'")
