"""The publish protocol of docs/writing-files.md, on the local disk and on HDFS."""

import json
import signal
import time

import pytest
from servers.process import wait_until
from support.folders import copies

KILLED = -signal.SIGKILL
OLD = {"t/orders__a": b"1\n", "t/orders__b": b"2\n"}
NEW = ["7"] * 6


def fill(folder, files):
    for name, content in files.items():
        folder.write(name, content)
    return folder.tree()


def load(folder, mode="append", value=7, **parameter):
    return copies(value, folder.writer(writeMode=mode, **parameter))


def move_to_another_host(folder, age):
    """Makes the one staging directory look like that of a run elsewhere, last renewed `age` seconds ago."""
    (name,) = folder.staging()
    fields = name.split("_")
    fields[2], fields[6] = "0" * 16, "elsewhere"
    folder.rename(name, "_".join(fields))
    folder.set_time("_".join(fields), time.time() - age)


def test_p53_truncate_replaces_only_its_own_files_and_only_at_the_end(sluice, folder):
    before = fill(folder, {"t/orders__old": b"1\n", "t/other__x": b"2\n", "t/orders_detail__x": b"3\n"})
    sluice.run(load(folder, "truncate"), fault="fail:engine.batch_written").expect(1)
    assert folder.tree() == before

    with sluice.paused(load(folder, "truncate"), "engine.before_commit") as run:
        assert folder.tree(hidden=False) == before
    run.wait().expect(0, "truncate removed orders__old", "also see orders_detail__x, other__x")
    assert folder.lines() == ["2", "3", *NEW]


@pytest.mark.parametrize("path", ["db/t1", "db/t1/", "db/new/dt=1"])
def test_p55_write_error_leaves_the_tree_as_it_was(sluice, folder, path):
    before = fill(folder, {"db/t1/keep": b"1\n", "db/t2/keep": b"2\n"})
    sluice.run(load(folder, path=path), fault="fail:files.write:2").expect(1)
    assert folder.tree() == before


def test_p56_kill_leaves_only_hidden_files(sluice, folder):
    before = fill(folder, {"t/dt=1/_SUCCESS": b""})
    sluice.run(load(folder, path="t/dt=1"), fault="kill:files.file_closed").expect(KILLED)
    assert len(folder.staging("t/dt=1")) == 1
    assert folder.tree(hidden=False).keys() <= before.keys()

    sluice.run(load(folder, path="t/dt=1")).expect(0)
    assert folder.lines() == NEW
    assert not folder.staging("t/dt=1")


def test_p57_failed_rename_names_both_paths_and_is_undone(sluice, folder):
    before = fill(folder, OLD)
    with sluice.paused(load(folder), "files.intent_recorded") as run:
        (staging,) = folder.staging()
        last = json.loads(folder.read(f"{staging}/.sluice-intent"))["added"][-1]
        folder.remove(f"{staging}/.sluice-new-{last}")
    run.wait().expect(1, f"{staging}/.sluice-new-{last}", f"/t/{last}")
    assert folder.tree() == before


@pytest.mark.parametrize("step", ["intent_drafted", "old_file_moved"])
def test_fault_while_publishing_is_undone_at_once(sluice, folder, step):
    before = fill(folder, OLD)
    sluice.run(load(folder, "truncate"), fault=f"fail:files.{step}").expect(1)
    assert folder.tree() == before

    assert (
        sluice.run(load(folder, "truncate"), fault=f"transient:files.{step}").expect(0).report["retries"] == 1
    )
    assert folder.lines() == NEW
    assert not folder.staging()


def test_after_the_commit_point_nothing_is_undone(sluice, folder):
    fill(folder, OLD)
    sluice.run(load(folder, "truncate"), fault="kill:files.after_commit_point").expect(KILLED)
    sluice.run(load(folder, value=8), fault="transient:files.after_commit_point").expect(0)
    assert folder.lines() == NEW + ["8"] * 6
    assert not folder.staging()


@pytest.mark.parametrize("step", ["intent_recorded", "new_file_moved", "before_commit_point"])
def test_killed_non_conflict_run_is_not_in_its_reruns_way(sluice, folder, step):
    sluice.run(load(folder, "nonConflict"), fault=f"kill:files.{step}").expect(KILLED)
    sluice.run(load(folder, "nonConflict")).expect(0)
    published = folder.tree()
    assert folder.lines() == NEW

    sluice.run(load(folder, "nonConflict")).expect(2, "nonConflict", "already holds orders__")
    assert folder.tree() == published


