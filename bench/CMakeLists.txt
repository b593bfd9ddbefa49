add_executable(drain drain.cpp)
target_link_libraries(drain PRIVATE PkgConfig::mariadb)

add_executable(producer producer.cpp)
target_link_libraries(producer PRIVATE Kafka::client)
