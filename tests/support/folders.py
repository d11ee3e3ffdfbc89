"""An empty folder on the local disk or on HDFS, behind one interface. Names are relative to it."""

import os
import shutil
import uuid

import pyarrow.orc
import pyarrow.parquet

from support.jobs import job, plugin


class Folder:
    def writer(self, path="t", **parameter):
        """hdfswriter, by default for lines of one number."""
        defaults = {
            "defaultFS": self.file_system,
            "path": f"{self.root}/{path}",
            "fileName": "orders",
            "fileType": "text",
            "writeMode": "append",
            "fieldDelimiter": ",",
            "column": [{"name": "id", "type": "bigint"}],
        }
        given = {key: value for key, value in {**defaults, **parameter}.items() if value is not None}
        return plugin("hdfswriter", **given)

    def tree(self, path="", *, hidden=True):
        """Each file's bytes, and None for each directory, by name."""
        found = {}
        for name, is_directory in self.entries(path).items():
            if not hidden and name[0] in "._":
                continue
            full = f"{path}/{name}".lstrip("/")
            found[full] = None if is_directory else self.read(full)
            if is_directory:
                found.update(self.tree(full, hidden=hidden))
        return found

    def contents(self, path="t"):
        """The files that Hive would read."""
        return [data for data in self.tree(path, hidden=False).values() if data is not None]

    def lines(self, path="t"):
        return sorted(line for data in self.contents(path) for line in data.decode().splitlines())

    def staging(self, path="t"):
        return [f"{path}/{name}" for name in self.entries(path) if name.startswith(".sluice-")]


class LocalFolder(Folder):
    file_system = "file:///"

    def __init__(self, root):
        self.root = root
        root.mkdir()

    def entries(self, path):
        return {child.name: child.is_dir() for child in (self.root / path).iterdir()}

    def read(self, name):
        return (self.root / name).read_bytes()

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content)

    def rename(self, name, new_name):
        (self.root / name).rename(self.root / new_name)

    def remove(self, name):
        path = self.root / name
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    def set_time(self, name, seconds):
        os.utime(self.root / name, (seconds, seconds))


class HdfsFolder(Folder):
    def __init__(self, server):
        self.server = server
        self.root = f"/{uuid.uuid4().hex}"
        self.versions = {}
        self.cache = {}
        server.request("PUT", self.root, "MKDIRS")

    @property
    def file_system(self):
        return self.server.url

    def entries(self, path):
        statuses = self.server.list(f"{self.root}/{path}")
        for name, status in statuses.items():
            self.versions[f"{path}/{name}".lstrip("/")] = status["fileId"], status["length"]
        return {name: status["type"] == "DIRECTORY" for name, status in statuses.items()}

    def read(self, name):
        """WebHDFS is slow, so a file that has just been listed is read again only if it has changed."""
        version = self.versions.pop(name, None)
        if version is None or version not in self.cache:
            self.cache[version] = self.server.read(f"{self.root}/{name}")
        return self.cache[version]

    def write(self, name, content):
        self.server.write(f"{self.root}/{name}", content)

    def rename(self, name, new_name):
        self.server.request("PUT", f"{self.root}/{name}", "RENAME", destination=f"{self.root}/{new_name}")

    def remove(self, name):
        self.server.request("DELETE", f"{self.root}/{name}", "DELETE", recursive="true")

    def set_time(self, name, seconds):
        self.server.request("PUT", f"{self.root}/{name}", "SETTIMES", modificationtime=int(seconds * 1000))


def decode(data, file_type):
    """The rows of an ORC or Parquet file with the columns of the conformance suite."""
    read = pyarrow.orc.read_table if file_type == "orc" else pyarrow.parquet.read_table
    table = read(pyarrow.BufferReader(data))
    moment = table.schema.get_field_index("moment")
    table = table.set_column(moment, "moment", table["moment"].cast(pyarrow.timestamp("us")))
    return [tuple(row.values()) for row in table.to_pylist()]


def copies(value, writer, *, files=2, rows=3, **setting):
    """A job that writes `files` files of `rows` lines, each holding `value`, and retries without a pause."""
    reader = plugin("streamreader", sliceRecordCount=rows, column=[{"type": "long", "value": value}])
    core = {"container": {"task": {"failOver": {"retryIntervalInMsec": 1}}}}
    return {**job(reader, writer, channel=files, **setting), "core": core}
