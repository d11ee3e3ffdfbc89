"""Input files from Hadoop's, Hive's and Spark's own writers, in the JVM of the `spark` fixture."""

import contextlib

from support.spark import ZONE

HIVE = "org.apache.hadoop.hive"
HIVE_FORMATS = {
    "orc": ("ql.io.orc.OrcOutputFormat", "ql.io.orc.OrcSerde"),
    "parquet": ("ql.io.parquet.MapredParquetOutputFormat", "ql.io.parquet.serde.ParquetHiveSerDe"),
    "rc": ("ql.io.RCFileOutputFormat", "serde2.columnar.ColumnarSerDe"),
    "binary-rc": ("ql.io.RCFileOutputFormat", "serde2.columnar.LazyBinaryColumnarSerDe"),
    "seq": ("ql.io.HiveSequenceFileOutputFormat", "serde2.lazy.LazySimpleSerDe"),
    "text": ("ql.io.HiveIgnoreKeyTextOutputFormat", "serde2.lazy.LazySimpleSerDe"),
}
# By the reader's `compress`. Hadoop's own lzo and zstd need native libraries.
CODECS = {
    "deflate": "org.apache.hadoop.io.compress.DefaultCodec",
    "gzip": "org.apache.hadoop.io.compress.GzipCodec",
    "bzip2": "org.apache.hadoop.io.compress.BZip2Codec",
    "hadoop-snappy": "org.apache.hadoop.io.compress.SnappyCodec",
    "hadoop-lz4": "org.apache.hadoop.io.compress.Lz4Codec",
    "lzo": "io.airlift.compress.lzo.LzopCodec",
    "lzo_deflate": "io.airlift.compress.lzo.LzoCodec",
    "zstd": "io.airlift.compress.zstd.ZstdCodec",
}


class JavaWriters:
    def __init__(self, spark):
        self.session = spark.session
        self.jvm = spark.session._jvm

    def new(self, name, *arguments):
        return getattr(self.jvm, name)(*arguments)

    def spark(self, path, file_type, query, settings=None, **options):
        """One file with the rows of `query`. `settings` are the session's while it is written."""
        folder = path.with_name(f".{path.name}.spark")
        for key, value in (settings or {}).items():
            self.session.conf.set(key, value)
        try:
            self.session.sql(query).coalesce(1).write.format(file_type).options(**options).save(str(folder))
        finally:
            for key in settings or {}:
                self.session.conf.unset(key)
        (file,) = folder.glob("part-*")
        file.rename(path)
        for leftover in folder.iterdir():
            leftover.unlink()
        folder.rmdir()
        return path

    def hive(self, path, file_type, columns, lines, codec=None, **settings):
        """One file from Hive 2.3. `columns` maps names to types; `lines` have commas as delimiters."""
        conf = self.new("org.apache.hadoop.mapred.JobConf", False)
        conf.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem")
        conf.set("fs.file.impl.disable.cache", "true")
        conf.set("mapreduce.output.fileoutputformat.compress.codec", CODECS[codec or "deflate"])
        for key, value in settings.items():
            conf.set(key, str(value))
        table = self.new("java.util.Properties")
        table.put("columns", ",".join(columns))
        table.put("columns.types", ":".join(columns.values()))
        table.put("serialization.format", ",")

        output_format, serde, parser = (
            self.new(f"{HIVE}.{name}") for name in (*HIVE_FORMATS[file_type], HIVE_FORMATS["text"][1])
        )
        serde.initialize(conf, table)
        parser.initialize(conf, table)
        inspector = parser.getObjectInspector()
        path.parent.mkdir(parents=True, exist_ok=True)
        target = self.new("org.apache.hadoop.fs.Path", path.as_uri())
        no_progress = self.jvm.org.apache.hadoop.mapred.Reporter.NULL
        writer = output_format.getHiveRecordWriter(
            conf, target, serde.getSerializedClass(), codec is not None, table, no_progress
        )
        text = self.jvm.org.apache.hadoop.io.Text
        for line in lines:
            writer.write(serde.serialize(parser.deserialize(text(line)), inspector))
        writer.close(False)
        return path

    @contextlib.contextmanager
    def in_zone(self, name):
        """As if the cluster ran there."""
        zones = self.jvm.java.util.TimeZone
        try:
            zones.setDefault(zones.getTimeZone(name))
            self.session.conf.set("spark.sql.session.timeZone", name)
            yield
        finally:
            zones.setDefault(zones.getTimeZone(ZONE))
            self.session.conf.set("spark.sql.session.timeZone", ZONE)
