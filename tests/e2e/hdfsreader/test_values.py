"""Types, calendars and zones in ORC and Parquet, and files whose schemas differ."""

import json
from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from support.hdfs_reads import hdfs_reader
from support.jobs import job
from support.text_files import fields

both_formats = pytest.mark.parametrize("file_type", ["orc", "parquet"])

VALUES = {
    "true": "true",
    "-128Y": "-128",
    "32767S": "32767",
    "-2147483648": "-2147483648",
    "9223372036854775807L": "9223372036854775807",
    "1.1F": "1.1",
    "-2.5E-9D": "-2.5E-9",
    "-1234567.80BD": "-1234567.80",
    "123456789012345.678BD": "123456789012345.678",
    "-1234567890123456789012345678.0123456789BD": "-1234567890123456789012345678.0123456789",
    "' 一,\"二\\n'": ' 一,"二\n',
    "''": "",
    "X'00FF'": "AP8=",
    "DATE'9999-12-31'": "9999-12-31",
    "TIMESTAMP'9999-12-31 23:59:59.999999'": "9999-12-31 23:59:59.999999",
    "TIMESTAMP_NTZ'2023-07-09 21:05:06.123456'": "2023-07-09 21:05:06.123456",
}
NESTED = """SELECT array(1, NULL) a, map(1, array('x"\\n'), 2, array()) m,
  named_struct('d', DATE'1200-03-01', 'n', 1.50BD, 'f', double('NaN'), 'b', X'00FF', 'y', true,
               't', TIMESTAMP'2023-07-09 21:05:06.5') s UNION ALL SELECT array(), NULL, NULL"""
TIMES = [
    "0001-01-01 00:00:00",
    "1200-03-01 12:00:00.25",
    "1582-10-04 23:59:59",
    "1582-10-15 00:00:00",
    "1899-06-01 01:02:03",
    "1960-01-01 00:00:00.001",
    "1970-01-01 03:00:00.5",
    "1988-07-01 12:00:00",
    "2023-07-09 21:05:06.123456",
]
TIMES_QUERY = f"SELECT timestamp(t) t, date(t) d FROM VALUES {', '.join(map(repr, TIMES))} AS v(t)"
TIMES_ROWS = [(text, text[:10]) for text in TIMES]


def select(expressions):
    return "SELECT " + ", ".join(f"{value} c{i}" for i, value in enumerate(expressions))


@both_formats
def test_every_flat_type(read, write, table, file_type):
    query = f"{select(VALUES)} UNION ALL {select(['NULL'] * len(VALUES))}"
    write.spark(table / "a", file_type, query)
    assert read.rows(table, file_type) == [tuple(VALUES.values()), (None,) * len(VALUES)]


@pytest.mark.parametrize("file_type, legacy", [("orc", False), ("parquet", False), ("parquet", True)])
def test_nested_values_are_json(read, write, table, file_type, legacy):
    settings = {
        "spark.sql.parquet.writeLegacyFormat": legacy,
        "spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY",
    }
    write.spark(table / "a", file_type, NESTED, settings)
    first, second = read.rows(table, file_type)
    assert [json.loads(text, parse_float=str) for text in first] == [
        [1, None],
        {"1": ['x"\n'], "2": []},
        {"d": "1200-03-01", "n": "1.50", "f": "NaN", "b": "AP8=", "y": True, "t": "2023-07-09 21:05:06.5"},
    ]
    assert second == ("[]", None, None)


@pytest.mark.parametrize(
    "file_type, codecs",
    [
        ("orc", ["none", "zlib", "snappy", "lzo", "lz4", "zstd"]),
        ("parquet", ["none", "gzip", "lz4raw", "zstd"]),
    ],
)
def test_codecs(read, write, table, file_type, codecs):
    for codec in codecs:
        write.spark(table / codec, file_type, "SELECT id, repeat(id, 9) FROM range(999)", compression=codec)
    assert read.rows(table, file_type) == [(str(i), str(i) * 9) for i in range(999)] * len(codecs)


@both_formats
def test_column_types_convert_as_text_would(read, write, table, file_type):
    query = "SELECT * FROM VALUES ('7', 20240102, 1.10BD, 't', '\\\\N'), ('x', 20240103, 2BD, 'f', 'y')"
    write.spark(table / "a", file_type, query)
    column = fields("long", {"type": "date", "format": "yyyyMMdd"}, "double", "boolean", "string")
    run = read.run(table, file_type, column=column[::-1], nullFormat="\\N", setting={"dirty": 1})
    run.expect(0, "nullFormat turns into NULL")
    assert read.written() == [(None, "true", "1.10", "2024-01-02 00:00:00", "7")]
    (reject,) = run.rejects
    assert reject["column"] == "col1"
    assert f"{table}/a, row 2" in json.dumps(reject)


def test_p17_both_calendars_of_orc(sluice, write, table, postgresql):
    for proleptic in (False, True):
        option = {"orc.proleptic.gregorian": proleptic}
        write.spark(table / str(proleptic), "orc", "SELECT DATE'1200-03-01'", **option)
    stored = [pa.orc.read_table(file).column(0).cast("int32")[0].as_py() for file in sorted(table.iterdir())]
    assert stored == [-281170, -281177]

    postgresql.execute("CREATE TABLE t (d date)")
    sluice.run(job(hdfs_reader(table, "orc", column=fields("date")), postgresql.writer("t"))).expect(0)
    assert postgresql.rows("SELECT d FROM t") == [(date(1200, 3, 1),)] * 2


