<?xml version="1.0" encoding="UTF-8"?>
<!-- Read by the test cluster and by Hadoop's shell. -->
<configuration>
  <property><name>dfs.replication</name><value>1</value></property>
</configuration>
