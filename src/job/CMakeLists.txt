find_package(ICU REQUIRED COMPONENTS uc)
find_package(OpenSSL REQUIRED)
sluice_library(job sluice_base ICU::uc OpenSSL::Crypto)
