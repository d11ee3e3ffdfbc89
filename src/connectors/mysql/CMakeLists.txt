pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET GLOBAL libmariadb)
find_package(OpenSSL REQUIRED)
sluice_library(mysql sluice_sql PkgConfig::mariadb OpenSSL::SSL)
