tailrace_layer(connectors/webhook USES format)
