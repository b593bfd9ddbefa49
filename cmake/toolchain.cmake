set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initialisers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports overlapping copies inside std::string's operator+ that cannot happen.
  add_compile_options(-Wno-restrict)
  # It takes each file of a folder for a header, whose classes may not hold private types.
  add_compile_options(-Wno-subobject-linkage)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # Skylake and its successors run a loop slowly if a jump in it crosses such a boundary.
    add_compile_options(-Wa,-mbranches-within-32B-boundaries)
  endif()
else()
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")  # A cached header may be older.
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")

find_program(CCACHE ccache)
if(CCACHE)
  # Without these, ccache passes on whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
