"""Links that stall or break, and TLS."""

import pytest
from servers.certificates import certificate
from servers.mysql import Mysql
from servers.proxy import Proxy
from support.jobs import job, plugin
from support.reading import discarding, read_text

ROWS = 100_000
ONCE = ("--conf", "ndi.spark.spark-conf.spark.task.maxFailures=1")


@pytest.fixture(params=["mysql", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


def wide_rows(database):
    """About 20 MB, which is more than the sockets hold."""
    database.execute("CREATE TABLE d (n INT PRIMARY KEY)")
    database.insert("d", [(n,) for n in range(100)])
    return "SELECT a.n * 1000 + b.n * 10 + c.n, REPEAT('x', 200) FROM d a, d b, d c WHERE c.n < 10"


def test_p70_a_stalled_link_fails_at_the_timeout(sluice, database):
    timeout = "socketTimeout=1" if "postgresql" in database.url() else "socketTimeout=1000"
    with Proxy(database.server.port, fault="stall", after=1_000_000) as proxy:
        reader = database.reader(query=wide_rows(database), url=database.url(timeout, proxy.port))
        sluice.start(discarding(reader), *ONCE).wait(30).expect(75, reader["name"], "socketTimeout")


def test_p70_a_failure_elsewhere_does_not_wait_for_a_stalled_source(sluice, database):
    with Proxy(database.server.port, fault="stall", after=3_000_000) as proxy:
        query = wide_rows(database)
        reader = database.reader(query=query, url=database.url(port=proxy.port))
        bad_filter = {"name": "dx_substr", "parameter": {"columnIndex": 1, "paras": ["999", "1"]}}
        sluice.start(discarding(reader, transformer=[bad_filter])).wait(30).expect(3)


def test_a_cut_link_is_retried_and_gives_each_row_once(sluice, database):
    query = wide_rows(database)
    with Proxy(database.server.port, fault="cut", after=3_000_000, faults=1) as proxy:
        run, rows = read_text(sluice, database.reader(query=query, url=database.url(port=proxy.port)))
    assert sorted(int(row[0]) for row in rows) == list(range(ROWS))
    assert (run.report["retries"], run.counts) == (1, (ROWS, ROWS, 0))
    with Proxy(database.server.port, fault="cut", after=3_000_000) as proxy:
        sluice.run(discarding(database.reader(query=query, url=database.url(port=proxy.port))), *ONCE).expect(
            75
        )


def test_a_lost_snapshot_starts_the_job_again(sluice, database):
    wide_rows(database)
    with Proxy(database.server.port, fault="cut", after=1_000_000, faults=1) as proxy:
        columns = ["n", "REPEAT('x', 50000)"]
        reader = database.reader("d", column=columns, splitPk="n", url=database.url(port=proxy.port))
        _, rows = read_text(sluice, reader, channel=2)
    assert sorted(int(row[0]) for row in rows) == list(range(100))
    assert proxy.connections == 4


def test_p71_the_server_waits_for_a_target_that_pauses(sluice, mysql):
    query = wide_rows(mysql).replace("200", "600")
    writer = plugin(
        "streamwriter", path=str(sluice.folder), fileName="rows", recordNumBeforeSleep=10, sleepTime=3
    )
    mysql.execute("SET GLOBAL net_write_timeout = 1")
    try:
        run = sluice.run(job(mysql.reader(query=query), writer), *ONCE).expect(0)
    finally:
        mysql.execute("SET GLOBAL net_write_timeout = DEFAULT")
    assert run.counts == (ROWS, ROWS, 0)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    ca = certificate(folder, "server")
    server = Mysql(folder, f"--ssl-cert={ca}", f"--ssl-key={folder / 'server.key'}")
    yield server.new_database(), ca, certificate(folder, "stranger")
    server.kill()


def is_encrypted(sluice, database, properties):
    reader = database.reader(query="SHOW STATUS LIKE 'Ssl_cipher'", url=database.url(properties))
    return read_text(sluice, reader)[1] != [("Ssl_cipher", "")]


def test_tls_is_used_and_verified_as_the_url_asks(sluice, tls):
    database, ca, stranger = tls
    for properties in ("", "useSSL=false", "sslMode=DISABLED"):
        assert not is_encrypted(sluice, database, properties)
    for properties in (
        "useSSL=true",
        "sslMode=PREFERRED",
        f"sslMode=VERIFY_IDENTITY&sslCa={ca}",
        f"useSSL=true&verifyServerCertificate=true&trustCertificateKeyStoreUrl=file:{ca}",
    ):
        assert is_encrypted(sluice, database, properties)

    def by_name(properties):
        return database.url(properties).replace("127.0.0.1", "localhost")

    sluice.run(
        discarding(database.reader(query="SELECT 1", url=by_name(f"sslMode=VERIFY_CA&sslCa={ca}")))
    ).expect(0)
    for url, phrase in [
        (by_name(f"sslMode=VERIFY_IDENTITY&sslCa={ca}"), "not for the host localhost"),
        (database.url(f"sslMode=VERIFY_CA&sslCa={stranger}"), "certificate is refused"),
        (database.url("useSSL=true&verifyServerCertificate=true"), "certificate is refused"),
        (database.url(f"sslCa={database.server.data / 'auto.cnf'}"), "PEM"),
        (database.url("sslMode=SOMETIMES"), "VERIFY_CA"),
    ]:
        sluice.run(discarding(database.reader(query="SELECT 1", url=url))).expect(2, phrase)


def test_a_server_that_insists_on_tls_gets_it_and_streams_over_it(sluice, tls):
    database = tls[0]
    query = wide_rows(database)
    database.execute("SET GLOBAL require_secure_transport = ON")
    try:
        assert len(read_text(sluice, database.reader(query=query))[1]) == ROWS
        with Proxy(database.server.port, fault="stall", after=1_000_000) as proxy:
            reader = database.reader(query=query, url=database.url("socketTimeout=1000", proxy.port))
            sluice.start(discarding(reader), *ONCE).wait(30).expect(75, "socketTimeout")
    finally:
        database.execute("SET GLOBAL require_secure_transport = OFF")


def test_a_server_without_tls_is_refused_when_the_url_demands_it(sluice, mariadb):
    reader = mariadb.reader(query="SELECT 1", url=mariadb.url("useSSL=true&requireSSL=true"))
    sluice.run(discarding(reader)).expect(2, "SSL is required")


def test_a_first_login_works_without_tls(sluice, mysql):
    # The server has no cached hash for this user, so the password goes under its RSA key.
    mysql.execute("CREATE USER fresh@'127.0.0.1' IDENTIFIED WITH caching_sha2_password BY 'a@b:c/%41#'")
    reader = mysql.reader(query="SELECT 1", url=mysql.server.url(""), username="fresh", password="a@b:c/%41#")
    assert read_text(sluice, reader)[1] == [("1",)]
