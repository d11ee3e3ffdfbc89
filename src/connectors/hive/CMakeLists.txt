find_package(re2 REQUIRED)

sluice_library(hive sluice_files re2::re2)
