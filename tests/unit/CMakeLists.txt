find_package(GTest REQUIRED)

# One program per folder, named after the layer that it tests.
foreach(layer base change source format sink feed jobs migrate)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_test ${sources})
    target_include_directories(${layer}_test PRIVATE .)
    target_link_libraries(${layer}_test PRIVATE tailrace_${layer} GTest::gmock_main)
    tailrace_share_headers(${layer}_test base_test <gmock/gmock.h>)
    add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  endif()
endforeach()

target_compile_definitions(jobs_test PRIVATE JOBS_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}/jobs")
