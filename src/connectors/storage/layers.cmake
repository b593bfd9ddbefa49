tailrace_layer(connectors/storage USES format LIBRARIES OpenSSL::Crypto pugixml::pugixml)
