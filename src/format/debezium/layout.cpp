#include "format/debezium/layout.h"

#include "format/debezium/column_rules.h"
#include "format/debezium/field.h"
#include "format/debezium/transforms/transform.h"

namespace tailrace::debezium {
namespace {

constexpr std::string_view reproduced_version = "3.2.0.Final";

// Without a `kind`, it is always null.
Node fact(const char* field, Type type, bool is_optional, Origin::Kind kind = {}) {
  Node node{field, type, is_optional};
  node.origin.kind = kind;
  return node;
}

Node time_fact(const char* field, bool is_optional, Origin::Kind kind, std::int64_t unit_ns) {
  Node node = fact(field, Type::int64, is_optional, kind);
  node.origin.unit_ns = unit_ns;
  return node;
}

Node source_node(const TableName& table, const std::string& connector, const Config& config) {
  using enum Type;
  using Kind = Origin::Kind;
  Node snapshot = fact("snapshot", string, true, Kind::snapshot);
  snapshot.name = "io.debezium.data.Enum";
  snapshot.version = 1;
  snapshot.parameters.emplace_back(
      "allowed",
      "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental");
  snapshot.default_value = Constant{Value::of_bytes("false")};
  Node table_name = constant_text("table", table.table);
  table_name.is_optional = true;
  Node source = debezium::structure(
      "io.debezium.connector." + connector + ".Source",
      {constant_text("version", reproduced_version), constant_text("connector", connector),
       constant_text("name", config.topic_prefix),
       time_fact("ts_ms", false, Kind::source_time, 1'000'000), snapshot,
       constant_text("db", table.database), fact("sequence", string, true),
       time_fact("ts_us", true, Kind::source_time, 1000),
       time_fact("ts_ns", true, Kind::source_time, 1), table_name,
       fact("server_id", int64, false, Kind::server_id), fact("gtid", string, true, Kind::gtid),
       fact("file", string, false, Kind::file), fact("pos", int64, false, Kind::pos),
       fact("row", int32, false, Kind::row), fact("thread", int64, true, Kind::thread),
       fact("query", string, true)});
  source.field = "source";
  source.version = 1;
  return source;
}

Node transaction_node() {
  Node node = fact("transaction", Type::structure, true);
  node.name = "event.block";
  node.version = 1;
  node.children = {fact("id", Type::string, false), fact("total_order", Type::int64, false),
                   fact("data_collection_order", Type::int64, false)};
  return node;
}

Node envelope_node(const std::string& topic, const std::vector<Node>& columns, Node source) {
  const auto image = [&](const char* field, Origin::Image which) {
    Node node = fact(field, Type::structure, true, Origin::Kind::image);
    node.name = topic + ".Value";
    node.children = columns;
    read_from(node, which);
    return node;
  };
  constexpr Origin::Kind sent = Origin::Kind::sent_time;
  Node envelope = structure(
      topic + ".Envelope",
      {image("before", Origin::Image::before), image("after", Origin::Image::after),
       std::move(source), transaction_node(), fact("op", Type::string, false, Origin::Kind::op),
       time_fact("ts_ms", true, sent, 1'000'000), time_fact("ts_us", true, sent, 1000),
       time_fact("ts_ns", true, sent, 1)});
  envelope.version = 2;
  return envelope;
}

}  // namespace

Layout Layout::of(const TableSchema& schema, const Config& config) {
  const std::string topic = config.topic_of(schema.name);
  const std::string connector =
      config.connector.value_or(schema.flavor) == Flavor::mysql ? "mysql" : "mariadb";
  const auto node_of = [&](std::size_t i) {
    Node node = Field{schema, schema.columns[i], config}.node(i);
    node.field = adjusted_field_name(node.field, config.field_names);
    return node;
  };
  const std::string space = adjusted_schema_name(topic, config.schema_names);
  Layout layout{.key_columns = config.columns->key_of(schema)};
  layout.address.topic.name = topic;
  layout.address.headers = {
      constant_text("__debezium.context.connectorLogicalName", config.topic_prefix),
      constant_text("__debezium.context.taskId", "0"),
      constant_text("__debezium.context.connectorName", connector)};
  if (config.has_tombstones) layout.tombstone = layout.address;

  if (!layout.key_columns.empty()) {
    Node& key = layout.key.emplace(structure(space + ".Key", {}));
    for (const std::size_t i : layout.key_columns) key.children.push_back(node_of(i));
    read_from(layout.changed_key.emplace(key), Origin::Image::other);
  }
  std::vector<Node> columns;
  for (std::size_t i = 0; i < schema.columns.size(); ++i) {
    const Column& column = schema.columns[i];
    if (column.is_hidden || !config.columns->is_listed(schema.name, column)) continue;
    config.columns->mask(schema.name, column, config.value.has_schemas,
                         columns.emplace_back(node_of(i)));
  }
  layout.value = envelope_node(space, columns, source_node(schema.name, connector, config));
  for (const auto& transform : config.transforms) transform->apply(layout);
  return layout;
}

}  // namespace tailrace::debezium
