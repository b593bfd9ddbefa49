# Runs while installing: only then is the prefix final, and the program there to describe itself.
# install.cmake sets `program`, `scratch`, and the folders `bin`, `data` and `man`.
foreach(folder bin data man)
  cmake_path(ABSOLUTE_PATH ${folder} BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
endforeach()
string(RANDOM suffix)
string(APPEND scratch -${suffix})
file(MAKE_DIRECTORY "${scratch}")

# install_generated(WHAT FOLDER NAME [COMMAND filter...])
macro(install_generated what folder name)
  execute_process(COMMAND "${program}" generate ${what} ${ARGN}
    OUTPUT_FILE "${scratch}/${name}" COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL "${scratch}/${name}" DESTINATION "${folder}")
endmacro()

set(zsh_folder site-functions)
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
  set(zsh_folder vendor-completions)
endif()
install_generated(man "${man}/man1" tailrace.1.gz COMMAND gzip -9n)
install_generated(bash "${data}/bash-completion/completions" tailrace)
install_generated(zsh "${data}/zsh/${zsh_folder}" _tailrace)
install_generated(fish "${data}/fish/vendor_completions.d" tailrace.fish)

configure_file("${CMAKE_CURRENT_LIST_DIR}/systemd/tailrace.service.in"
  "${scratch}/tailrace.service" @ONLY)
file(INSTALL "${scratch}/tailrace.service" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/systemd/system")
file(REMOVE_RECURSE "${scratch}")
