"""What holds on FTP, SFTP and S3 alike."""

import gzip
import socket

import pytest
from servers.proxy import Proxy
from servers.remote import PASSWORD
from support.folders import copies

pytestmark = pytest.mark.parametrize("folder", ["ftp", "sftp", "s3"], indirect=True)


def at_port(plugin, port):
    parameter = plugin["parameter"]
    parameter.update({"port": port} if "port" in parameter else {"endpoint": f"127.0.0.1:{port}"})
    return plugin


def numbered(count):
    return [f"{i:07},{i * 7919:020}" for i in range(count)]


@pytest.mark.parametrize("name", ["报表/一月 数据", "a%41#b;type=a/\"q\" 'r' +&=$(x)", "-l/ [x]{y}"])
def test_p81_paths_and_passwords_stay_text(sluice, fetch, folder, name):
    folder.write(f"{name}.csv", "好,1\n".encode())
    run = fetch(folder.reader(f"{name}.csv")).expect(0)
    assert run.lines == ["好,1"]
    assert PASSWORD not in run.output

    sluice.run(copies(1, folder.writer(name, writeMode="truncate"))).expect(0)
    sluice.run(copies(2, folder.writer(name, writeMode="truncate"))).expect(0)
    assert folder.lines(name) == ["2"] * 6
    assert fetch(folder.reader(name)).expect(0).lines == ["2"] * 6


def test_a_line_break_in_a_path_is_refused(sluice, fetch, folder):
    folder.write("kept", b"1\n")
    fetch(folder.reader("x\r\nDELE kept")).expect(2, "control character")
    sluice.run(copies(1, folder.writer("x\r\nDELE kept"))).expect(2, "control character")
    assert folder.tree() == {"kept": b"1\n"}


def test_directories_and_patterns(fetch, folder):
    files = {
        "d/a.csv": b"a\n",
        "d/b.txt": b"b\n",
        "d/sub/c.txt": b"c\n",
        "d/.hidden": b"h\n",
        "d/_SUCCESS": b"",
    }
    for name, content in files.items():
        folder.write(name, content)
    assert fetch(folder.reader("d"), channel=2).expect(0).lines == ["a", "b", "c"]
    assert fetch(folder.reader("d/*.csv", "d/?.csv", "d/s*")).expect(0).lines == ["a", "c"]
    fetch(folder.reader("d/missing.csv")).expect(2, "missing.csv does not exist")
    fetch(folder.reader("d/x*")).expect(2, "no file matches")


def test_compressed_files_move_in_binary(sluice, fetch, folder):
    lines = numbered(50_000)
    folder.write("in.gz", gzip.compress("\n".join(lines).encode(), 1))
    job = copies(0, folder.writer(compress="gzip"))
    job["job"]["content"][0]["reader"] = folder.reader("in.gz", compress="gzip")
    sluice.run(job).expect(0)
    (content,) = folder.contents()
    assert gzip.decompress(content).decode().splitlines() == lines


def test_a_large_file_is_read_whole_or_in_parts(fetch, folder):
    lines = numbered(150_000)
    folder.write("in.csv", "\n".join(lines).encode())
    assert fetch(folder.reader("in.csv")).expect(0).lines == lines
    parts = folder.reader("in.csv", csvReaderConfig={"useTextQualifier": False})
    assert fetch(parts, channel=3).expect(0, "3 splits").lines == lines


def test_p83_a_wrong_password_fails_at_once(sluice, fetch, folder):
    reader = folder.reader("a.csv")
    key = "password" if "password" in reader["parameter"] else "accessKey"
    reader["parameter"][key] = "wrong-Secret3"
    phrase = "authentication" if key == "password" else "SignatureDoesNotMatch"
    for run in (fetch(reader), sluice.run(copies(1, folder.writer(**{key: "wrong-Secret3"})))):
        run.expect(2, f"127.0.0.1:{folder.server.port}", phrase)
        assert "wrong-Secret3" not in run.output
        assert run.report["retries"] == 0


def test_a_server_that_is_down_or_silent_is_a_passing_fault(fetch, folder):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        port = server.getsockname()[1]
        fetch(at_port(folder.reader("a.csv"), port)).expect(75, f"127.0.0.1:{port}")
        server.listen(16)
        fetch(at_port(folder.reader("a.csv", timeout=100), port)).expect(75, f"127.0.0.1:{port}")


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_broken_link_is_retried(fetch, folder, fault):
    lines = numbered(100_000)
    folder.write("in.csv", "\n".join(lines).encode())
    # FTP's data do not pass the proxy, so there it strikes the commands.
    after = 350 if folder.server.login.get("protocol") == "ftp" else 2_500_000
    with Proxy(folder.server.port, fault=fault, after=after, faults=1) as proxy:
        run = fetch(at_port(folder.reader("in.csv", timeout=1500), proxy.port)).expect(0)
        assert proxy.faults_left < 1
    assert run.lines == lines


def test_write_modes(sluice, folder):
    folder.write("t/orders.csv", b"0\n")
    folder.write("t/orders_detail", b"9\n")
    sluice.run(copies(1, folder.writer(writeMode="nonConflict"))).expect(2, "orders.csv")
    sluice.run(copies(1, folder.writer(writeMode="truncate"))).expect(0)
    assert folder.lines() == ["1"] * 6 + ["9"]
    assert not folder.staging()
