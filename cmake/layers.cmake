# tailrace_layer(NAME [USES layer...] [LIBRARIES library...]) builds src/NAME as tailrace_NAME.
#
# src/ is on no include path. Each layer exports a folder holding one link to itself, so that
# `#include "feed/feed.h"` compiles only where feed is among the layers used.
function(tailrace_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
  set(exported ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${exported})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${exported}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS src/${name}/*.h)
  add_library(tailrace_${name} STATIC ${sources} ${headers})
  set_target_properties(tailrace_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(tailrace_${name} PUBLIC ${exported})
  list(TRANSFORM layer_USES PREPEND tailrace_)
  target_link_libraries(tailrace_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES})
  tailrace_share_headers(tailrace_${name} tailrace_base)
  if(TAILRACE_FUZZ)
    target_compile_options(tailrace_${name} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()
