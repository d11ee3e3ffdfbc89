"""A real MariaDB server on the loopback address: the machine's own, or the one that `make test` unpacks."""

import os
import shutil
import subprocess
from pathlib import Path

from support.paths import TOOLS

from servers.mysql import Mysql

UNPACKED = TOOLS / "mariadb" / "usr"


class Mariadb(Mysql):
    product_flags = ()

    def __init__(self, folder, *server_flags):
        server = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin:{UNPACKED / 'sbin'}")
        if not server:
            raise RuntimeError("no MariaDB server: run `make test`, or put mariadbd on the PATH")
        self.base = Path(server).resolve().parents[1]
        libraries = ":".join(map(str, UNPACKED.glob("lib/*-linux-*")))
        self.server_command = ("env", f"LD_LIBRARY_PATH={libraries}", server)
        self.layout = (f"--basedir={self.base}", "--innodb-log-file-size=32M")
        super().__init__(folder, *self.layout, f"--secure-file-priv={folder}", *server_flags)

    def initialise(self, common_flags):
        """Does what mariadb-install-db does, which needs a program of the client package."""
        script = b"CREATE DATABASE mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n"
        for name in ("system_tables", "system_tables_data"):
            script += next(self.base.glob(f"share/m*/m*_{name}.sql")).read_bytes()
        self.data.mkdir()
        command = [*self.server_command, *common_flags, *self.layout, "--bootstrap"]
        subprocess.run(command, input=script, check=True, capture_output=True)
