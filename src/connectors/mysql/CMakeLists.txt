sluice_library(mysql sluice_sql)
