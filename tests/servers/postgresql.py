"""A PostgreSQL server on loopback."""

import itertools
import os
import signal
import subprocess

import psycopg
from support.paths import TOOLS

from servers import mysql
from servers.process import ServerProcess, free_port

BIN = TOOLS / "test" / "bin"
NOBODY = 65534

# PostgreSQL refuses to run as root. The one capability that it keeps lets it reach its programs and
# its data when they lie under a folder that only root may enter.
AS_NOBODY = [
    "setpriv",
    f"--reuid={NOBODY}",
    f"--regid={NOBODY}",
    "--clear-groups",
    "--securebits=+no_setuid_fixup",
    "--inh-caps=+dac_override",
    "--ambient-caps=+dac_override",
]


class Postgresql:
    """`folder` is initialised if it is empty. A server flag is like "--max_connections=20"."""

    user = "sluice"
    password = "pg-Secret7"

    def __init__(self, folder, *server_flags):
        self.port = free_port()
        self.databases = itertools.count(1)
        self.data = folder / "data"
        self.data.mkdir(parents=True, exist_ok=True)
        unprivileged = AS_NOBODY if os.geteuid() == 0 else []
        if not any(self.data.iterdir()):
            if unprivileged:
                os.chown(self.data, NOBODY, NOBODY)
            (folder / "password").write_text(self.password)
            initdb = [BIN / "initdb", "--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256"]
            login = [f"--username={self.user}", f"--pwfile={folder / 'password'}"]
            subprocess.run([*unprivileged, *initdb, *login, self.data], check=True, stdout=subprocess.DEVNULL)

        address = ["--listen_addresses=127.0.0.1", f"--port={self.port}", "--unix_socket_directories="]
        command = [*unprivileged, BIN / "postgres", "-D", self.data, *address, *server_flags]
        self.process = ServerProcess(command, folder / "server.log", self._is_ready)

    def _is_ready(self):
        try:
            self.connect("postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def _conninfo(self, database):
        return f"host=127.0.0.1 port={self.port} user={self.user} password={self.password} dbname={database}"

    def url(self, database, properties="", port=None):
        return f"jdbc:postgresql://127.0.0.1:{port or self.port}/{database}" + (
            properties and f"?{properties}"
        )

    def connect(self, database="postgres", **options):
        return psycopg.connect(self._conninfo(database), autocommit=True, client_encoding="UTF8", **options)

    def client_command(self, database):
        return [
            str(BIN / "psql"),
            "--no-psqlrc",
            "--set=ON_ERROR_STOP=1",
            "--dbname",
            self._conninfo(database),
        ]

    def new_database(self):
        return Database(self, f"test{next(self.databases)}")

    def stop(self):
        self.process.stop(signal.SIGINT)  # A fast shutdown, which also ends the server's children.


class Database(mysql.Database):
    """An empty database, with the helpers of MySQL's."""

    def __init__(self, server, name):
        self.server = server
        self.name = name
        with server.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        self.connection = self.connect()

    def reader(self, table=None, *, name="postgresqlreader", **parameter):
        return super().reader(table, name=name, **parameter)

    def writer(self, table, *, name="postgresqlwriter", **parameter):
        return super().writer(table, name=name, **parameter)
