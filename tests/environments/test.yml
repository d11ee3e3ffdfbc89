# The test runner, the Python linters, PostgreSQL, and the independent readers of Sluice's files.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytest=8
  - ruff
  - mypy
  - pymysql
  - cryptography
  - postgresql=18
  - psycopg
  - pyspark=3.5
  - pyarrow
  - python-duckdb=1.5
  - openjdk=17
  - maven=3.9
