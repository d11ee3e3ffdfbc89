sluice_library(sqlite sluice_sql)
