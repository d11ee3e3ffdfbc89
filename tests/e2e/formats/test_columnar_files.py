"""ORC and Parquet files from MySQL, as Spark, Hive, Arrow and DuckDB read them."""

import math
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow.orc
import pyarrow.parquet
import pytest
from support.jobs import job, plugin

both_formats = pytest.mark.parametrize("file_type", ["orc", "parquet"])

# A name, its MySQL and Hive types, and edge values.
TYPES = [
    ("flag", "BIT(1)", "boolean", [False, True]),
    ("tiny", "TINYINT", "tinyint", [0, -128, 127]),
    ("small", "SMALLINT", "smallint", [0, -32768, 32767]),
    ("medium", "INT", "int", [0, -(2**31), 2**31 - 1]),
    ("big", "BIGINT", "bigint", [0, -(2**63), 2**63 - 1]),
    ("single", "FLOAT", "float", [0.0, -1.5, 65536.0]),
    ("twice", "DOUBLE", "double", [0.0, 0.1, -1.7976931348623157e308, 5e-324]),
    ("p01", "DECIMAL(20,2)", "decimal(20,2)", map(Decimal, ["123456789012345678.91", "-0.01"])),
    ("p02", "DECIMAL(12,4)", "decimal(12,4)", map(Decimal, ["7.5", "7.1234", "0", "100"])),
    ("p03", "DECIMAL(38,18)", "decimal(38,18)", map(Decimal, ["7e-18", "0", f"-{'9' * 20}.{'9' * 18}"])),
    ("p35", "TEXT", "string", ["", "a\nb", "c\x01d", "e\rf", "好😀𠮷", "a\0b", "长" * 2000]),
    ("bytes", "BLOB", "binary", [b"", b"\x00\xff\n\x80"]),
    ("p17", "DATE", "date", [date(1970, 1, 1), date(1200, 3, 1), date(1, 1, 1), date(9999, 12, 31)]),
    (
        "moment",
        "DATETIME(6)",
        "timestamp",
        [
            datetime(1970, 1, 1),
            datetime(2022, 12, 31, 23, 59, 59, 999999),
            datetime(1969, 12, 31, 23, 59, 59, 1),
            datetime(1969, 12, 31, 23, 59, 58, 500000),
            datetime(1900, 1, 1, 0, 0, 0, 123456),
            datetime(1200, 3, 1, 1, 2, 3, 4000),
            datetime(9999, 12, 31, 23, 59, 59, 999999),
        ],
    ),
]
COLUMNS = {name: hive for name, _, hive, _ in TYPES}
EDGES = [list(values) for *_, values in TYPES]
EDGE_ROWS = [(None,) * len(TYPES), *(tuple(values[i % len(values)] for values in EDGES) for i in range(7))]


def write(sluice, reader, folder, file_type, columns, *flags, env=None, **options):
    """Returns the one file."""
    writer = plugin(
        "hdfswriter",
        defaultFS="file:///",
        path=str(folder),
        fileName="t",
        fileType=file_type,
        writeMode="append",
        column=[{"name": name, "type": hive} for name, hive in columns.items()],
        **options,
    )
    sluice.run(job(reader, writer), *flags, env=env).expect(0)
    (file,) = folder.iterdir()
    return file


@pytest.fixture
def edges(mysql):
    mysql.execute(f"CREATE TABLE edges ({', '.join(f'{name} {sql}' for name, sql, *_ in TYPES)})")
    mysql.insert("edges", EDGE_ROWS)
    return mysql.reader("edges")


