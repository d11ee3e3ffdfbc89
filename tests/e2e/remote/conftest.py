import pytest
from support.jobs import job, plugin

QUICK_RETRIES = {"container": {"task": {"failOver": {"retryIntervalInMsec": 1}}}}


@pytest.fixture
def folder(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def fetch(sluice, tmp_path):
    """Runs a reader into a local file. The run gets `lines`, sorted."""

    def run(reader, **setting):
        target = tmp_path / "fetched"
        writer = plugin("txtfilewriter", path=str(target), fileName="t", writeMode="truncate")
        result = sluice.run({**job(reader, writer, **setting), "core": QUICK_RETRIES})
        result.lines = sorted(line for file in target.glob("t__*") for line in file.read_text().splitlines())
        return result

    return run
