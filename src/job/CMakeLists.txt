sluice_library(job sluice_base)
