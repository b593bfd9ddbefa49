tailrace_layer(lake/catalog USES connectors/storage)
tailrace_layer(lake USES lake/catalog LIBRARIES OpenSSL::Crypto PkgConfig::deflate)
