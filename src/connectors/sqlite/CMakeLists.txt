pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
sluice_library(sqlite sluice_sql PkgConfig::sqlite)
