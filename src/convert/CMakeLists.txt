sluice_library(convert sluice_base)
