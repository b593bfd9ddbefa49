# What `cmake --install` copies, and so what the package holds.
include(GNUInstallDirs)

install(TARGETS tailrace)
install(TARGETS tailrace_parquet DESTINATION ${TAILRACE_MODULE_FOLDER})
install(FILES ${TAILRACE_ARROW_LIBRARIES} DESTINATION ${TAILRACE_MODULE_FOLDER})
install(FILES ${TAILRACE_ARROW_NOTICES} DESTINATION ${CMAKE_INSTALL_DOCDIR}/apache-arrow)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES packaging/systemd/tailrace.env DESTINATION ${CMAKE_INSTALL_DATADIR}/tailrace)
install(FILES packaging/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME tailrace.conf)

install(CODE "
  set(program [[$<TARGET_FILE:tailrace>]])
  set(scratch [[${PROJECT_BINARY_DIR}/generated]])
  set(bin [[${CMAKE_INSTALL_BINDIR}]])
  set(data [[${CMAKE_INSTALL_DATADIR}]])
  set(man [[${CMAKE_INSTALL_MANDIR}]])")
install(SCRIPT packaging/install_generated.cmake)
