#include <fmt/core.h>

#include "base/text/text.h"
#include "change/transaction.h"
#include "format/debezium/debezium_config.h"
#include "format/debezium/field.h"
#include "format/java/java_text.h"
#include "format/message.h"

namespace tailrace::debezium {
namespace {

using std::chrono::microseconds;

constexpr std::string_view reproduced_version = "3.2.0.Final";

std::string simple_field(std::string_view name, std::string_view type, bool is_optional = false) {
  return fmt::format(R"({{"type":"{}","optional":{},"field":"{}"}})", type, is_optional, name);
}

// `more` holds the members after the name.
std::string struct_schema(const std::vector<std::string>& fields, bool is_optional,
                          std::string_view name, std::string_view more = {}) {
  return fmt::format(R"({{"type":"struct","fields":[{}],"optional":{},"name":"{}"{}}})",
                     join(fields, ","), is_optional, name, more);
}

std::string source_schema(std::string_view connector) {
  const std::string snapshot =
      R"({"type":"string","optional":true,"name":"io.debezium.data.Enum","version":1,)"
      R"("parameters":{"allowed":"true,first,first_in_data_collection,last_in_data_collection,)"
      R"(last,false,incremental"},"default":"false","field":"snapshot"})";
  return struct_schema(
      {simple_field("version", "string"), simple_field("connector", "string"),
       simple_field("name", "string"), simple_field("ts_ms", "int64"), snapshot,
       simple_field("db", "string"), simple_field("sequence", "string", true),
       simple_field("ts_us", "int64", true), simple_field("ts_ns", "int64", true),
       simple_field("table", "string", true), simple_field("server_id", "int64"),
       simple_field("gtid", "string", true), simple_field("file", "string"),
       simple_field("pos", "int64"), simple_field("row", "int32"),
       simple_field("thread", "int64", true), simple_field("query", "string", true)},
      false, fmt::format("io.debezium.connector.{}.Source", connector),
      R"(,"version":1,"field":"source")");
}

std::string envelope_schema(const std::vector<std::string>& columns, const std::string& topic,
                            std::string_view connector) {
  return struct_schema(
      {struct_schema(columns, true, topic + ".Value", R"(,"field":"before")"),
       struct_schema(columns, true, topic + ".Value", R"(,"field":"after")"),
       source_schema(connector),
       struct_schema({simple_field("id", "string"), simple_field("total_order", "int64"),
                      simple_field("data_collection_order", "int64")},
                     true, "event.block", R"(,"version":1,"field":"transaction")"),
       simple_field("op", "string"), simple_field("ts_ms", "int64", true),
       simple_field("ts_us", "int64", true), simple_field("ts_ns", "int64", true)},
      false, topic + ".Envelope", R"(,"version":2)");
}

// Debezium knows the commit's time only from a MySQL GTID.
WallTime source_time(const RowOrigin& origin) {
  const TransactionInfo& transaction = *origin.transaction;
  return transaction.gtid && std::holds_alternative<MysqlGtid>(*transaction.gtid)
             ? transaction.commit_time
             : WallTime{std::chrono::seconds{origin.event.unix_seconds}};
}

class Encoder final : public RowEncoder {
 public:
  Encoder(SchemaPtr schema, Config config)
      : schema_{std::move(schema)},
        config_{std::move(config)},
        connector_{config_.connector.value_or(schema_->flavor) == Flavor::mysql ? "mysql"
                                                                                : "mariadb"},
        topic_{config_.topic_of(schema_->name)},
        database_{java::quoted(schema_->name.database)},
        table_{java::quoted(schema_->name.table)},
        routing_{.topic = topic_,
                 .headers = {{"__debezium.context.connectorLogicalName", config_.topic_prefix},
                             {"__debezium.context.taskId", "0"},
                             {"__debezium.context.connectorName", connector_}}},
        context_headers_{routing_.headers} {
    for (const Column& column : schema_->columns) {
      all_columns_.push_back(fields_.size());
      fields_.emplace_back(*schema_, column, config_);
    }
    key_head_ = head(config_.key, struct_schema(schemas_of(schema_->key), false, topic_ + ".Key"));
    value_head_ =
        head(config_.value, envelope_schema(schemas_of(all_columns_), topic_, connector_));
  }

  void append_value(Buffer& out, const Change& change, const Stamp& stamp) override {
    const auto append_image = [&](Row row, bool is_present) {
      is_present ? append_struct(out, row, all_columns_, config_.value) : out.append("null");
    };
    out.append(value_head_);
    out.append(R"({"before":)");
    append_image(change.before, change.kind != Change::Kind::insert);
    out.append(R"(,"after":)");
    append_image(change.after, change.kind != Change::Kind::remove);
    append_source(out, change.origin, stamp.updated.wall);
    const std::int64_t now = WallTime{std::chrono::system_clock::now()}.time_since_epoch().count();
    out.append(fmt::format(R"(,"transaction":null,"op":"{}","ts_ms":{},"ts_us":{},"ts_ns":{}}})",
                           change.origin != nullptr ? "cud"[static_cast<int>(change.kind)] : 'r',
                           now / 1'000'000, now / 1000, now));
    if (config_.value.has_schemas) out.append('}');
  }

