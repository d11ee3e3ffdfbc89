"""hdfswriter jobs, unchanged, at a site that has turned registration on."""

import json
import signal

import pytest
from support.folders import HdfsFolder
from support.jobs import plugin


@pytest.fixture
def site(either_hive, tmp_path):
    core = {"job": {"setting": {"parameters": {"target.registerPartition": True}}}}
    (tmp_path / "core.json").write_text(json.dumps(core))
    uris = f"<name>hive.metastore.uris</name><value>{either_hive.metastore.uri}</value>"
    (tmp_path / "hive-site.xml").write_text(f"<configuration><property>{uris}</property></configuration>")
    return {"SLUICE_CONF_DIR": str(tmp_path)}


def writer(path, **parameter):
    defaults = {"defaultFS": "file:///", "fileName": "f", "fileType": "text", "writeMode": "append"}
    column = [{"name": "id", "type": "bigint"}]
    return plugin(
        "hdfswriter", path=str(path), fieldDelimiter="\1", column=column, **{**defaults, **parameter}
    )


def test_partition_is_registered_once_its_files_are_in_place(either_hive, site, load):
    table = either_hive.create({"id": "bigint"}, {"dt": "string", "k": "string"})
    job = writer(table.folder / "dt=1/k=a%2Fb")
    load([(1,)], job, env=site, fault="kill:hive.partitions_added").expect(-signal.SIGKILL)
    load([(1,)], job, env=site, fault="fail:engine.prepared").expect(1)
    assert table.partitions() == []
    load([(1,)], job, env=site).expect(0)
    assert table.lines() == {"dt=1/k=a%2Fb": ["1"]}

    load([(2,)], table.writer("overwrite", partition={"dt": "1", "k": "a/b"}, analyze=True)).expect(0)
    load([(3,)], job, env=site).expect(0)
    properties = table.describe("dt=1/k=a%2Fb")["parameters"]
    assert (properties["numFiles"], properties.get("numRows")) == ("2", None)


def test_path_outside_any_partition_is_written_with_a_warning(either_hive, site, load, tmp_path):
    table = either_hive.create({"id": "bigint"}, {"dt": "string"})
    table.add_partition(["moved"], tmp_path / "away")
    load([(1,)], writer(tmp_path / table.name / "dt=1"), env=site).expect(0, "found no such table")
    load([(1,)], writer(table.folder / "day=1"), env=site).expect(0, "does not follow the partition keys")
    load([(1,)], writer(table.folder / "dt=moved"), env=site).expect(0, "no partition will be registered")
    load([(1,)], writer(tmp_path / "dt=1", hiveTable=table.name), env=site).expect(2, "found no such table")
    assert table.partitions() == ["dt=moved"]


def test_table_is_found_under_another_name_of_its_file_system(hive, hdfs, load):
    folder = HdfsFolder(hdfs)
    table = hive.create({"id": "bigint"}, {"dt": "string"}, root=f"{hdfs.url}{folder.root}/other.db")
    job = writer(
        f"{folder.root}/other.db/{table.name}/dt=1",
        defaultFS="hdfs://ns",
        hadoopConfig=hdfs.ha_config(),
        registerPartition=True,
        metastoreUris=hive.metastore.uri,
    )
    load([(1,)], job).expect(0)
    assert hive.hive_sql(f"SELECT * FROM {table.name}") == [("1", "1")]


def test_run_without_the_metastore_leaves_no_wrong_row_count(hive, load):
    table = hive.create({"id": "bigint"}, {"dt": "string"})
    job = table.writer("append", partition={"dt": "1"}, analyze=True)
    load([(1,)], job, fault="kill:hive.partitions_added").expect(-signal.SIGKILL)
    load([(2,)], writer(table.folder)).expect(0, "stays registered")
    assert not list((table.folder / "dt=1").iterdir())
    assert "numRows" not in table.describe("dt=1")["parameters"]
    load([(1,)], job).expect(0)
    assert table.describe("dt=1")["parameters"]["numRows"] == "1"


def test_overwritten_rows_do_not_come_back_from_a_killed_runs_staging(hive, load):
    table = hive.create({"id": "bigint"}, {"dt": "string"})
    folder = table.folder / "dt=1"
    load([(1,)], writer(folder)).expect(0)
    truncate = writer(folder, writeMode="truncate")
    load([(2,)], truncate, fault="kill:files.before_commit_point").expect(-signal.SIGKILL)
    load([(3,)], table.writer("overwrite", partition={"dt": "1"})).expect(0)
    load([(4,)], writer(folder)).expect(0)
    assert sorted(table.lines()["dt=1"]) == ["3", "4"]
