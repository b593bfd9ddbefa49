tailrace_layer(connectors/kafka/client USES base)
target_link_libraries(tailrace_connectors_kafka_client PUBLIC PkgConfig::kafka)
tailrace_layer(connectors/kafka/sink USES connectors/kafka/client format)
