"""DataX's dx_* transformers in a job."""

import hashlib

import pytest
from support.text_files import fields


def dx(name, column, *paras):
    return {"name": f"dx_{name}", "parameter": {"columnIndex": column, "paras": list(paras)}}


def test_transformers_apply_in_order(text):
    transformer = [
        dx("filter", 0, ">", "9"),
        dx("pad", 0, "l", "4", "0"),
        dx("replace", 1, "3", "4", "****"),
        dx("substr", 1, "1", "8"),
        dx("digest", 2, "md5", "toUpperCase"),
    ]
    reader = text.reader(
        "9,13812345678,云\n10,x,y\n,,\n", column=fields("long", "string", "string"), nullFormat=""
    )
    cloud, empty = (hashlib.md5(value.encode()).hexdigest().upper() for value in ("云", ""))
    assert (
        text.to_text(reader, transformer=transformer).decode()
        == f"0009,38****56,{cloud}\n0000,null,{empty}\n"
    )


def test_a_filtered_row_is_not_dirty_and_half_a_character_is(text):
    transformer = [dx("filter", 0, "like", "skip.*"), dx("substr", 0, "0", "5")]
    run = text.load("abcdef\nskip😀\nabcd😀\n", "string", setting={"transformer": transformer}).expect(0)
    assert text.rows() == [("abcde",)]
    assert [(reject["code"], reject["row"]) for reject in run.rejects] == [
        ("transformer", {"field0": "abcd😀"})
    ]


@pytest.mark.parametrize(
    ("column", "operator", "value", "kept"),
    [(0, "=", "null", [1, 2]), (1, "<", "10", [2, None]), (2, ">=", "1709222400000", [1, None])],
)
def test_filter_compares_by_the_columns_type(text, column, operator, value, kept):
    run = text.load(
        "1,9.5,2024-02-29\n2,10.0,2024-03-01\n,,\n",
        *["int", "double", "date"],
        column=fields("long", "double", "date"),
        nullFormat="",
        setting={"transformer": [dx("filter", column, operator, value)]},
    )
    assert run.expect(0).rejects == []
    assert [row[0] for row in text.rows()] == kept


def test_md5_in_capitals_is_md5_with_a_warning(text):
    transformer = [dx("digest", 0, "MD5", "toLowerCase")]
    text.load("a\n", "string", setting={"transformer": transformer}).expect(0, "will differ")
    assert text.rows() == [(hashlib.md5(b"a").hexdigest(),)]


@pytest.mark.parametrize(
    ("transformer", "phrase"),
    [
        ({"name": "dx_groovy", "parameter": {"code": "return record;"}}, "dx_groovy"),
        (dx("subst", 0, "0", "1"), "dx_substr"),
        (dx("substr", 1, "0", "1"), "columnIndex"),
        (dx("pad", 0, "l", "5", ""), "pad is empty"),
        (dx("filter", 0, ">", "ten"), "not a number"),
    ],
)
def test_a_wrong_transformer_touches_nothing(text, transformer, phrase):
    text.load("1\n", "string", column=fields("long"), setting={"transformer": [transformer]}).expect(
        2, phrase
    )
    assert not text.target.exists()
