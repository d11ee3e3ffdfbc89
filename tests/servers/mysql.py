"""A real MySQL server on the loopback address, and a database of it for one test."""

import itertools
import signal
import subprocess

import pymysql
from support.jobs import plugin
from support.paths import TOOLS

from servers.process import ServerProcess, free_port


class Mysql:
    """Initialises `folder` only if it holds no data yet. MariaDB overrides how the server starts."""

    programs = TOOLS / "mysql" / "bin"
    server_command = (programs / "mysqld",)
    product_flags = ("--mysqlx=OFF", "--innodb-redo-log-capacity=64M")
    client_flags = ("--ssl-mode=DISABLED", "--get-server-public-key")

    def initialise(self, common_flags):
        command = [*self.server_command, *common_flags, "--initialize-insecure"]
        subprocess.run([*command, "--innodb-redo-log-capacity=8M"], check=True, capture_output=True)

    user = "sluice"
    password = "Pw7sluice"

    def __init__(self, folder, *server_flags):
        self.data = folder / "data"
        self.port = free_port()
        self.databases = itertools.count(1)
        folder.mkdir(parents=True, exist_ok=True)
        common_flags = [
            "--no-defaults",
            f"--datadir={self.data}",
            "--user=root",  # Counts only for root, whom the server otherwise refuses.
            "--skip-log-bin",
            "--performance-schema=OFF",
            "--innodb-buffer-pool-size=64M",
            "--innodb-doublewrite=0",
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-use-native-aio=0",
        ]
        if not self.data.exists():
            self.initialise([*common_flags, "--innodb-flush-method=nosync"])

        accounts = folder / "accounts.sql"
        accounts.write_text(
            f"CREATE USER IF NOT EXISTS {self.user}@'127.0.0.1' IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {self.user}@'127.0.0.1' WITH GRANT OPTION;\n"
        )
        command = [
            *self.server_command,
            *common_flags,
            *self.product_flags,
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            "--socket=mysqld.sock",  # In the data folder, whose whole path may be too long for a socket.
            "--skip-name-resolve",
            "--secure-file-priv=NULL",
            "--max-allowed-packet=256M",
            f"--init-file={accounts}",
            *server_flags,
        ]
        self.server = ServerProcess(command, folder / "server.log", self.is_ready)

    def is_ready(self):
        try:
            self.connect().close()
        except pymysql.OperationalError:
            return False
        return True

    def url(self, database, properties="", port=None):
        return f"jdbc:mysql://127.0.0.1:{port or self.port}/{database}" + (properties and f"?{properties}")

    def connect(self, database=None, **options):
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user=self.user,
            password=self.password,
            database=database,
            autocommit=True,
            ssl_disabled=True,
            **options,
        )

    def client_command(self, database):
        login = ["-h127.0.0.1", f"-P{self.port}", f"-u{self.user}", f"-p{self.password}"]
        charset = "--default-character-set=utf8mb4"
        return [self.programs / "mysql", "--no-defaults", *self.client_flags, *login, charset, database]

    def new_database(self):
        return Database(self, f"test{next(self.databases)}")

    def stop(self):
        """Shuts down cleanly, so that the folder can be used again."""
        self.server.stop(signal.SIGTERM)

    def kill(self):
        self.server.stop()


class Database:
    """An empty database, with a connection to it."""

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.connection = server.connect()
        self.execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4", f"USE {name}")

    def connect(self, **options):
        return self.server.connect(self.name, **options)

    def url(self, properties="", port=None):
        return self.server.url(self.name, properties, port)

    def execute(self, *statements):
        with self.connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)

    def rows(self, query, arguments=None):
        with self.connection.cursor() as cursor:
            cursor.execute(query, arguments)
            return list(cursor.fetchall())

    def insert(self, table, rows):
        with self.connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)

    def login(self):
        return {"username": self.server.user, "password": self.server.password}

    def reader(self, table=None, *, query=None, url=None, name="mysqlreader", **parameter):
        """`table`, `query` and `url` are a string or a list."""
        connection = {"jdbcUrl": as_list(url or self.url())}
        if query:
            connection["querySql"] = as_list(query)
        else:
            connection["table"] = as_list(table)
            parameter.setdefault("column", ["*"])
        return plugin(name, **{**self.login(), "connection": [connection], **parameter})

    def writer(self, table, *, url=None, name="mysqlwriter", **parameter):
        connection = {"jdbcUrl": url or self.url(), "table": as_list(table)}
        return plugin(name, **{**self.login(), "column": ["*"], "connection": [connection], **parameter})

    def close(self):
        self.connection.close()


def as_list(value):
    return [value] if isinstance(value, str) else value
