find_package(re2 REQUIRED)

sluice_library(files sluice_contract sluice_formats sluice_storage re2::re2)
