sluice_library(sql sluice_contract)
