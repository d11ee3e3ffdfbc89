find_package(ICU REQUIRED COMPONENTS uc)
sluice_library(job sluice_base ICU::uc)
