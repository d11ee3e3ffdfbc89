"""Empty folders on FTP, SFTP and S3 servers. See folders.py."""

import uuid

from support.folders import Folder, LocalFolder
from support.jobs import plugin


def with_defaults(name, defaults, parameter):
    """A value of None takes a key out."""
    return plugin(
        name, **{key: value for key, value in {**defaults, **parameter}.items() if value is not None}
    )


class FtpFolder(LocalFolder):
    """The tests see it on the local disk, and Sluice through the server."""

    def __init__(self, server, **login):
        super().__init__(server.root / uuid.uuid4().hex)
        self.server = server
        self.login = {**server.login, **login}
        self.path = server.path_of(self.root)

    def reader(self, *paths, **parameter):
        defaults = {**self.login, "path": [f"{self.path}/{path}" for path in paths], "column": ["*"]}
        return with_defaults("ftpreader", defaults, parameter)

    def writer(self, path="t", **parameter):
        defaults = {**self.login, "path": f"{self.path}/{path}", "fileName": "orders", "writeMode": "append"}
        return with_defaults("ftpwriter", defaults, parameter)


class S3Folder(Folder):
    def __init__(self, server):
        self.server = server
        self.root = uuid.uuid4().hex

    def reader(self, *paths, **parameter):
        defaults = {**self.server.login, "object": [f"{self.root}/{path}" for path in paths], "column": ["*"]}
        return with_defaults("ossreader", defaults, parameter)

    def writer(self, path="t", **parameter):
        defaults = {**self.server.login, "object": f"{self.root}/{path}/orders", "writeMode": "append"}
        return with_defaults("osswriter", defaults, parameter)

    def entries(self, path):
        prefix = f"{self.root}/{path}".rstrip("/") + "/"
        names = [key.removeprefix(prefix).partition("/") for key in self.server.keys(prefix)]
        return {name: bool(slash) for name, slash, _ in names}

    def read(self, name):
        return self.server.request("GET", f"{self.root}/{name}")

    def write(self, name, content):
        self.server.request("PUT", f"{self.root}/{name}", content)

    def staging(self, path="t"):
        return super().staging(path) + self.server.unfinished_uploads(f"{self.root}/{path}/")
