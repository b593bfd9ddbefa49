# The module through which the program uses Apache's libparquet. It is loaded on first use, so that
# other feeds pay nothing for it. Declared before the layer `format`, which then leaves it out.
# Debian has no libparquet, so it comes from Apache's wheel.
set(arrow ${TAILRACE_CACHE_FOLDER}/pyarrow-27.0.0)
set(TAILRACE_ARROW_LIBRARIES ${arrow}/libparquet.so.2700 ${arrow}/libarrow.so.2700)
set(TAILRACE_ARROW_NOTICES ${arrow}/LICENSE.txt ${arrow}/NOTICE.txt)
if(NOT EXISTS ${arrow})
  message(FATAL_ERROR "Apache's Parquet library is not in ${arrow}: run scripts/setup build")
endif()

file(GLOB sources CONFIGURE_DEPENDS src/format/parquet/module/*.cpp)
set_property(GLOBAL APPEND PROPERTY TAILRACE_FOLDERS format/parquet/module)
add_library(tailrace_parquet MODULE ${sources} src/base/buffer.cpp src/base/error.cpp)
set_target_properties(tailrace_parquet PROPERTIES
  UNITY_BUILD ON CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
target_include_directories(tailrace_parquet PRIVATE src)
target_include_directories(tailrace_parquet SYSTEM PRIVATE ${arrow}/include)
target_link_libraries(tailrace_parquet PRIVATE ${TAILRACE_ARROW_LIBRARIES} fmt::fmt)

set_property(SOURCE src/format/parquet/file.cpp PROPERTY COMPILE_DEFINITIONS
  INSTALLED_MODULE="../${TAILRACE_MODULE_FOLDER}/libtailrace_parquet.so"
  BUILT_MODULE="${PROJECT_BINARY_DIR}/libtailrace_parquet.so")
