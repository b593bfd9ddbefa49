cmake_minimum_required(VERSION 3.25)
project(tailrace VERSION 0.1.0 LANGUAGES CXX)

option(TAILRACE_TESTS "Build the unit tests" OFF)
option(TAILRACE_FUZZ "Build the fuzz targets (needs clang)" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/headers.cmake)
include(cmake/layers.cmake)

# Each layer sees only the headers of those it USES, and of what they use.
tailrace_layer(base LIBRARIES CURL::libcurl OpenSSL::Crypto)
target_link_libraries(tailrace_base PUBLIC Boost::json fmt::fmt Threads::Threads)
tailrace_layer(change USES base)
tailrace_layer(source USES change
  LIBRARIES PkgConfig::mariadb PkgConfig::deflate PkgConfig::zstd)
tailrace_layer(format USES change LIBRARIES dragonbox::dragonbox)
tailrace_layer(sink USES source format
  LIBRARIES OpenSSL::Crypto pugixml::pugixml ZLIB::ZLIB PkgConfig::zstd PkgConfig::kafka)
tailrace_layer(feed USES sink)
tailrace_layer(jobs USES feed LIBRARIES SQLite::SQLite3 taocpp::pegtl PkgConfig::zstd)
tailrace_layer(server USES jobs
  LIBRARIES OpenSSL::SSL PkgConfig::yaml PkgConfig::prometheus)
tailrace_embed(tailrace_server src/server/web/page web_files.inc)
tailrace_layer(migrate USES server LIBRARIES PkgConfig::kafka SQLite::SQLite3)
tailrace_layer(cli USES migrate LIBRARIES CLI11::CLI11 PkgConfig::edit)
target_compile_definitions(tailrace_cli PRIVATE TAILRACE_VERSION="${PROJECT_VERSION}")

# A folder is large enough for g++ to stop inlining in it, which the decoder and encoders need.
foreach(hot tailrace_source tailrace_format)
  target_compile_options(${hot} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=150>)
endforeach()

add_executable(tailrace src/main.cpp)
target_link_libraries(tailrace PRIVATE tailrace_cli)
include(packaging/install.cmake)
include(packaging/debian/package.cmake)

add_subdirectory(bench)

if(TAILRACE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(TAILRACE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
