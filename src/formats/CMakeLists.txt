find_package(Parquet REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)
find_package(Snappy REQUIRED)
# Its CMake package would ask for protobuf's compiler too.
find_library(ORC_LIBRARY orc REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)

sluice_library(formats sluice_convert Parquet::parquet_shared PkgConfig::isal ZLIB::ZLIB BZip2::BZip2
               Snappy::snappy PkgConfig::lz4 ${ORC_LIBRARY})
