"""Spark, as an independent reader of the files that Sluice writes."""

import os
import sys
from datetime import datetime

from pyspark.sql import SparkSession
from pyspark.sql.types import TimestampType

from support.paths import TOOLS

# DataX's default zone, and so that of a job that names none.
ZONE = "GMT+08:00"


class Spark:
    def __init__(self, folder):
        os.environ["JAVA_HOME"] = str(TOOLS / "test" / "lib" / "jvm")
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable
        java_options = (
            f"-Duser.timezone={ZONE} -Djava.io.tmpdir={folder} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        )
        settings = {
            "spark.master": "local[1]",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": "1g",
            "spark.driver.extraJavaOptions": java_options,
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.session.timeZone": ZONE,
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
        }
        self.session = SparkSession.builder.config(map=settings).getOrCreate()
        self.session.sparkContext.setLogLevel("ERROR")

    def load(self, file_type, location):
        """The DataFrame of a file or directory, given by a local path or a URL."""
        return self.session.read.format(file_type).load(str(location))

    def rows(self, file_type, location, where=None):
        """Tuples. A timestamp is the wall-clock time that Spark shows, whatever this host's zone."""
        frame = self.load(file_type, location)
        if where:
            frame = frame.where(where)
        times = [field.name for field in frame.schema if isinstance(field.dataType, TimestampType)]
        frame = frame.withColumns({name: frame[name].cast("string") for name in times})
        return [
            tuple(
                datetime.fromisoformat(value) if value and name in times else value
                for name, value in zip(frame.columns, row, strict=True)
            )
            for row in frame.collect()
        ]

    def stop(self):
        gateway = self.session.sparkContext._gateway
        self.session.stop()
        gateway.shutdown()
        gateway.proc.stdin.close()  # Its signal to exit.
        gateway.proc.wait(60)
