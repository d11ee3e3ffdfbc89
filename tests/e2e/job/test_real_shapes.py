"""Job files as people and generators really write them, from a real MySQL server."""

import gzip

import pytest
from support.jobs import job, plugin
from support.streams import printed

MARKER = "Zq9secret"


@pytest.fixture
def events(mysql):
    mysql.execute("CREATE TABLE events (id INT PRIMARY KEY, ts DATETIME, note VARCHAR(20))")
    mysql.insert("events", [(1, "2030-01-02 03:04:04", "早"), (2, "2030-01-02 03:04:05", "晚")])
    return mysql


def show(reader):
    return job(reader, plugin("streamwriter"), channel=2)


def test_p66_a_value_with_a_space_reaches_the_source(sluice, events):
    reader = events.reader("events", column=["'ROW'", "id"], where="ts >= '${from}'")
    flags = ["--jvm=-Xms1G -Xmx1G", "-p", "-Dfrom='2030-01-02 03:04:05'"]
    assert printed(sluice.run(show(reader), *flags, datax=True)) == [["2"]]


def test_p67_an_empty_split_key_and_a_password_with_a_dollar(sluice, events):
    events.execute("CREATE USER p67 IDENTIFIED BY 'p$w0'", f"GRANT SELECT ON {events.name}.* TO p67")
    reader = events.reader("events", column=["'ROW'", "id"], splitPk="${pk}")
    reader["parameter"] |= {"username": "p67", "password": "p$w0"}
    run = sluice.run(show(reader), "-p", "-Dpk=", datax=True)
    assert printed(run) == [["1"], ["2"]] and run.report["splits"] == 1


@pytest.mark.parametrize("place", ["key", "url", "variable"])
def test_p69_no_password_is_shown_on_a_good_or_a_refused_login(sluice, events, place):
    events.execute(
        f"CREATE USER IF NOT EXISTS p69 IDENTIFIED BY '{MARKER}'", f"GRANT SELECT ON {events.name}.* TO p69"
    )
    for password, code in ((MARKER, 0), (MARKER + "x", 1)):
        reader = events.reader(
            "events", column=["*"], url=events.url(f"password={password}" * (place == "url"))
        )
        given = {"key": password, "url": "", "variable": "${v}"}[place]
        reader["parameter"] |= {"username": "p69", "password": given}
        run = sluice.run(show(reader), "--loglevel=debug", "-p", f"-Dv={password}", datax=True).expect(code)
        assert MARKER not in run.output + "".join(file.read_text() for file in run.folder.glob("*.json*"))


def test_a_handwritten_warehouse_job_in_gbk(sluice, events, tmp_path):
    text = """{"job": {
      "setting": {"speed": {"channel": "3"}, "errorLimit": {"record": 0, "percentage": 0.02}},
      "content": [{
        "reader": {"name": "mysqlreader", "parameter": {
          "username": "$user", "password": "$password", "splitPK": "id", "column": [], "where": "",
          "connection": [{"jdbcUrl": ["${url}"], "querySql": ['select id,
\t\tnote from events
\t\twhere note = "晚" and date(ts) = "$dt";']}]}},
        "writer": {"name": "hdfswriter", "parameter": {
          "defaultFS": "${fs}", "path": "${warehouse}/dt=$dt", "fileName": "events", "fileType": "text",
          "hadoopConfig": {"dfs.nameservices": "${ns}", "dfs.ha.namenodes.${ns}": "nn1,nn2"},
          "writeMode": "append", "fieldDelimiter": "\x01", "compress": "gzip", "column": ${columns}}}
      }]},
      "core": {"transport": {"channel": {"speed": {"record": 20000, "byte": 2097152}}}},
      "setting": {}}"""
    variables = {
        "user": events.login()["username"],
        "password": events.login()["password"],
        "url": events.url("useUnicode=true&characterEncoding=utf-8"),
        "dt": "2030-01-02",
        "fs": "file:///",
        "ns": "cluster",
        "warehouse": tmp_path,
        "columns": '[{"name": "id", "type": "BIGINT"}, {"name": "note", "type": "String"}]',
    }
    flags = " ".join(f"-D{name}='{value}'" for name, value in variables.items())
    run = sluice.run(text.encode("gbk"), "--encoding", "GBK", "-p", flags, datax=True)
    run.expect(0, 'splitPK: unknown key, ignored; did you mean "splitPk"?')
    (file,) = (tmp_path / "dt=2030-01-02").glob("events*")
    assert gzip.decompress(file.read_bytes()).decode() == "2\x01晚\n"
