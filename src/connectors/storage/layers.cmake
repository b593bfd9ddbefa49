tailrace_layer(connectors/storage USES format login LIBRARIES OpenSSL::Crypto pugixml::pugixml)