def test_repair_may_be_killed_at_each_step(sluice, folder):
    before = fill(folder, OLD)
    sluice.run(load(folder, "truncate"), fault="kill:files.before_commit_point").expect(KILLED)
    assert folder.lines() == NEW
    for step in ["lock_taken_over", "old_file_restored", "new_file_withdrawn", "undone"]:
        sluice.run(load(folder, "truncate"), fault=f"kill:files.{step}").expect(KILLED)
    sluice.run(load(folder, "truncate"), fault="fail:files.lock_acquired").expect(1)
    assert folder.tree() == before


def test_run_killed_on_another_host_is_undone_once_its_lock_expires(sluice, folder):
    sluice.run(load(folder), fault="kill:files.new_file_moved").expect(KILLED)
    move_to_another_host(folder, age=0)
    (staging,) = folder.staging()

    rerun = sluice.start(load(folder))
    wait_until(lambda: "on elsewhere holds" in rerun.log.read_text(), "the rerun to wait")
    assert folder.lines() == ["7"] * 3
    folder.set_time(staging, time.time() - 61)
    rerun.wait().expect(0, "stopped while publishing")
    assert folder.lines() == NEW
    assert not folder.staging()


@pytest.mark.parametrize("step", ["engine.prepared", "files.new_file_moved", "files.before_commit_point"])
def test_run_paused_past_its_expiry_cannot_publish_over_its_successor(sluice, folder, step):
    fill(folder, OLD)
    with sluice.paused(load(folder, "truncate"), step) as run:
        folder.set_time(folder.staging()[0], time.time() - 61)
        sluice.run(load(folder, "truncate", value=8)).expect(0)
        published = folder.tree()
    run.wait().expect(1, "lost its lock")
    assert folder.tree() == published
    assert folder.lines() == ["8"] * 6


def test_truncate_gives_way_to_a_live_run(sluice, folder):
    with sluice.paused(load(folder), "engine.before_commit") as first:
        (staging,) = folder.staging()
        one_attempt = "ndi.spark.spark-conf.spark.task.maxFailures=1"
        second = sluice.start(load(folder, "truncate", value=8), "--conf", one_attempt)
        wait_until(lambda: "to see whether it is alive" in second.log.read_text(), "the second run to wait")
        folder.set_time(staging, time.time())
        second.wait().expect(75, f"another run (process {first.process.pid} ")
    first.wait().expect(0)
    assert folder.lines() == NEW


def test_running_job_renews_its_lock(sluice, local):
    slow = copies(7, local.writer(), files=1, rows=100_000, speed={"channel": 1, "record": 100})
    run = sluice.start(slow)
    try:
        wait_until(lambda: any(local.root.glob("t/.sluice-*/.sluice-new-*")), "the run to write")
        (staging,) = local.staging()
        local.set_time(staging, 0)
        wait_until(lambda: (local.root / staging).stat().st_mtime > 0, "the lock to be renewed")
    finally:
        run.process.kill()


@pytest.mark.parametrize("mode, file_name", [("append", "orders"), ("truncate", "refunds")])
def test_appends_and_other_file_names_run_side_by_side(sluice, folder, mode, file_name):
    with sluice.paused(load(folder, mode), "engine.before_commit") as first:
        sluice.run(load(folder, mode, value=8, fileName=file_name)).expect(0)
        assert folder.lines() == ["8"] * 6
    first.wait().expect(0)
    assert folder.lines() == NEW + ["8"] * 6


def test_racing_truncates_leave_one_whole_load(sluice, folder):
    fill(folder, OLD)
    runs = {str(value): sluice.start(load(folder, "truncate", value=value)) for value in range(3, 7)}
    codes = {value: run.wait().code for value, run in runs.items()}
    assert set(codes.values()) <= {0, 75}
    assert folder.lines() in [[value] * 6 for value, code in codes.items() if code == 0]
    assert not folder.staging()


def test_leftovers_of_another_file_name_are_cleared(sluice, folder):
    sluice.run(load(folder, fileName="monday"), fault="kill:files.new_file_moved").expect(KILLED)
    move_to_another_host(folder, age=120)
    sluice.run(load(folder, value=8)).expect(0)
    (staging,) = folder.staging()

    folder.set_time(staging, time.time() - 3700)
    sluice.run(load(folder, "truncate", value=8)).expect(0)
    assert folder.lines() == ["8"] * 6
    assert not folder.staging()


@pytest.mark.parametrize("intent, phrase", [(b'{"version": 2}', "format version 2"), (b"{", "is damaged")])
def test_intent_that_cannot_be_read_is_left_alone(sluice, local, intent, phrase):
    fill(local, OLD)
    sluice.run(load(local, "truncate"), fault="kill:files.before_commit_point").expect(KILLED)
    local.write(f"{local.staging()[0]}/.sluice-intent", intent)
    sluice.run(load(local, "truncate")).expect(1, phrase)
    (staging,) = local.staging()
    assert {"orders__a", "orders__b"} <= local.entries(staging).keys()
