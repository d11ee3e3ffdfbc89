"""Values on their way from one type to another, through the whole product."""

import random
import struct
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

import pytest
from support.jobs import job
from support.text_files import fields


@pytest.mark.parametrize("zone", ["GMT+8", "Asia/Shanghai"])
def test_p12_dates_at_a_clock_change_stay_as_they_are(sluice, text, mysql, zone):
    mysql.execute("CREATE TABLE t (d DATE)")
    reader = text.reader("1987-04-12\n1940-06-01\n", column=fields({"type": "date", "format": "yyyy-MM-dd"}))
    described = {**job(reader, mysql.writer("t")), "common": {"column": {"timeZone": zone}}}
    assert sluice.run(described, env={"TZ": "Asia/Shanghai"}).expect(0).counts == (2, 2, 0)
    assert mysql.rows("SELECT d FROM t ORDER BY d") == [(date(1940, 6, 1),), (date(1987, 4, 12),)]


@pytest.mark.parametrize("process_zone", ["UTC", "America/Chicago"])
@pytest.mark.parametrize(("job_zone", "shown"), [(None, "08:00:00"), ("Asia/Shanghai", "09:00:00")])
def test_p10_only_the_jobs_zone_moves_an_instant_and_none_a_wall_clock(text, process_zone, job_zone, shown):
    reader = text.reader("1988-07-15T00:00:00Z,1987-04-12 02:30:00.000001\n", column=fields("date", "date"))
    written = text.to_text(reader, common=job_zone and {"timeZone": job_zone}, env={"TZ": process_zone})
    assert written.decode() == f"1988-07-15 {shown},1987-04-12 02:30:00.000001\n"


def test_the_jobs_formats_read_and_write(text):
    reader = text.reader("02.01.2024\n", column=fields("date"))
    common = {"extraFormats": ["dd.MM.yyyy"], "datetimeFormat": "yyyy/MM/dd HH:mm"}
    assert text.to_text(reader, common=common) == b"2024/01/02 00:00\n"


def test_plain_spellings_of_a_date_agree_and_an_ambiguous_one_is_dirty(text):
    plain = ["2024-01-02", "2024/1/2", "2024.01.02", "20240102", "2 Jan 2024", "2024-01-02T03:04:05"]
    run = text.load("\n".join([*plain, "01/02/2024", "2024-02-30"]), "date", column=fields("date")).expect(0)
    assert text.rows() == [(date(2024, 1, 2),)] * len(plain)
    assert [reject["code"] for reject in run.rejects] == ["not_a_date"] * 2
    assert "`format`" in run.rejects[0]["reason"]


def test_a_value_that_does_not_fit_is_dirty_and_shown_with_the_type(text):
    run = text.load("127,1\n128,1\n1.9,1\n1,999.995\n1,NaN\n", "tinyint", "decimal(5,2)").expect(0)
    assert text.rows() == [(127, 1)]
    for reject, value, type_name in zip(
        run.rejects, ["128", "1.9", "999.995", "NaN"], ["tinyint"] * 2 + ["decimal(5,2)"] * 2, strict=True
    ):
        assert value in reject["reason"] and type_name in reject["reason"].lower()


def test_random_values_agree_with_python(text):
    generator = random.Random(7)
    rows = [
        (
            generator.randrange(-(2**63), 2**63) >> generator.randrange(64),
            struct.unpack("d", struct.pack("Q", generator.randrange(0x7FF0 << 48)))[0],
            Decimal(generator.randrange(-(10**22), 10**22) // 10 ** generator.randrange(22)).scaleb(-6),
            datetime(1600, 1, 1) + timedelta(microseconds=generator.randrange(2 * 10**16)),
        )
        for _ in range(20_000)
    ]
    content = "".join(",".join(map(str, row)) + "\n" for row in rows)
    column = fields("long", "double", "double", "date")
    text.load(content, "bigint", "double", "decimal(22,3)", "timestamp", column=column).expect(0)
    assert text.rows() == [(a, b, c.quantize(Decimal("0.001"), ROUND_HALF_UP), d) for a, b, c, d in rows]