@pytest.mark.parametrize("zone", ["GMT+08:00", "Asia/Shanghai", "America/Los_Angeles"])
def test_p84_orc_timestamps_keep_their_wall_clock_without_a_zone_database(read, write, table, tmp_path, zone):
    with write.in_zone(zone):
        file = write.spark(table / "a", "orc", TIMES_QUERY, compression="none")
    assert zone.encode() in file.read_bytes()
    assert read.rows(table, "orc", zone="UTC", env={"TZDIR": str(tmp_path / "missing")}) == TIMES_ROWS


@pytest.mark.parametrize("mode", ["LEGACY", "CORRECTED"])
@pytest.mark.parametrize("stored_as", ["INT96", "TIMESTAMP_MICROS"])
def test_parquet_follows_sparks_rebase_metadata(read, write, table, mode, stored_as):
    settings = {f"spark.sql.parquet.{kind}RebaseModeInWrite": mode for kind in ("datetime", "int96")}
    with write.in_zone("Asia/Shanghai"):
        write.spark(
            table / "a",
            "parquet",
            TIMES_QUERY,
            {**settings, "spark.sql.parquet.outputTimestampType": stored_as},
        )
    assert read.rows(table, "parquet", zone="Asia/Shanghai") == TIMES_ROWS


@both_formats
def test_files_from_hive_keep_old_dates_and_nanoseconds(read, write, table, file_type):
    rows = [*TIMES_ROWS, ("2023-07-09 21:05:06.000000789", "2023-07-09")]
    write.hive(table / "a", file_type, {"t": "timestamp", "d": "date"}, map(",".join, rows))
    assert read.rows(table, file_type) == rows


def test_int96_is_an_instant_unless_the_job_says_otherwise(read, write, table):
    write.spark(table / "a", "parquet", "SELECT TIMESTAMP'2023-07-09 21:05:06'")
    assert read.rows(table, "parquet", zone="GMT+9") == [("2023-07-09 22:05:06",)]
    assert read.rows(table, "parquet", parquetUtcTimestamp=True) == [("2023-07-09 13:05:06",)]


def test_times_that_travel_as_text_keep_their_zone(read, write, table):
    write.hive(
        table / "a", "parquet", {"t": "timestamp"}, ["2023-07-09 21:05:06", "2023-07-09 21:05:06.000000001"]
    )
    write.hive(table / "b", "parquet", {"t": "date"}, ["2023-07-10"])
    expected = [("2023-07-09 13:05:06",), ("2023-07-09 13:05:06.000000001",), ("2023-07-10",)]
    for column in (["*"], fields("string"), fields("date")):
        assert read.rows(table, "parquet", column=column, zone="UTC") == expected


def test_parquet_types_that_only_arrow_writes(read, table):
    columns = {
        "dictionary": pa.array(["a"]).dictionary_encode(),
        "large": pa.array([["b"]], pa.large_list(pa.large_string())),
        "unsigned": pa.array([2**32 - 1], pa.uint32()),
        "huge": pa.array([2**64 - 1], pa.uint64()),
        "time": pa.array([time(1, 2, 3)], pa.time32("ms")),
        "nanos": pa.array([datetime(2020, 1, 2)], pa.timestamp("ns")),
        "wide": pa.array([Decimal(10**50)], pa.decimal256(60, 0)),
        "nothing": pa.array([None]),
    }
    pq.write_table(pa.table(columns), table / "a")
    numbers = (str(2**32 - 1), str(2**64 - 1))
    expected = ("a", '["b"]', *numbers, "01:02:03", "2020-01-02 00:00:00", str(10**50), None)
    assert read.rows(table, "parquet") == [expected]


@both_formats
def test_files_with_other_types_give_their_own_values(read, write, table, file_type):
    write.hive(table / "a", file_type, {"id": "int", "n": "decimal(4,1)"}, ["1,1.5"])
    write.hive(table / "b", file_type, {"ID": "bigint", "n": "decimal(20,4)"}, ["5000000000,0.0001"])
    write.hive(table / "0", file_type, {"no_rows": "string"}, [])
    expected = [("1", "1.5"), ("5000000000", "0.0001")]
    assert read.rows(table, file_type) == expected
    assert read.rows(table, file_type, column=fields("long", "double")) == expected


@both_formats
def test_files_with_other_columns_fail_unless_matched_by_name(read, write, table, file_type):
    write.hive(table / "a", file_type, {"id": "int", "city": "string"}, ["1,Oslo"])
    write.hive(table / "b", file_type, {"id": "int", "zip": "string", "city": "string"}, ["2,00100,Rome"])
    read.run(table, file_type).expect(1, f"{table}/b", "3 columns")
    read.run(table, file_type, column=fields("long", "string")).expect(
        1, f"{table}/b", "supportAddMiddleColumn"
    )
    read.run(table, file_type, column=fields("long", "string", "string")).expect(2, f"{table}/a", "index 2")
    assert not read.files()

    write.hive(table / "c", file_type, {"_col0": "int", "_col1": "string"}, ["3,75001"])
    column = fields(*({"name": name, "type": "string"} for name in ("id", "ZIP", "city")))
    rows = read.rows(table, file_type, column=column, supportAddMiddleColumn=True)
    assert rows == [("1", None, "Oslo"), ("2", "00100", "Rome"), ("3", "75001", None)]


def test_ignore_index_and_constants_alone(read, write, table):
    write.hive(table / "a", "parquet", {"a": "int", "b": "int"}, ["1,2", "3,4"])
    assert read.rows(table, "parquet", column=fields("long", "long"), ignoreIndex=[0]) == [
        (None, "2"),
        (None, "4"),
    ]
    assert read.rows(table, "parquet", column=[{"type": "long", "value": "5"}]) == [("5",)] * 2
