add_library(fuzz_main OBJECT main.cpp)
target_link_libraries(fuzz_main PUBLIC tailrace_cli PkgConfig::deflate)

# These are linked first, so that their copy of an inline function is the one kept.
list(TRANSFORM TAILRACE_FUZZED_LAYERS REPLACE / _ OUTPUT_VARIABLE optimised)
list(TRANSFORM optimised PREPEND tailrace_)

file(GLOB targets CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  tailrace_guide_fuzzing(${name})
  target_compile_options(${name} PRIVATE -O1)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name} PRIVATE ${optimised} fuzz_main)
endforeach()
