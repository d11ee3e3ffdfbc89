# The MySQL server that the tests start. It stands alone because it needs an older ICU than Arrow does.
channels:
  - conda-forge
dependencies:
  - mysql-server=8.4
  - mysql-client=8.4
