"""The keys that all SQL readers share, and what a wrong one gets."""

import pytest
from servers.process import free_port
from servers.proxy import Proxy
from support.reading import consistency, discarding, read_text


@pytest.fixture(params=["mysql", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


def tables(database, *names):
    database.execute(*(f"CREATE TABLE {name} AS SELECT '{name}' AS name, 1 AS n" for name in names))


def test_columns_are_sql_and_a_filter_may_end_in_anything(sluice, database):
    tables(database, "t")
    for where in ("n = 1;", "n = 1 ；", "n = 1 -- why", "name != ';' /* ; */ ; "):
        reader = database.reader("t", column=["name,n", "'x'", "null", "n + 1"], where=where)
        assert read_text(sluice, reader)[1] == [("t", "1", "x", None, "2")]


def test_ranges_lists_and_queries_are_all_read_in_one_snapshot(sluice, database):
    names = ["a", "t_08_x", "t_09_x", "t_10_x"]
    tables(database, *names)
    run, rows = read_text(sluice, database.reader(["a, t_[10-08]_x"]), channel=2)
    assert sorted(rows) == [(name, "1") for name in names]
    assert consistency(run) == "one snapshot across 2 connections"
    run, rows = read_text(sluice, database.reader(query=["SELECT name FROM a;\n", "SELECT n FROM a"]))
    assert (sorted(rows), consistency(run)) == ([("1",), ("a",)], "one snapshot on one connection")


@pytest.mark.parametrize("channel", [1, 2, 7])
def test_every_connection_entry_is_read(sluice, database, channel):
    databases = [database, database.server.new_database(), database.server.new_database()]
    for number, each in enumerate(databases):
        each.execute(f"CREATE TABLE t AS SELECT {number} AS n UNION SELECT {number + 10}")
    reader = database.reader("t", splitPk="n")
    reader["parameter"]["connection"] = [{"jdbcUrl": [each.url()], "table": ["t"]} for each in databases]
    assert sorted(int(n) for (n,) in read_text(sluice, reader, channel=channel)[1]) == [0, 1, 2, 10, 11, 12]
    for each in databases[1:]:
        each.close()


def test_column_quoting_leaves_expressions_alone(sluice, database):
    quote = '"' if "postgresql" in database.url() else "`"
    database.execute("CREATE TABLE t AS SELECT 1 AS `order`, 2 AS `a, b`, 3 AS `Key`".replace("`", quote))
    reader = database.reader("t", column=["a, b", "order,key", "1 + 3"], splitPk="order")
    sluice.run(discarding(reader)).expect(2)
    for parameter in ("ndi.enableColumnQuote", "source.enableColumnQuote"):
        assert read_text(sluice, reader, "--conf", f"{parameter}=true", channel=2)[1] == [
            ("2", "1", "3", "4")
        ]


def test_session_statements_and_url_properties_reach_the_server(sluice, mysql, postgresql):
    reader = mysql.reader(
        query="SELECT @a, @@div_precision_increment, @@collation_connection", session=["SET @a = 'x'"]
    )
    suffix = "source.urlSuffix=sessionVariables=div_precision_increment=7&connectionCollation=utf8_bin"
    assert read_text(sluice, reader, "--conf", suffix)[1] == [("x", "7", "utf8mb4_bin")]
    reader = postgresql.reader(query="SELECT current_setting('my.a')", session=["SET my.a = 'y'"])
    assert read_text(sluice, reader)[1] == [("y",)]


def test_the_first_url_that_answers_and_passes_the_checks_is_read(sluice, database):
    other = database.server.new_database()
    database.execute("CREATE TABLE t AS SELECT 1 AS n")
    other.execute("CREATE TABLE t AS SELECT 0 AS n")
    urls = [database.url(port=free_port()), database.url(), other.url()]
    assert read_text(sluice, database.reader("t", url=urls))[1] == [("1",)]
    assert read_text(sluice, database.reader("t", url=urls, preSql=["SELECT n FROM t"]))[1] == [("0",)]
    never = discarding(database.reader("t", preSql=["SELECT n FROM t"]))
    sluice.run(never, "--conf", "ndi.spark.spark-conf.spark.task.maxFailures=1").expect(
        75, "one row that holds 0"
    )
    other.close()


def test_check_slave_passes_over_a_replica_that_has_stopped(sluice, mysql):
    job = discarding(mysql.reader(query="SELECT 1", checkSlave=True))
    once = ("--conf", "ndi.spark.spark-conf.spark.task.maxFailures=1")
    # Replication is configured and never started.
    mysql.execute(
        f"CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {mysql.server.port}"
    )
    try:
        sluice.run(job, *once).expect(0)
        mysql.execute("SET GLOBAL read_only = ON")
        sluice.run(job, *once).expect(75, "replication has stopped")
    finally:
        mysql.execute("SET GLOBAL read_only = OFF", "RESET REPLICA ALL")


def test_a_wrong_job_is_exit_2_with_its_place_and_no_retry(sluice, database):
    tables(database, "t")
    database.execute("CREATE TABLE narrow AS SELECT 1 AS n")
    both = database.reader("t")
    both["parameter"]["connection"][0]["querySql"] = ["SELECT 1"]
    for reader, *phrases in [
        (database.reader("t", password="wrong"), "connection[0].jdbcUrl", "cannot log in"),
        (database.reader("t", url=database.url() + "_none"), "connection[0].jdbcUrl", "_none"),
        (database.reader("t", url=database.url(port=99999)), "connection[0].jdbcUrl", "port"),
        (database.reader("t", url="127.0.0.1/db"), "connection[0].jdbcUrl", "looks like"),
        (database.reader("t", username=""), "username"),
        (database.reader("missing", splitPk="n"), "connection[0].table", "missing"),
        (database.reader("t", column=["nmae"]), "connection[0].table", "nmae"),
        (database.reader("t", column=[]), "column", "required"),
        (database.reader(["t", "narrow"]), "narrow has 1 columns, but t has 2"),
        (database.reader("t_[0-999999999999]"), "limit"),
        (database.reader("t", splitPk="nokey"), "splitPk", "nokey"),
        (database.reader("t", session=["SET nonsense"]), "session statement"),
        (database.reader("t", mandatoryEncoding="klingon"), "mandatoryEncoding"),
        (database.reader(query="SELECT FROM WHERE"), "connection[0].querySql", "syntax"),
        (database.reader(query="/* */ delete from t"), "would change the source"),
        (both, "either `table` or `querySql`"),
    ]:
        run = sluice.run(discarding(reader)).expect(2, "job.json:", *phrases)
        assert run.report["retries"] == 0


@pytest.mark.parametrize("template", ["//{host}?user=sluice&password={secret}", "//sluice:{secret}@{host}"])
def test_p69_a_password_in_the_url_is_used_and_never_shown(sluice, mysql, template):
    host = mysql.url().removeprefix("jdbc:mysql://")
    for secret, code in [(mysql.server.password, 0), ("Zq9secret", 2)]:
        url = "jdbc:mysql:" + template.format(host=host, secret=secret)
        job = discarding(mysql.reader(query="SELECT 1", url=url, username="", password=""))
        run = sluice.run(job, "--conf", "ndi.show-argument=true").expect(code)
        assert secret not in run.output + "".join(file.read_text() for file in run.folder.glob("*.*"))


def test_drds_reads_each_group_by_a_hint_and_a_plain_table_without_one(sluice, mysql):
    tables(mysql, "t")
    reader = mysql.reader("t", name="drdsreader")
    assert read_text(sluice, reader)[1] == [("t", "1")]

    # MySQL stands in for DRDS: it answers for the topology from a table, and ignores the hints.
    mysql.execute("CREATE TABLE topology_t (id INT, group_name TEXT, table_name TEXT)")
    mysql.insert("topology_t", [(0, "g0", "t_0"), (1, "g0", "t_1"), (2, "g1", "t_2")])
    sent = []

    def rewrite(data):
        sent.append(data)
        return b"\x11\0\0\0\x03TABLE topology_t" if data.endswith(b"SHOW TOPOLOGY t") else data

    with Proxy(mysql.server.port, rewrite=rewrite) as proxy:
        run, _ = read_text(sluice, mysql.reader("t", name="drdsreader", url=mysql.url(port=proxy.port)))
    assert run.report["splits"] == 2
    for group in (b"'dbid':'g0','realtabs':['t_0','t_1']", b"'dbid':'g1','realtabs':['t_2']"):
        assert group + b"})*/SELECT * FROM t" in b"".join(sent)
