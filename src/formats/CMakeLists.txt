find_package(Parquet REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)
find_package(Snappy REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

sluice_library(formats sluice_convert Parquet::parquet_shared PkgConfig::isal ZLIB::ZLIB BZip2::BZip2
               Snappy::snappy)
