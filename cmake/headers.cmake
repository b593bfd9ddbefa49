# tailrace_share_headers(TARGET FIRST ONE_UNIT [HEADER...]): most of a build's time goes into headers.
# So the common ones are precompiled, once, by the target FIRST. And the files of a folder, or with
# ONE_UNIT of the whole target, are compiled as one, which also lets hot paths be inlined across
# them. Their private names must therefore differ.
function(tailrace_share_headers target first one_unit)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(one_unit)
      set(group all)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  if(TARGET ${first} AND NOT first STREQUAL target)
    target_precompile_headers(${target} REUSE_FROM ${first})
    return()
  endif()
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <charconv> <chrono> <condition_variable> <deque> <filesystem> <functional>
    <map> <memory> <mutex> <optional> <set> <span> <stop_token> <string> <variant> <vector>
    <fmt/core.h> ${ARGN})
endfunction()
