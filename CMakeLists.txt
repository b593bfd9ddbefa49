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
tailrace_layer(base ONE_UNIT
  LIBRARIES CURL::libcurl OpenSSL::Crypto ZLIB::ZLIB PkgConfig::deflate PkgConfig::zstd)
target_link_libraries(tailrace_base PUBLIC Boost::json fmt::fmt Threads::Threads)
tailrace_layer(login USES base LIBRARIES pugixml::pugixml PkgConfig::yaml)
tailrace_layer(change ONE_UNIT USES base)
tailrace_layer(sql USES change LIBRARIES taocpp::pegtl)
tailrace_layer(feed ONE_UNIT USES sql)
include(cmake/parquet.cmake)
tailrace_layer(format USES feed LIBRARIES dragonbox::dragonbox)

file(GLOB connectors CONFIGURE_DEPENDS src/connectors/*/layers.cmake)
foreach(connector IN LISTS connectors)
  include(${connector})
endforeach()
get_property(connectors GLOBAL PROPERTY TAILRACE_CONNECTORS)

include(src/lake/layers.cmake)
tailrace_layer(compat/maxscale USES feed)
tailrace_layer(jobs USES format LIBRARIES SQLite::SQLite3 PkgConfig::zstd)
tailrace_layer(server USES jobs compat/maxscale
  LIBRARIES OpenSSL::SSL PkgConfig::yaml PkgConfig::prometheus)
tailrace_embed(tailrace_server src/server/web/page web_files.inc)
tailrace_layer(copy USES server lake connectors/mysql/source connectors/mysql/sink)
tailrace_layer(compat/connect USES connectors/kafka/client)
tailrace_layer(compat/adopt USES compat/connect format connectors/mysql/client)
tailrace_layer(compat/mirror USES compat/connect format LIBRARIES SQLite::SQLite3)
tailrace_layer(cli/registry USES format lake compat/maxscale ${connectors})
tailrace_layer(cli USES cli/registry copy compat/adopt compat/mirror
  LIBRARIES CLI11::CLI11 PkgConfig::edit)
target_compile_definitions(tailrace_cli PRIVATE TAILRACE_VERSION="${PROJECT_VERSION}")

# A folder is large enough for g++ to stop inlining in it, which the decoder and encoders need.
foreach(hot tailrace_connectors_mysql_binlog tailrace_format)
  target_compile_options(${hot} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=150>)
endforeach()

add_executable(tailrace src/main.cpp)
target_link_libraries(tailrace PRIVATE tailrace_cli)
add_dependencies(tailrace_cli tailrace_parquet)
include(packaging/install.cmake)
include(packaging/debian/package.cmake)

# The end-to-end tests hold their output against the servers' catalogs and results.
add_executable(definitions EXCLUDE_FROM_ALL tests/e2e/schemas/definitions.cpp)
target_link_libraries(definitions PRIVATE tailrace_connectors_mysql_source)
add_executable(expressions EXCLUDE_FROM_ALL tests/e2e/queries/expressions.cpp)
target_link_libraries(expressions PRIVATE tailrace_connectors_mysql_source tailrace_format)
# They hold this one's against AWS's own libraries.
add_executable(logins EXCLUDE_FROM_ALL tests/e2e/logins/logins.cpp)
target_link_libraries(logins PRIVATE tailrace_login)

add_subdirectory(bench)

if(TAILRACE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(TAILRACE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