  void append_key(Buffer& out, const Change& change) override {
    if (schema_->key.empty()) return;
    out.append(key_head_);
    append_struct(out, change.keyed_row(), schema_->key, config_.key);
    if (config_.key.has_schemas) out.append('}');
  }

  const Routing* route(const Change& change) override {
    const bool is_removal = change.kind == Change::Kind::remove;
    routing_.has_tombstone = is_removal && config_.has_tombstones;
    routing_.is_sent = routing_.has_tombstone && !config_.owed_tombstone.empty() &&
                       name_of(*change.origin) == config_.owed_tombstone;
    routing_.headers.clear();
    if (change.is_half_of_update) {
      other_key_.clear();
      append_struct(other_key_, is_removal ? change.after : change.before, schema_->key, {});
      routing_.headers.emplace_back(is_removal ? "__debezium.newkey" : "__debezium.oldkey",
                                    other_key_.view());
    }
    routing_.headers.insert(routing_.headers.end(), context_headers_.begin(),
                            context_headers_.end());
    return &routing_;
  }

 private:
  static std::string head(const Config::Converter& converter, const std::string& schema) {
    return converter.has_schemas ? R"({"schema":)" + schema + R"(,"payload":)" : "";
  }

  [[nodiscard]] std::vector<std::string> schemas_of(const std::vector<std::size_t>& columns) const {
    std::vector<std::string> schemas;
    schemas.reserve(columns.size());
    for (const std::size_t i : columns) schemas.push_back(fields_[i].schema());
    return schemas;
  }

  void append_struct(Buffer& out, Row row, const std::vector<std::size_t>& columns,
                     const Config::Converter& converter) {
    out.append('{');
    for (const std::size_t i : columns) {
      if (i != columns.front()) out.append(',');
      try {
        fields_[i].append(out, row[i], converter);
      } catch (const DecodeError& error) {
        throw_for_column(schema_->name, schema_->columns[i], error);
      }
    }
    out.append('}');
  }

  void append_source(Buffer& out, const RowOrigin* logged, WallTime scanned_at) const {
    const TransactionInfo nowhere;
    const RowOrigin origin = logged != nullptr ? *logged : RowOrigin{&nowhere};
    const TransactionInfo& transaction = *origin.transaction;
    const WallTime time = logged != nullptr ? source_time(origin) : scanned_at;
    const std::int64_t us = std::chrono::floor<microseconds>(time.time_since_epoch()).count();
    // A logged row has none, and "false" is the field's default.
    const Bytes snapshot = logged == nullptr             ? R"("true")"
                           : config_.value.replaces_null ? R"("false")"
                                                         : "null";
    const bool has_thread = schema_->flavor == Flavor::mysql && transaction.thread_id != 0;
    out.append(fmt::format(
        R"(,"source":{{"version":"{}","connector":"{}","name":"{}","ts_ms":{},"snapshot":{},)"
        R"("db":{},"sequence":null,"ts_us":{},"ts_ns":{},"table":{},"server_id":{},"gtid":{},)"
        R"("file":{},"pos":{},"row":{},"thread":{},"query":null}})",
        reproduced_version, connector_, config_.topic_prefix, us / 1000, snapshot, database_, us,
        us * 1000, table_, transaction.server_id,
        transaction.gtid ? '"' + to_text(*transaction.gtid) + '"' : "null",
        java::quoted(transaction.begin.file), origin.event.offset, origin.row_in_event,
        has_thread ? std::to_string(transaction.thread_id) : "null"));
  }

  SchemaPtr schema_;
  Config config_;
  std::string_view connector_;
  std::string topic_;
  std::string database_;  // Both in quotes.
  std::string table_;
  Routing routing_;
  std::vector<std::pair<Bytes, Bytes>> context_headers_;
  std::vector<Field> fields_;
  std::vector<std::size_t> all_columns_;
  std::string key_head_;
  std::string value_head_;
  Buffer other_key_;
};

std::unique_ptr<RowEncoder> make_encoder(SchemaPtr schema, std::string_view /*topic*/,
                                         const MessageShape& shape) {
  return std::make_unique<Encoder>(std::move(schema), Config::of(shape.envelope_config));
}

void fit(const OptionList& /*given*/, const MessageShape& shape, FeedOptions& feed) {
  std::ignore = Config::of(shape.envelope_config);
  feed.sink.needs_unlogged_facts = true;
}

std::set<std::string> routes_of(const TableName& table, const MessageShape& shape) {
  return {Config::of(shape.envelope_config).topic_of(table)};
}

}  // namespace
}  // namespace tailrace::debezium

namespace tailrace {

// Records as Debezium 3.2 and Connect's JsonConverter write them.
FormatType debezium_format_type() {
  return {.name = "debezium",
          .is_envelope = true,
          .make_encoder = debezium::make_encoder,
          .fit = debezium::fit,
          .routes_of = debezium::routes_of};
}

}  // namespace tailrace
