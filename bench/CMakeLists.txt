add_executable(drain drain.cpp)
target_link_libraries(drain PRIVATE PkgConfig::mariadb)
