pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
sluice_library(postgresql sluice_sql PkgConfig::libpq)
