sluice_library(storage sluice_base)
