sluice_library(postgresql sluice_sql)
