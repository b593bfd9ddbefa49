find_package(GTest REQUIRED)

# One program for each folder. All know every connector.
foreach(folder base login change sql feed format mysql sinks lake jobs compat)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources} main.cpp ../loopback_only.cpp)
  target_include_directories(${folder}_test PRIVATE .)
  target_link_libraries(${folder}_test PRIVATE tailrace_cli GTest::gmock)
  tailrace_share_headers(${folder}_test base_test ON <gmock/gmock.h>)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
endforeach()

target_compile_definitions(jobs_test PRIVATE JOBS_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}/jobs")
