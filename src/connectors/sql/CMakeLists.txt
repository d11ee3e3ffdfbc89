find_package(re2 REQUIRED)
sluice_library(sql sluice_contract re2::re2)
