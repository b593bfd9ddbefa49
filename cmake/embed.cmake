# tailrace_embed(TARGET FOLDER HEADER) lets TARGET include HEADER, which lists the text files of
# FOLDER as `{"name", "content"},`. It is written when configuring, so that linters find it too.
function(tailrace_embed target folder header)
  file(GLOB paths CONFIGURE_DEPENDS ${folder}/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(entries "")
  foreach(path IN LISTS paths)
    cmake_path(GET path FILENAME name)
    file(READ ${path} content)
    string(APPEND entries "{\"${name}\", R\"embedded(${content})embedded\"},\n")
  endforeach()
  # This leaves an unchanged header alone, so that nothing is compiled again.
  file(CONFIGURE OUTPUT embedded/${header} CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
