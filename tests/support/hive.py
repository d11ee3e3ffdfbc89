"""Hive tables for tests, made and inspected with Hive's own Thrift client, which runs in Spark's JVM."""

import itertools
import json
import os
from pathlib import Path

from pyspark.sql import SparkSession

from support.jobs import plugin

IO = "org.apache.hadoop.hive.ql.io"
TEXT = ("org.apache.hadoop.mapred.TextInputFormat", f"{IO}.HiveIgnoreKeyTextOutputFormat")
FORMATS = {
    "text": ("org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", *TEXT),
    "regex": ("org.apache.hadoop.hive.serde2.RegexSerDe", *TEXT),
    "orc": (f"{IO}.orc.OrcSerde", f"{IO}.orc.OrcInputFormat", f"{IO}.orc.OrcOutputFormat"),
    "parquet": (
        f"{IO}.parquet.serde.ParquetHiveSerDe",
        f"{IO}.parquet.MapredParquetInputFormat",
        f"{IO}.parquet.MapredParquetOutputFormat",
    ),
}


class Hive:
    def __init__(self, metastore, spark):
        self.metastore = metastore
        self.spark = spark
        self.numbers = itertools.count(1)
        apache = spark.session._jvm.org.apache
        self.api = apache.hadoop.hive.metastore.api
        self.serializer = apache.thrift.TSerializer(apache.thrift.protocol.TSimpleJSONProtocol.Factory())
        socket = apache.thrift.transport.TSocket("127.0.0.1", metastore.port)
        socket.open()
        self.client = self.api.ThriftHiveMetastore.Client(apache.thrift.protocol.TBinaryProtocol(socket))
        self.session = self.driver = self.state = None
        self.settings = {
            "hive.metastore.uris": metastore.uri,
            "hive.exec.scratchdir": str(metastore.folder / "scratch"),
            "hive.exec.dynamic.partition.mode": "nonstrict",
        }

    def plain(self, thrift_object):
        return json.loads(self.serializer.toString(thrift_object, "UTF-8"))

    def fields(self, columns):
        return [self.api.FieldSchema(name, type, "") for name, type in columns.items()]

    def descriptor(self, columns, stored_as, location, serde):
        library, reads, writes = FORMATS[stored_as]
        info = self.api.SerDeInfo(None, library, {"serialization.format": "1", **(serde or {})})
        fields = self.fields(columns)
        return self.api.StorageDescriptor(fields, location, reads, writes, False, -1, info, [], [], {})

    def create(
        self, columns, keys=None, stored_as="text", *, serde=None, properties=None, root=None, edit=None
    ):
        """`root` is the URL of a folder for the table's own, and `edit` changes the Thrift object."""
        name = f"t{next(self.numbers)}"
        location = f"{root or f'file:{self.metastore.folder}/warehouse'}/{name}"
        descriptor = self.descriptor(columns, stored_as, location, serde)
        properties = {"EXTERNAL": "TRUE", **(properties or {})}
        keys = self.fields(keys or {})
        table = self.api.Table(
            name, "default", "tests", 0, 0, 0, descriptor, keys, properties, None, None, "EXTERNAL_TABLE"
        )
        if edit:
            edit(table)
        self.client.create_table(table)
        return Table(self, name, columns, location)

    def sql(self, query):
        """Spark's answer, with this metastore as its catalog."""
        if not self.session:
            context = self.spark.session.sparkContext
            shared = context._jsc.sc().conf()
            # A session takes its kind of catalog from the context, once.
            shared.set("spark.sql.catalogImplementation", "hive")
            self.session = SparkSession(context, context._jvm.SparkSession(context._jsc.sc(), self.settings))
            self.session.sql("SHOW DATABASES").collect()
            shared.remove("spark.sql.catalogImplementation")
        return [tuple(row) for row in self.session.sql(query).collect()]

    def hive_sql(self, query):
        """The fields that Hive's own query driver and readers give, as it prints them."""
        jvm = self.spark.session._jvm
        hive = jvm.org.apache.hadoop.hive
        if not self.driver:
            conf = hive.conf.HiveConf()
            for key, value in {**self.settings, "hive.cbo.enable": "false"}.items():
                conf.set(key, value)
            self.state = hive.ql.session.SessionState.start(conf)
            self.driver = hive.ql.Driver(conf)
        hive.ql.session.SessionState.setCurrentSessionState(self.state)
        answer = self.driver.run(query)
        assert answer.getResponseCode() == 0, answer.toString()
        lines = jvm.java.util.ArrayList()
        self.driver.setMaxRows(10_000)
        self.driver.getResults(lines)
        return [tuple(line.split("\t")) for line in lines]


def local_path(url):
    return Path(os.path.normpath("/" + url.removeprefix("file:").lstrip("/")))


class Table:
    def __init__(self, hive, name, columns=None, location=""):
        self.hive = hive
        self.client = hive.client
        self.name = name
        self.columns = columns
        self.folder = local_path(location)

    def writer(self, mode="append", **parameter):
        defaults = {"metastoreUris": self.hive.metastore.uri, "table": self.name, "writeMode": mode}
        return plugin("hivewriter", **{**defaults, **parameter})

    def reader(self, **parameter):
        return plugin("hivereader", metastoreUris=self.hive.metastore.uri, table=self.name, **parameter)

    def thrift(self, partition=""):
        if partition:
            return self.client.get_partition_by_name("default", self.name, partition)
        return self.client.get_table_req(self.hive.api.GetTableRequest("default", self.name)).getTable()

    def describe(self, partition=""):
        return self.hive.plain(self.thrift(partition))

    def partitions(self):
        return sorted(self.client.get_partition_names("default", self.name, -1))

    def add_partition(self, values, location, stored_as="text", columns=None, serde=None):
        descriptor = self.hive.descriptor(columns or self.columns, stored_as, f"file:{location}", serde)
        self.client.add_partition(self.hive.api.Partition(values, "default", self.name, 0, 0, descriptor, {}))

    def column_statistics(self, partition=""):
        api, names = self.hive.api, list(self.columns)
        if partition:
            request = api.PartitionsStatsRequest("default", self.name, names, [partition])
            found = self.client.get_partitions_statistics_req(request).getPartStats().get(partition) or []
        else:
            request = api.TableStatsRequest("default", self.name, names)
            found = self.client.get_table_statistics_req(request).getTableStats()
        return {column.getColName(): column.getStatsData() for column in found}

    def files(self, partition=""):
        """Those that Hive would read, by the metastore's word."""
        folder = local_path(self.thrift(partition).getSd().getLocation())
        return sorted(file for file in folder.iterdir() if file.name[0] not in "._")

    def lines(self):
        """The lines of a text table, by partition."""
        return {
            name: sorted(
                line for file in self.files(name) for line in file.read_bytes().decode().split("\n")[:-1]
            )
            for name in (self.partitions() if self.thrift().getPartitionKeysSize() else [""])
        }

    def leftovers(self):
        return list(self.folder.rglob(".sluice-*"))
