# cmake -S . -B build -DCMAKE_PREFIX_PATH="ROCKSDB_PREFIX;SEGFILTER_PREFIX" && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(segfilter_rocksdb_example CXX)

find_package(RocksDB REQUIRED CONFIG)
if(NOT RocksDB_VERSION MATCHES "^11\\.8\\.")
  message(FATAL_ERROR "segfilter supports RocksDB 11.8 only, and ${RocksDB_DIR} has ${RocksDB_VERSION}")
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(segfilter REQUIRED IMPORTED_TARGET segfilter)
if(NOT "-DSEGFILTER_ROCKSDB" IN_LIST segfilter_CFLAGS)
  message(FATAL_ERROR "this segfilter has no RocksDB policy: install it with ROCKSDB=PREFIX")
endif()

add_executable(policy policy.cc)
target_compile_features(policy PRIVATE cxx_std_20)
target_link_libraries(policy PRIVATE PkgConfig::segfilter RocksDB::rocksdb-shared)
# A RocksDB from conda-forge needs the C++ library beside it, which may be newer than the compiler's own.
target_link_directories(policy PRIVATE $<TARGET_FILE_DIR:RocksDB::rocksdb-shared>)
