import pytest
from support.folders import HdfsFolder, LocalFolder


@pytest.fixture
def local(tmp_path):
    return LocalFolder(tmp_path / "out")


@pytest.fixture
def remote(hdfs):
    return HdfsFolder(hdfs)


@pytest.fixture(params=["local", "remote"], ids=["local", "hdfs"])
def folder(request):
    return request.getfixturevalue(request.param)
