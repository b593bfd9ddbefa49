tailrace_layer(lake/catalog USES connectors/storage)
