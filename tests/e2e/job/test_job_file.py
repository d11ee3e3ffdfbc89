"""The shapes that real job files have, and what a wrong one is told."""

import json

import pytest
from support.jobs import job, plugin
from support.streams import constants, counter, printed, printing


def test_a_file_that_is_not_strict_json_runs(sluice):
    text = """\ufeff// nightly
    {job: {
      'setting': {"speed": {"channel": "2",},, "errorLimit": {"record": ${limit} "percentage": "0.02"}},
      /* one entry */
      "content": [{
        "reader": {"name": "streamreader", "parameter": {"sliceRecordCount": $rows,
          "column": [${first}, {'value': 'select\ta'}, {"value": "old", "value": "{$gte: 1}"}]}}
        "writer": {"name": "streamwriter"}
    }]}}"""
    run = sluice.run(
        text.replace("\n", "\r\n"), "-p", "limit=5", "-p", "rows=1", "-p", 'first={"value":"ROW"}'
    )
    assert printed(run) == [["select", "a", "{$gte: 1}"]] * 2
    assert "WARN" not in run.output


def test_a_syntax_error_has_its_line_and_column_and_a_report(sluice):
    run = sluice.run('{"job": {\n  "content": [}\n}').expect(2, "job.json:2:15", "not touched")
    assert run.report["status"] == "failed"


@pytest.mark.parametrize("encoding", ["GBK", "UTF-16"])
def test_another_encoding_is_refused_until_it_is_named(sluice, encoding):
    text = json.dumps(printing("订单"), indent=1, ensure_ascii=False)
    line = text[: text.index("订")].count("\n") + 1 if encoding == "GBK" else 1
    sluice.run(text.encode(encoding)).expect(2, f"job.json:{line}:", "--encoding")
    assert printed(sluice.run(text.encode(encoding), "--encoding", encoding)) == [["订单"]]


def test_files_that_cannot_be_jobs_are_refused(sluice, tmp_path):
    sluice.run(tmp_path / "absent.json").expect(2, "absent.json", "No such file")
    sluice.run(tmp_path).expect(2, "Is a directory")
    sluice.run(" " * (4 << 20) + "{}").expect(2, "limit of 4 MiB")
    sluice.run("[]").expect(2, "expected an object")
    sluice.run("{}").expect(2, "job: required")
    sluice.run({"job": {"content": []}}).expect(2, "job.content: required")
    sluice.run(printing("x"), "--encoding", "nonesuch").expect(2, "unknown encoding")


def test_p64_a_second_content_entry_runs_only_when_asked(sluice):
    both = printing("first")
    both["job"]["content"] += printing("second")["job"]["content"]
    assert "ROW" not in sluice.run(both).expect(2, "content[1]", "allContent").output
    both["job"]["setting"]["allContent"] = True
    assert printed(sluice.run(both)) == [["first"], ["second"]]


def test_p65_an_unknown_key_is_ignored_with_the_nearest_known_one(sluice):
    misspelt = job(constants("ROW", "x"), plugin("streamwriter", fieldDelimeter=",", dbName="d"))
    misspelt["setting"] = {}
    run = sluice.run(misspelt)
    assert printed(run) == [["x"]]
    run.expect(
        0,
        'writer.parameter.fieldDelimeter: unknown key, ignored; did you mean "fieldDelimiter"?',
        "writer.parameter.dbName: unknown key, ignored\n",
        'setting: unknown key, ignored; it belongs inside "job"',
    )


def test_what_sluice_lacks_is_named(sluice):
    sluice.run(job(plugin("odpsreader"), counter())).expect(2, "content[0].reader.name", '"odpsreader"')
    sluice.run(job(constants("x"), plugin("streamWriter"))).expect(2, 'did you mean "streamwriter"')
    groovy = {"name": "dx_groovy", "parameter": {"code": "return record", "extraPackage": []}}
    sluice.run(printing("x", transformer=[groovy])).expect(2, "job.json:", "dx_groovy runs JVM code")
    sluice.run(printing("x", keyVersion="v1")).expect(2, "keyVersion", "cannot decrypt")
    hooked = printing("x")
    hooked["job"]["preHandler"] = {"pluginType": "writer", "pluginName": "cleanup"}
    sluice.run(hooked).expect(2, 'no handler named "cleanup"')


def test_an_unresolved_variable_stops_the_job(sluice):
    sluice.run(printing("${dt}"), "-p", "day=1").expect(2, "${dt} is not defined")


def test_p67_empty_means_empty_and_a_bare_name_stays(sluice):
    run = sluice.run(printing("<${pk}>", "p$w0"), "-p", "-Dpk=", datax=True)
    assert printed(run) == [["<>", "p$w0"]]
    assert "WARN" not in run.output


def test_a_bare_name_in_a_path_gets_a_warning(sluice, tmp_path):
    writer = plugin("streamwriter", path=f"{tmp_path}/$dt", fileName="f")
    sluice.run(job(constants("x"), writer)).expect(0, "$dt is not a defined variable")
    assert (tmp_path / "$dt" / "f").read_text() == "x\n"


def test_a_value_cannot_break_out_of_its_string(sluice):
    value = """a"}, {"value": 'b' \\n \\ $x ${x}"""
    assert printed(sluice.run(printing("${v}"), "-p", f"v={value}", "-p", "x=1")) == [[value]]
