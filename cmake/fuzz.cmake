# tailrace_guide_fuzzing(TARGET) lets libFuzzer see which of TARGET's branches an input takes.
# Comparisons are not traced: most are UBSan's, and they cost more than the code that they check.
function(tailrace_guide_fuzzing target)
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp
    -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/cmake/fuzz_ignored.txt)
endfunction()

# The layers in which fuzz targets spend their time. Only they are optimised, since that doubles
# the time to compile.
set(TAILRACE_FUZZED_LAYERS base change sql feed format connectors/mysql/ddl connectors/mysql/binlog)

# Sets the variable FIRST to the layer whose precompiled headers TARGET can use: the first one that
# is optimised alike.
function(tailrace_fuzz_layer target folder first)
  tailrace_guide_fuzzing(${target})
  if(folder IN_LIST TAILRACE_FUZZED_LAYERS)
    target_compile_options(${target} PRIVATE -O1)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY TAILRACE_UNOPTIMISED ${target})
  get_property(unoptimised GLOBAL PROPERTY TAILRACE_UNOPTIMISED)
  list(GET unoptimised 0 ${first})
  return(PROPAGATE ${first})
endfunction()
