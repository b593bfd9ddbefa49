include(${CMAKE_CURRENT_LIST_DIR}/fuzz.cmake)

# tailrace_layer(FOLDER [ONE_UNIT] [USES folder...] [LIBRARIES library...]) builds src/FOLDER as a
# target that has the folder's name, with `tailrace_` before it and `_` for each slash. It leaves
# out the folders of layers that are declared before it.
#
# src/ is on no include path. Each layer exports a folder that holds one link to itself, so that
# `#include "feed/feed.h"` compiles only where feed is among the layers used, or those that they
# use. A connector may use no other connector, which configuring checks.
function(tailrace_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "ONE_UNIT" "" "USES;LIBRARIES")
  string(REPLACE / _ target tailrace_${folder})
  string(REGEX MATCH "^connectors/[^/]+" connector ${folder})
  foreach(used IN LISTS layer_USES)
    if(connector AND NOT used MATCHES "^(base|login|change|sql|feed|format|${connector}/.*)$")
      message(FATAL_ERROR "${folder} uses ${used}; a connector may use only base, login, change, "
        "sql, feed, format and its own parts")
    endif()
  endforeach()

  set(source ${PROJECT_SOURCE_DIR}/src/${folder})
  set(exported ${PROJECT_BINARY_DIR}/include/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${exported}/${parent})
  file(CREATE_LINK ${source} ${exported}/${folder} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source}/*.cpp ${source}/*.h)
  get_property(earlier GLOBAL PROPERTY TAILRACE_FOLDERS)
  foreach(other IN LISTS earlier)
    list(FILTER sources EXCLUDE REGEX "/src/${other}/")
  endforeach()
  set_property(GLOBAL APPEND PROPERTY TAILRACE_FOLDERS ${folder})

  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${exported})
  list(TRANSFORM layer_USES REPLACE / _)
  list(TRANSFORM layer_USES PREPEND tailrace_)
  target_link_libraries(${target} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES})
  set(header_owner tailrace_base)
  if(TAILRACE_FUZZ)
    tailrace_fuzz_layer(${target} ${folder} header_owner)
  endif()
  tailrace_share_headers(${target} ${header_owner} ${layer_ONE_UNIT})
  if(connector)
    set_property(GLOBAL APPEND PROPERTY TAILRACE_CONNECTORS ${folder})
  endif()
endfunction()
