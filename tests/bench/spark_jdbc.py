"""Spark's own JDBC source on two cores and two partitions, as a peer."""

import sys

from pyspark import SparkContext
from pyspark.sql import SparkSession

class_path, url, user, password, table, key, rows, file_type, folder = sys.argv[1:]
spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.driver.extraClassPath", class_path)
    .config("spark.ui.enabled", "false")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .getOrCreate()
)
properties = {"user": user, "password": password, "driver": "com.mysql.cj.jdbc.Driver", "fetchsize": "10000"}
orders = spark.read.jdbc(url + "&useCursorFetch=true", table, key, 1, rows, 2, properties=properties)
orders.write.mode("append").format(file_type).option("compression", "snappy").save(folder)
spark.stop()

# Waits for the JVM, so that its CPU time and memory are counted as this process's.
jvm = SparkContext._gateway.proc
jvm.stdin.close()
jvm.wait()
