# `cpack -G DEB`, in the build folder.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tailrace maintainers" CACHE STRING "The package's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "changefeeds for MySQL and MariaDB")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Streams row changes to files, S3, Kafka, webhooks, HTTP clients or another
server, and moves live tables between servers.")
set(CPACK_STRIP_FILES ON)

# With DESTDIR, install scripts see the prefix that the files will have.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# systemd provides the second, and a container should not need all of it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "ca-certificates, init-system-helpers, systemd-standalone-sysusers | systemd-sysusers")
foreach(script postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/${script})
endforeach()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