@pytest.mark.parametrize(
    ("file_type", "codecs"),
    [("orc", ["", "NONE", "SNAPPY", "LZ4", "ZSTD"]), ("parquet", ["", "none", "gzip", "lz4", "zstd"])],
)
def test_p01_p02_p03_p17_p33_p35_spark_reads_every_type_exactly(
    sluice, edges, spark, tmp_path, file_type, codecs
):
    # Neither the host's zone nor a missing zone database may matter.
    env = {"TZ": "America/Chicago", "TZDIR": str(tmp_path / "no-zones")}
    for codec in codecs:
        file = write(sluice, edges, tmp_path / f"out{codec}", file_type, COLUMNS, compress=codec, env=env)
        assert dict(spark.load(file_type, file).dtypes) == COLUMNS
        assert spark.rows(file_type, file) == EDGE_ROWS, codec


def test_arrow_and_duckdb_read_every_type_exactly(sluice, edges, tmp_path):
    def tuples(table):
        return [tuple(row.values()) for row in table.to_pylist()]

    file = write(
        sluice, edges, tmp_path / "p", "parquet", COLUMNS, compress="brotli", parquetUtcTimestamp=True
    )
    assert tuples(pyarrow.parquet.read_table(file, coerce_int96_timestamp_unit="us")) == EDGE_ROWS
    assert duckdb.read_parquet(str(file)).fetchall() == EDGE_ROWS

    orc = pyarrow.orc.ORCFile(write(sluice, edges, tmp_path / "o", "orc", COLUMNS))
    assert orc.compression == "ZLIB"
    # Arrow reads ORC's timestamps as nanoseconds, which do not reach these years.
    assert tuples(orc.read(list(COLUMNS)[:-1])) == [row[:-1] for row in EDGE_ROWS]


@both_formats
def test_no_rows_give_a_file_with_the_schema(sluice, edges, spark, tmp_path, file_type):
    edges["parameter"]["where"] = "1 = 0"
    frame = spark.load(file_type, write(sluice, edges, tmp_path / "out", file_type, COLUMNS))
    assert (dict(frame.dtypes), frame.count()) == (COLUMNS, 0)


@both_formats
def test_nan_and_infinities_survive_a_filter(sluice, mysql, spark, tmp_path, file_type):
    reader = mysql.reader(query="SELECT 'NaN' UNION ALL SELECT '-Infinity' UNION ALL SELECT '1'")
    file = write(sluice, reader, tmp_path / "out", file_type, {"x": "double"})
    assert [math.isnan(x) for (x,) in spark.rows(file_type, file, "x > 5")] == [True]
    assert spark.rows(file_type, file, "x < 0") == [(-math.inf,)]


MANY = 150_000
START = datetime(1969, 12, 1, 0, 0, 0, 123456)

