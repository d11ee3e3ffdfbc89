"""The example job, unchanged and through datax.py, from MySQL to HDFS."""

from decimal import Decimal

from servers.proxy import Proxy
from support.jobs import job
from support.paths import ROOT

ROWS = 20_000


def run_with_bad_amounts(sluice, mysql, remote, count):
    """Returns the run, the good rows and the ids of the bad ones."""
    bad = {ROWS - 7 - 900 * i for i in range(count)}
    rows = [
        (i, "" if i in bad else f"{i * 37 // 100}.{i % 100:02}", f"2030-01-{i % 28 + 1:02}")
        for i in range(ROWS)
    ]
    mysql.execute("CREATE TABLE orders (order_id BIGINT PRIMARY KEY, amount VARCHAR(20), order_date DATE)")
    mysql.insert("orders", [*rows, (ROWS, "1.00", "2029-12-31")])
    variables = {
        "user": mysql.server.user,
        "password": mysql.server.password,
        "url": mysql.url(),
        "since": "2030-01-01",
        "fs": remote.file_system,
        "warehouse": remote.root,
    }
    flags = " ".join(f"-D{name}={value}" for name, value in variables.items())
    run = sluice.run(ROOT / "examples" / "jobs" / "orders-to-orc.json", "-p", flags, datax=True)
    return run, [(i, Decimal(amount), day) for i, amount, day in rows if i not in bad], bad


def test_15_bad_amounts_are_kept_and_spark_reads_the_rest(sluice, mysql, remote, spark):
    run, good, bad = run_with_bad_amounts(sluice, mysql, remote, 15)
    assert run.expect(0).counts == (ROWS, ROWS - 15, 15)
    assert sorted(int(reject["row"]["order_id"]) for reject in run.rejects) == sorted(bad)
    assert all(reject["column"] == "amount" and reject["reason"] for reject in run.rejects)
    assert sorted(spark.rows("orc", f"{remote.file_system}{remote.root}/sales.db/orders")) == good


def test_21_bad_amounts_fail_and_nothing_is_visible(sluice, mysql, remote):
    run, _, _ = run_with_bad_amounts(sluice, mysql, remote, 21)
    assert len(run.expect(1, "percentage").rejects) == 21
    assert remote.tree() == {}


def test_p53_source_killed_halfway_leaves_the_old_files(sluice, mysql, remote):
    remote.write("t/orders__old", b"1\n")
    remote.write("t/other__x", b"2\n")
    before = remote.tree()
    mysql.execute("CREATE TABLE t (id BIGINT)")
    mysql.insert("t", [(i,) for i in range(1000)])
    with Proxy(mysql.server.port, fault="cut", after=2_000_000) as proxy:
        reader = mysql.reader(query="SELECT a.id FROM t a, t b", url=mysql.url("useSSL=false", proxy.port))
        one_attempt = "ndi.spark.spark-conf.spark.task.maxFailures=1"
        run = sluice.run(job(reader, remote.writer(writeMode="truncate")), "--conf", one_attempt)
    run.expect(75, "Writing:")
    assert remote.tree() == before
