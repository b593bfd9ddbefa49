# librdkafka, from Confluent's wheel. Debian 12's 2.0.2 sends its SCRAM nonce twice, which Kafka 4
# refuses, and cannot log in again on an open connection. Debian's header still serves, as the
# library only ever adds to its interface.
set(wheel ${TAILRACE_CACHE_FOLDER}/confluent-kafka-2.16.2)
file(GLOB TAILRACE_KAFKA_LIBRARY ${wheel}/librdkafka-*.so.1)
if(NOT TAILRACE_KAFKA_LIBRARY)
  message(FATAL_ERROR "Confluent's Kafka library is not in ${wheel}: run scripts/setup build")
endif()
set(TAILRACE_KAFKA_NOTICES ${wheel}/LICENSE)

find_path(kafka_headers librdkafka/rdkafka.h REQUIRED)
add_library(Kafka::client SHARED IMPORTED)
set_target_properties(Kafka::client PROPERTIES
  IMPORTED_LOCATION ${TAILRACE_KAFKA_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${kafka_headers})
