"""txtfilereader: records, fields, types and encodings."""

import csv
import io
import json
import random
from datetime import datetime
from decimal import Decimal

import pyarrow.compute as pc
import pytest
from support.text_files import fields

TWO = {"column": fields("long", "string")}


@pytest.mark.parametrize(("encoding", "delimiter"), [("GBK", "|"), ("gb18030", "|"), ("GBK", "¤")])
def test_p22_a_delimiter_inside_a_character_is_none(text, encoding, delimiter):
    content = delimiter.join(["1", "東方", "2\n"]).encode(encoding)
    assert b"\x96\x7c" in content
    text.load(content, "int", "string", "int", encoding=encoding, fieldDelimiter=delimiter).expect(0)
    assert text.rows() == [(1, "東方", 2)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_p26_a_byte_order_mark_is_no_data(text, encoding):
    run = text.load("\ufeff7,上😀\r\n".encode(encoding), "int", "string", **TWO).expect(0)
    assert (text.rows(), run.rejects) == ([(7, "上😀")], [])


@pytest.mark.parametrize("encoding", ["UTF-16LE", "UTF-16BE"])
def test_utf16_without_a_mark_needs_its_encoding(text, encoding):
    content = "7,x\n8,y\n".encode(encoding)
    text.load(content, "int", "string", **TWO).expect(2, "data.csv", "UTF-16LE")
    text.load(content, "int", "string", encoding=encoding, **TWO).expect(0)
    assert text.rows() == [(7, "x"), (8, "y")]


@pytest.mark.parametrize("encoding", ["UTF-8", "GBK"])
def test_undecodable_bytes_make_only_their_row_dirty(text, encoding):
    content = "1,云\n2,".encode(encoding) + b"\x96\n" + "3,云\n".encode(encoding)
    (reject,) = text.load(content, "int", "string", encoding=encoding, **TWO).expect(0).rejects
    assert text.rows() == [(1, "云"), (3, "云")]
    assert (reject["code"], reject["column"]) == ("bad_encoding", "field1")
    assert reject["origin"].endswith("data.csv:2")
    assert "`encoding`" in reject["reason"]


@pytest.mark.parametrize(
    ("null_format", "expected"),
    [({}, ("", "", "\\N")), ({"nullFormat": "\\N"}, ("", "", None)), ({"nullFormat": ""}, (None, "", "\\N"))],
)
def test_p31_null_format(text, null_format, expected):
    text.load('1,,"",\\N\n', "int", "string", "string", "string", **null_format).expect(0)
    assert text.rows() == [(1, *expected)]


def test_p36_quoted_fields_come_out_as_they_went_in(text):
    content = b'1,"a,\nb","say ""hi"""\n'
    assert text.to_text(text.reader(content, column=["*"]), fileFormat="csv") == content


@pytest.mark.parametrize("channel", [1, 4])
def test_p37_a_large_file_has_one_header_and_gives_one_file(text, channel):
    content = "id\n" + "\n".join(map(str, range(1, 3_000_001)))
    run = text.load(content, "bigint", skipHeader=True, column=fields("long"), setting={"channel": channel})
    assert run.expect(0).counts == (3_000_000, 3_000_000, 0)
    assert pc.sum(text.table()["c0"]).as_py() == 4_500_001_500_000
    assert len(list(text.target.iterdir())) == 1


@pytest.mark.parametrize("encoding", ["UTF-8", "GB18030", "UTF-16"])
def test_many_chunks_of_what_pythons_csv_writes_keep_rows_order_and_lines(text, encoding):
    generator = random.Random(36)
    rows = [(i, "".join(generator.choices('ab,"\n 東😀', k=generator.randrange(60)))) for i in range(60_000)]
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    content = (out.getvalue() + "x,last\n").encode(encoding)
    (reject,) = text.load(content, "int", "string", encoding=encoding, **TWO).expect(0).rejects
    assert text.rows() == rows
    assert reject["origin"].endswith(f":{out.getvalue().count('\n') + 1}")


@pytest.mark.parametrize(("before", "code"), [(1, 2), (300_000, 1)])
def test_p38_an_unclosed_quote_fails_naming_file_and_line(text, before, code):
    run = text.load("1,a\n" * before + '2,"b\n3,c\n', "int", "string", **TWO)
    run.expect(code, f"data.csv:{before + 1}", "never closed", "useTextQualifier")
    assert list(text.target.glob("t_*")) == []


def test_p38_quotes_can_be_turned_off(text):
    text.load('1,a\n2,"b\n3,c\n', "int", "string", csvReaderConfig={"useTextQualifier": False}).expect(0)
    assert text.rows() == [(1, "a"), (2, '"b'), (3, "c")]


@pytest.mark.parametrize(
    ("config", "content", "value"),
    [
        ({}, "\n1,  a b \n\n", "a b"),
        ({"trimWhitespace": False}, "1, a \n", " a "),
        ({"textQualifier": "'"}, "1,'a,''\"'\n", "a,'\""),
        ({"escapeMode": 2}, '1,"a\\"\\tb"\n', 'a"\tb'),
        ({"delimiter": ";"}, "1;a,b\n", "a,b"),
        ({"recordDelimiter": "\x1e"}, "1,a\nb\x1e", "a\nb"),
        ({"recordDelimiter": "\r\n"}, "1,a\rb\r\n", "a\rb"),
        ({"useComments": True, "comment": "%"}, '% "note\n1,%a\n', "%a"),
        ({"captureRawRecord": False, "caseSensitive": False}, "1," + "x" * 100_001, "x" * 100_001),
        ({"safetySwitch": True}, "1,a\n2," + "x" * 100_001, "a"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_csv_reader_config(text, config, content, value):
    text.load(content, "int", "string", csvReaderConfig=config).expect(0)
    assert text.rows() == [(1, value)]


def test_empty_lines_can_be_rows(text):
    text.load("a\n\nb\n", "string", csvReaderConfig={"skipEmptyRecords": False}).expect(0)
    assert text.rows() == [("a",), ("",), ("b",)]


def test_a_spreadsheets_empty_rows_are_named_and_can_be_skipped(text):
    content = ",\nid,name\n1,a\n , \n,\n"
    run = text.load(content, "int", "string", skipHeader=True, skipLines=1, **TWO).expect(0)
    assert ["skipEmptyRows" in reject["reason"] for reject in run.rejects] == [True, True]
    run = text.load(content, "int", "string", skipHeader=True, skipEmptyRows=True, **TWO).expect(0)
    assert (text.rows(), run.rejects) == ([(1, "a")], [])


def test_columns_take_fields_in_any_order_and_constants(text):
    column = [
        {"index": 3, "type": "Date", "format": "dd/MM/yyyy HH:mm"},
        {"index": 0, "type": "int"},
        {"index": 0, "type": "string"},
        {"index": 2, "type": "boolean"},
        {"value": 5, "type": "long"},
        {"value": "", "type": "string"},
        {"value": "\\N", "type": "long"},
    ]
    types = ["timestamp", "int", "string", "boolean", "int", "string", "int"]
    text.load("007,unused,TRUE,01/02/2024 03:04,surplus\n", *types, column=column, nullFormat="\\N").expect(0)
    assert text.rows() == [(datetime(2024, 2, 1, 3, 4), 7, "007", True, 5, "", None)]


def test_long_and_double_keep_every_digit(text):
    content = "18446744073709551616,123456789012345678.91\n-1,1.50\n"
    column = fields("long", "double")
    text.load(content, "decimal(20,0)", "decimal(20,2)", column=column).expect(0)
    assert text.rows() == [(2**64, Decimal("123456789012345678.91")), (-1, Decimal("1.5"))]
    assert text.to_text(text.reader(content, column=column)) == content.encode()


def test_rejects_say_where_and_keep_the_text_as_read(text):
    content = 'id,price\n\n01,2\n02,n/a\n3\n"4"x,5\n1.5,6\n7,\n'
    run = text.load(content, "int", "double", column=fields("long", {"type": "double", "name": "price"}))
    assert run.expect(0).counts == (7, 1, 6)
    assert [
        (r["origin"].rsplit(":")[-1], r["column"], r["code"], *r["row"].values()) for r in run.rejects
    ] == [
        ("1", "field0", "not_a_number", "id", "price"),
        ("4", "price", "not_a_number", "02", "n/a"),
        ("5", None, "malformed_row", "3", None),
        ("6", "field0", "malformed_row", '"4"x', "5"),
        ("7", "field0", "loses_precision", "1.5", "6"),
        ("8", "price", "not_a_number", "7", ""),
    ]
    assert "skipHeader" in run.rejects[0]["reason"]
    assert "nullFormat" in run.rejects[-1]["reason"]


def test_every_field_means_as_many_as_most_lines_have(text):
    run = text.load("Report\n1,a\n2,b,c\n3,d\n", "int", "string", column=["*"]).expect(0)
    assert text.rows() == [(1, "a"), (3, "d")]
    assert "2,b,c" in run.rejects[1]["reason"]


@pytest.mark.parametrize("delimiter", [";", "\t", "\x01"])
@pytest.mark.parametrize(("columns", "code"), [(TWO, 3), ({}, 2)])
def test_another_delimiter_is_named(text, delimiter, columns, code):
    run = text.load(f"1{delimiter}a\n", "int", "string", setting={"dirty": 0}, **columns)
    run.expect(code, f'"fieldDelimiter" should be {json.dumps(delimiter)}')


def test_another_delimiter_is_named_between_quoted_fields(text):
    (reject,) = text.load('"1";"a"\n', "int", "string", **TWO).expect(0).rejects
    assert reject["reason"].endswith('"fieldDelimiter" should be ";"')


def test_a_title_above_the_header_is_named_and_can_be_skipped(text):
    content = "Sales of May,\n\nid,name\n1,a\n"
    run = text.load(content, "int", "string", skipHeader=True, setting={"dirty": 0}, **TWO)
    run.expect(3, "Sales of May", "skipLines")
    assert text.load(content, "int", "string", skipHeader=True, skipLines=1, **TWO).expect(0).rejects == []
    assert text.rows() == [(1, "a")]


def test_a_record_may_be_long_up_to_the_limit(text):
    value = "x\n" * (3 << 20)
    content = f'1,a\n2,"{value}"\n'
    text.load(content, "int", "string", maxRecordSize="1m").expect(2, "data.csv:2", "quote", "maxRecordSize")
    text.load(content, "int", "string").expect(0)
    assert text.rows() == [(1, "a"), (2, value)]


@pytest.mark.parametrize(
    ("parameter", "phrase"),
    [
        ({"column": fields("strnig")}, "string"),
        ({"column": [{"index": 0, "value": "1", "type": "long"}]}, "exactly one"),
        ({"column": [{"index": 10**9, "type": "long"}]}, "16384"),
        ({"column": ["id"]}, "list of objects"),
        ({"column": [{"value": "x", "type": "long"}]}, "not a number"),
        ({"column": fields({"type": "date", "format": "yyyy-qq"})}, "yyyy-qq"),
        ({"encoding": "klingon"}, "klingon"),
        ({"fieldDelimiter": "\\t"}, "one backslash"),
        ({"fieldDelimiter": '"'}, "two meanings"),
        ({"csvReaderConfig": {"textQualifier": "''"}}, "one ASCII character"),
        ({"maxRecordSize": "1g"}, "512m"),
    ],
)
def test_a_wrong_option_touches_nothing(text, parameter, phrase):
    text.load("1\n", "int", **parameter).expect(2, phrase)
    assert not text.target.exists()
