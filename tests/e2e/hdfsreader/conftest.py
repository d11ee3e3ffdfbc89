import pytest
from support.hdfs_reads import HdfsReads
from support.java_writers import JavaWriters


@pytest.fixture
def read(sluice, tmp_path):
    return HdfsReads(sluice, tmp_path)


@pytest.fixture(scope="session")
def write(spark):
    return JavaWriters(spark)


@pytest.fixture
def table(tmp_path):
    folder = tmp_path / "t"
    folder.mkdir()
    return folder
