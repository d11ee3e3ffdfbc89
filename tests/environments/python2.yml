# The interpreter that DolphinScheduler starts datax.py with.
channels:
  - conda-forge
dependencies:
  - python=2.7
