"""Real Hive metastores on the loopback address, each with a Derby database in memory."""

import socket
import subprocess
from pathlib import Path

import pyspark
from support.java import JAVA_FLAGS, PROGRAMS, class_path

from servers.process import ServerProcess, free_port, wait_until

HERE = Path(__file__).parent


class Metastore:
    def __init__(self, folder, jars, program, is_ready, **settings):
        self.folder = folder
        settings = {
            "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:hive;create=true",
            "datanucleus.schema.autoCreateAll": "true",
            "hive.metastore.schema.verification": "false",
            "hive.metastore.warehouse.dir": (folder / "warehouse").as_uri(),
            "java.io.tmpdir": folder,
            **settings,
        }
        flags = [f"-D{key}={value}" for key, value in settings.items()]
        opens = "--add-opens=java.base/java.net=ALL-UNNAMED"
        command = [PROGRAMS / "java", *JAVA_FLAGS, opens, *flags, "-cp", jars, *program]
        self.server = ServerProcess(
            command, folder / "server.log", is_ready, stdin=subprocess.PIPE, cwd=folder
        )

    @property
    def uri(self):
        return f"thrift://127.0.0.1:{self.port}"

    def stop(self):
        self.server.stop()
        self.server.process.stdin.close()


class Metastore2(Metastore):
    """Hive 2.3, whose classes come with Spark."""

    def __init__(self, folder):
        jars = Path(pyspark.__file__).with_name("jars") / "*"
        super().__init__(
            folder,
            jars,
            [HERE / "hive2" / "Metastore.java"],
            (folder / "port-0").exists,
            **{"java.security.krb5.conf": folder / "krb5.conf"},
        )
        self.port = int((folder / "port-0").read_text())
        self.ports = 1

    def open_kerberos_port(self, krb5_conf, keytab, principal, protection):
        """The same tables, behind SASL. `protection` is auth, auth-int or auth-conf."""
        (self.folder / "krb5.conf").write_bytes(krb5_conf.read_bytes())
        self.server.process.stdin.write(f"{keytab} {principal} {protection}\n".encode())
        self.server.process.stdin.flush()
        answer = self.folder / f"port-{self.ports}"
        self.ports += 1
        wait_until(answer.exists, "the metastore's Kerberos port")
        return int(answer.read_text())


class Metastore4(Metastore):
    def __init__(self, folder):
        self.port = free_port()
        program = ["org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", str(self.port)]
        settings = {
            "metastore.thrift.bind.host": "127.0.0.1",
            # These need the tables of transactions, which only Hive's schema scripts create.
            "metastore.housekeeping.threads.on": "false",
            "metastore.compactor.initiator.on": "false",
            "metastore.compactor.cleaner.on": "false",
        }
        super().__init__(folder, class_path(HERE / "hive4"), program, self.listens, **settings)

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