# A Hive type, and the same value of row i in SQL and in Python. Most grow, so that statistics can prune.
SERIES = {
    "id": ("bigint", "i", lambda i: i),
    "flag": ("boolean", "IF(i % 7 = 0, NULL, i > 100000)", lambda i: i > 100000 if i % 7 else None),
    "tiny": ("tinyint", "i DIV 2000", lambda i: i // 2000),
    "half": ("double", "i / 2e0", lambda i: i / 2),
    "price": ("decimal(12,2)", "(i - 70000) * 0.01", lambda i: Decimal(i - 70000) / 100),
    "word": ("string", "CONCAT('词', 100 + i DIV 500)", lambda i: f"词{100 + i // 500}"),
    "code": ("string", "LPAD(i, 6, '0')", lambda i: f"{i:06}"),
    "rare": (
        "string",
        "IF(i = 123456, REPEAT('长', 999), NULL)",
        lambda i: "长" * 999 if i == 123456 else None,
    ),
    "blank": ("string", "''", lambda i: ""),
    "late": ("string", "IF(i < 140000, NULL, '')", lambda i: None if i < 140000 else ""),
    "early": ("boolean", "IF(i % 25000 < 8, 1, NULL)", lambda i: True if i % 25000 < 8 else None),
    "never": ("decimal(5,1)", "NULL", lambda i: None),
    "day": ("date", "DATE '1500-01-01' + INTERVAL i DAY", lambda i: date(1500, 1, 1) + timedelta(i)),
    "moment": (
        "timestamp",
        f"TIMESTAMP '{START}' + INTERVAL i MINUTE",
        lambda i: START + timedelta(minutes=i),
    ),
}

FILTERS = {
    "id IN (0, 9999, 10000, 149999)": [0, 9999, 10000, 149999],
    "flag AND id < 100004": [100001, 100003],
    "flag IS NULL AND id > 149990": [149996],
    "tiny = 33 AND id % 1000 = 0": [66000, 67000],
    "half = 45000.0d": [90000],
    "price BETWEEN -0.01 AND 0": [69999, 70000],
    "word = '词399' AND id % 250 = 0": [149500, 149750],
    "code = '059999'": [59999],
    "rare = repeat('长', 999)": [123456],
    "rare IS NOT NULL": [123456],
    "blank = '' AND late = '' AND never IS NULL AND id <= 140000": [140000],
    "id IN (5, 15000, 35000, 55000, 75000, 95000, 115000, 135000)": [5, *range(15000, MANY, 20000)],
    "day <= DATE '1500-01-02'": [0, 1],
    "moment < TIMESTAMP '1969-12-01 00:00:00.123457'": [0],
    **{f"moment = TIMESTAMP '{START + timedelta(minutes=i)}'": [i] for i in (0, 19999, 20000, 149999)},
}


@pytest.mark.parametrize(("file_type", "codec"), [("orc", "zlib"), ("orc", "none"), ("parquet", "lz4")])
def test_pushed_down_filters_lose_no_row_of_many_groups(sluice, mysql, spark, tmp_path, file_type, codec):
    numbers = (
        "WITH RECURSIVE n(k) AS (SELECT 0 UNION ALL SELECT k + 1 FROM n WHERE k < 499) "
        f"SELECT a.k * 500 + b.k AS i FROM n a, n b WHERE a.k < {MANY // 500}"
    )
    query = f"SELECT {', '.join(sql for _, sql, _ in SERIES.values())} FROM ({numbers}) s ORDER BY i"
    columns = {name: hive for name, (hive, *_) in SERIES.items()}
    reader = mysql.reader(query=query)
    file = write(sluice, reader, tmp_path / "out", file_type, columns, "--memory=2m", compress=codec)
    if file_type == "orc":
        assert pyarrow.orc.ORCFile(file).nstripes > 1
    else:
        assert pyarrow.parquet.read_metadata(file).num_row_groups > 1

    for where, ids in {"id % 1009 = 0": range(0, MANY, 1009), **FILTERS}.items():
        expected = [tuple(value(i) for *_, value in SERIES.values()) for i in ids]
        assert spark.rows(file_type, file, where) == expected, where

    # The scan itself, before Spark's own filter, has skipped most rows.
    frame = spark.load(file_type, file).where("code = '059999'")
    frame.collect()
    scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
    assert 0 < scan.metrics().apply("numOutputRows").value() <= MANY / 2


@pytest.mark.parametrize("wall_clock", [False, True])
def test_p19_hive_shows_the_sources_wall_clock(sluice, mysql, spark, tmp_path, wall_clock):
    reader = mysql.reader(query="SELECT TIMESTAMP '2023-07-09 21:05:06.123456'")
    file = write(
        sluice, reader, tmp_path / "out", "parquet", {"t": "timestamp"}, parquetUtcTimestamp=wall_clock
    )

    # Spark ships Hive's own reader.
    hadoop = spark.session._jvm.org.apache.hadoop
    settings = hadoop.mapred.JobConf()
    settings.set("columns", "t")
    settings.set("columns.types", "timestamp")
    split = hadoop.mapred.FileSplit(hadoop.fs.Path(file.as_uri()), 0, file.stat().st_size, settings)
    hive = hadoop.hive.ql.io.parquet.MapredParquetInputFormat()
    records = hive.getRecordReader(split, settings, hadoop.mapred.Reporter.NULL)
    row = records.createValue()
    assert records.next(records.createKey(), row)
    assert row.get()[0].toString() == "2023-07-09 21:05:06.123456"
