# What `cmake --install` copies, and so what the package holds.
include(GNUInstallDirs)

set_target_properties(tailrace PROPERTIES INSTALL_RPATH $ORIGIN/../${TAILRACE_MODULE_FOLDER})
install(TARGETS tailrace)
install(TARGETS tailrace_parquet DESTINATION ${TAILRACE_MODULE_FOLDER})
install(FILES ${TAILRACE_ARROW_LIBRARIES} ${TAILRACE_KAFKA_LIBRARY}
  DESTINATION ${TAILRACE_MODULE_FOLDER})
install(FILES ${TAILRACE_ARROW_NOTICES} DESTINATION ${CMAKE_INSTALL_DOCDIR}/apache-arrow)
install(FILES ${TAILRACE_KAFKA_NOTICES} DESTINATION ${CMAKE_INSTALL_DOCDIR}/librdkafka)
# The wheel's notice leaves out some of what its library holds, such as curl, zstd and cJSON.
foreach(package libcurl4-openssl-dev libzstd-dev librdkafka-dev)
  install(FILES /usr/share/doc/${package}/copyright
    DESTINATION ${CMAKE_INSTALL_DOCDIR}/librdkafka RENAME ${package}.copyright OPTIONAL)
endforeach()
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
