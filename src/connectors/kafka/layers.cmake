tailrace_layer(connectors/kafka/client USES login LIBRARIES OpenSSL::Crypto)
target_link_libraries(tailrace_connectors_kafka_client PUBLIC Kafka::client)
tailrace_layer(connectors/kafka/sink USES connectors/kafka/client format
  LIBRARIES ZLIB::ZLIB PkgConfig::lz4 PkgConfig::snappy PkgConfig::zstd)
