"""FTP, SFTP and S3 servers on loopback."""

import http.client
import json
import os
import socket
import subprocess
import urllib.parse
from pathlib import Path
from xml.etree import ElementTree

from support.paths import TOOLS

from servers.certificates import certificate
from servers.postgresql import AS_NOBODY, NOBODY
from servers.process import ServerProcess, free_port

BIN = TOOLS / "remote" / "bin"
PASSWORD = "a@b:c/%41#"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_ports(count):
    ports = set()
    while len(ports) < count:
        ports.add(free_port())
    return list(ports)


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


class Ftp:
    """pyftpdlib, with or without TLS. ftp_daemon.py lists its accounts. `root` is the server's "/"."""

    def __init__(self, folder):
        self.root = folder / "root"
        self.root.mkdir(parents=True, exist_ok=True)
        self.port, self.implicit_port = free_ports(2)
        self.ca, key = certificate(folder, "server"), folder / "server.key"
        pem = folder / "both.pem"
        pem.write_text(self.ca.read_text() + key.read_text())
        daemon = [BIN / "python", "-I", Path(__file__).with_name("ftp_daemon.py")]
        command = [*daemon, self.root, PASSWORD, pem, str(self.port), str(self.implicit_port)]
        self.stop = ServerProcess(command, folder / "server.log", lambda: listens(self.port)).stop
        self.login = {
            "protocol": "ftp",
            "host": "127.0.0.1",
            "port": self.port,
            "username": "sluice",
            "password": PASSWORD,
        }

    def path_of(self, local):
        return f"/{local.relative_to(self.root)}"


class Sftp:
    """OpenSSH. It never runs as root, and its one account exists only in nss_wrapper's files."""

    passphrase = "key-Secret9"

    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "root"
        self.root.mkdir()
        self.port = free_port()
        self.key = self.new_key("user", "ed25519", self.passphrase)
        self.host_keys = [self.new_key(f"host-{kind}", kind) for kind in ("ed25519", "ecdsa")]

        is_root = os.geteuid() == 0
        uid, gid = (NOBODY, NOBODY) if is_root else (os.geteuid(), os.getegid())
        hashed = output_of(BIN / "openssl", "passwd", "-6", PASSWORD)
        (folder / "passwd").write_text(f"sluice:{hashed}:{uid}:{gid}::{self.root}:/bin/sh\n")
        (folder / "group").write_text(f"sluice:x:{gid}:\n")
        environment = {
            "LD_PRELOAD": str(BIN.parent / "lib" / "libnss_wrapper.so"),
            "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(folder / "group"),
        }
        settings = [
            f"ListenAddress 127.0.0.1:{self.port}",
            *(f"HostKey {key}" for key in self.host_keys),
            f"AuthorizedKeysFile {self.key}.pub",
            "StrictModes no",
            "PidFile none",
            "PerSourcePenalties no",
            "DisableForwarding yes",
            "Subsystem sftp internal-sftp",
            "ForceCommand internal-sftp",
        ]
        (folder / "sshd_config").write_text("\n".join(settings) + "\n")
        command = [
            *(AS_NOBODY if is_root else []),
            "env",
            *(f"{name}={value}" for name, value in environment.items()),
            *(BIN / "sshd", "-D", "-e", "-f", folder / "sshd_config"),
        ]
        self.stop = ServerProcess(command, folder / "server.log", lambda: listens(self.port)).stop
        self.login = {
            "protocol": "sftp",
            "host": "127.0.0.1",
            "port": self.port,
            "username": "sluice",
            "password": PASSWORD,
        }

    def new_key(self, name, kind, passphrase=""):
        output_of(BIN / "ssh-keygen", "-q", "-t", kind, "-a", "1", "-N", passphrase, "-f", self.folder / name)
        return self.folder / name

    def path_of(self, local):
        return str(local)


class S3:
    """SeaweedFS. Signed requests are checked; the tests' own go unsigned, so that they need no SDK."""

    bucket = "bucket"

    def __init__(self, folder):
        services = ("master", "volume", "filer", "s3")
        flags = [f"{name}.port{kind}" for name in services for kind in ("", ".grpc")] + ["s3.port.https"]
        ports = dict(zip(flags, free_ports(len(flags)), strict=True))
        self.port, self.tls_port = ports["s3.port"], ports["s3.port.https"]
        self.ca, key = certificate(folder, "server"), folder / "server.key"
        self.login = {
            "endpoint": f"http://127.0.0.1:{self.port}",
            "bucket": self.bucket,
            "accessId": "sluice",
            "accessKey": PASSWORD,
        }
        rights = ["Admin", "Read", "Write", "List"]
        credentials = [{"accessKey": "sluice", "secretKey": PASSWORD}]
        identities = [
            {"name": "sluice", "credentials": credentials, "actions": rights},
            {
                "name": "fenced",
                "credentials": [{"accessKey": "fenced", "secretKey": PASSWORD}],
                "actions": [f"{right}:{self.bucket}/fenced/in/*" for right in rights[1:]],
            },
            {"name": "anonymous", "actions": rights},
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        command = [
            *(BIN / "weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *(f"-{flag}={port}" for flag, port in ports.items()),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256"),
            *("-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock"),
            *("-s3", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"),
            *("-s3.config=s3.json", f"-s3.cert.file={self.ca}", f"-s3.key.file={key}"),
        ]
        environment = {"HOME": str(folder), "TMPDIR": str(folder), "AWS_EC2_METADATA_DISABLED": "true"}
        # Growing more than one volume waits 15 s for further servers.
        environment["WEED_MASTER_VOLUME_GROWTH_COPY_1"] = "1"
        log = folder / "server.log"
        self.process = ServerProcess(command, log, self._is_ready, cwd=folder, env=environment)
        self.sockets = [f"/tmp/seaweedfs-{name}-grpc-{ports[f'{name}.port.grpc']}.sock" for name in services]

    def stop(self):
        self.process.stop()
        for path in self.sockets:
            Path(path).unlink(missing_ok=True)

    def _is_ready(self):
        if not listens(self.port):
            return False
        self._send("PUT", "")
        return self._send("PUT", "ready", b"1")[0].status == 200

    def _send(self, method, key, body=None, **query):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            target = f"/{self.bucket}/{urllib.parse.quote(key)}?{urllib.parse.urlencode(query)}"
            connection.request(method, target, body)
            response = connection.getresponse()
            return response, response.read()
        finally:
            connection.close()

    def request(self, method, key, body=None, **query):
        response, content = self._send(method, key, body, **query)
        assert response.status < 300, content
        return content

    def header(self, key, name):
        return self._send("HEAD", key)[0].getheader(name)

    def keys(self, prefix, **query):
        """One page of them."""
        page = ElementTree.fromstring(self.request("GET", "", prefix=prefix, **query))
        return [key.text for key in page.findall(".//{*}Key") if not key.text.endswith("/")]

    def unfinished_uploads(self, prefix):
        return [key for key in self.keys(prefix, uploads="") if key.startswith(prefix)]
