"""A SQLite file, with the helpers of a MySQL test database."""

import sqlite3

from servers import mysql


class Database(mysql.Database):
    def __init__(self, file):
        self.file = file
        self.connection = self.connect()
        self.execute("PRAGMA synchronous = OFF")

    def connect(self):
        return sqlite3.connect(self.file, isolation_level=None, timeout=30)

    def url(self):
        return f"jdbc:sqlite:{self.file}"

    def execute(self, *statements):
        for statement in statements:
            self.connection.execute(statement)

    def rows(self, query, arguments=()):
        return self.connection.execute(query, arguments).fetchall()

    def insert(self, table, rows):
        self.execute("BEGIN")
        self.connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        self.execute("COMMIT")

    def login(self):
        return {}

    def reader(self, table=None, *, name="rdbmsreader", **parameter):
        return super().reader(table, name=name, **parameter)

    def writer(self, table, *, name="rdbmswriter", **parameter):
        return super().writer(table, name=name, **parameter)
