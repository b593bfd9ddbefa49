tailrace_layer(connectors/mysql/ddl USES change)
tailrace_layer(connectors/mysql/client USES connectors/mysql/ddl login
  LIBRARIES PkgConfig::mariadb OpenSSL::SSL)
tailrace_layer(connectors/mysql/binlog ONE_UNIT USES connectors/mysql/client
  LIBRARIES PkgConfig::deflate PkgConfig::zstd)
tailrace_layer(connectors/mysql/source USES connectors/mysql/binlog feed
  LIBRARIES PkgConfig::mariadb PkgConfig::deflate)
tailrace_layer(connectors/mysql/sink USES connectors/mysql/client format)
