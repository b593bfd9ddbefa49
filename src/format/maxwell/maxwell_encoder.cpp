#include <fmt/core.h>

#include <array>
#include <bit>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "base/byte_reader.h"
#include "change/table_filter.h"
#include "change/transaction.h"
#include "format/java/java_text.h"
#include "format/maxwell/cell.h"
#include "format/maxwell/maxwell_config.h"
#include "format/message.h"

namespace tailrace::maxwell {
namespace {

enum Type : std::uint8_t { inserted, updated, deleted, scanned };
constexpr std::array<std::string_view, 4> type_names{"insert", "update", "delete",
                                                     "bootstrap-insert"};

Type type_of(const Change& change) {
  if (change.origin == nullptr) return scanned;
  return change.is_half_of_update ? updated : static_cast<Type>(change.kind);
}

std::uint32_t string_hash_code(Bytes utf8) {
  std::uint32_t hash = 0;
  for (const char16_t unit : java::to_utf16(utf8)) hash = hash * 31 + unit;
  return hash;
}

// MurmurHash3's x86 32-bit variant, with Maxwell's seed.
std::uint32_t murmur3(Bytes utf8) {
  std::uint32_t hash = 25342;
  const auto scrambled = [](std::uint32_t word) {
    return std::rotl(word * 0xcc9e2d51, 15) * 0x1b873593;
  };
  ByteReader reader{utf8};
  while (reader.remaining() >= 4)
    hash = std::rotl(hash ^ scrambled(reader.u32le()), 13) * 5 + 0xe6546b64;
  if (!reader.empty())
    hash ^= scrambled(static_cast<std::uint32_t>(reader.uint_le(reader.remaining())));
  hash ^= static_cast<std::uint32_t>(utf8.size());
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  return hash ^ hash >> 16;
}

// Closes a list whose every item was followed by a comma.
void close_list(Buffer& out, char bracket) {
  if (out.view().ends_with(',')) out.truncate(out.size() - 1);
  out.append(bracket);
}

class Encoder final : public RowEncoder {
 public:
  Encoder(SchemaPtr schema, Config config)
      : schema_{std::move(schema)},
        config_{std::move(config)},
        database_{java::quoted(schema_->name.database)},
        table_{java::quoted(schema_->name.table)},
        head_{R"({"database":)" + database_ + R"(,"table":)" + table_} {
    for (const Column& column : schema_->columns) {
      cells_.emplace_back(*schema_, column, config_);
      names_.push_back(java::quoted(column.name));
      key_names_.push_back(
          java::quoted((config_.has_array_keys ? "" : "pk.") + fold_case(column.name)));
    }
    for (const std::string& name : config_.partition_columns) {
      const auto found = std::ranges::find(schema_->columns, name, &Column::name);
      if (found != schema_->columns.end())
        partition_columns_.push_back(found - schema_->columns.begin());
    }
    for (const std::string_view type : type_names)
      topics_.push_back(config_.topic_of(schema_->name, type));
  }

  void append_value(Buffer& out, const Change& change, const Stamp& stamp) override {
    const Type type = type_of(change);
    const std::int64_t seconds =
        change.origin != nullptr ? change.origin->event.unix_seconds
                                 : stamp.updated.wall.time_since_epoch() / std::chrono::seconds{1};
    out.append(fmt::format(R"({},"type":"{}","ts":{})", head_, type_names[type], seconds));
    if (change.origin != nullptr) append_origin(out, *change.origin);
    append_primary_key(out, change.keyed_row());
    append_members(out, R"(,"data":{)", change.keyed_row(), [](std::size_t) { return true; });
    const auto has_changed = [&](std::size_t i) { return change.before[i] != change.after[i]; };
    if (type == updated && !std::ranges::equal(change.before, change.after)) {
      append_members(out, R"(,"old":{)", change.before, has_changed);
    }
    out.append('}');
  }

  void append_key(Buffer& out, const Change& change) override {
    const bool is_array = config_.has_array_keys;
    out.append(is_array ? "[" + database_ + "," + table_ + ",[" : head_ + ",");
    for (const std::size_t i : schema_->key) {
      out.append((is_array ? "{" : "") + key_names_[i] + ":");
      cells_[i].append_json(out, change.keyed_row()[i]);
      out.append(is_array ? "}," : ",");
    }
    if (schema_->key.empty() && !is_array) {
      out.append(R"("_uuid":")" + to_string(boost::uuids::random_generator{}()) + '"');
    }
    close_list(out, is_array ? ']' : '}');
    if (is_array) out.append(']');
  }

  // A change of key is one update, which its second half stands for.
  std::span<const Routing> route(const Change& change) override {
    if (change.is_half_of_update && change.kind == Change::Kind::remove) return {};
    const std::string text = partition_text(change, config_.partition_by);
    routing_.topic = topics_[type_of(change)];
    routing_.hash = static_cast<std::int32_t>(config_.hashes_by_murmur3 ? murmur3(text)
                                                                        : string_hash_code(text));
    return {&routing_, 1};
  }

 private:
  void append_origin(Buffer& out, const RowOrigin& origin) const {
    const Config::Output& output = config_.output;
    const TransactionInfo& transaction = *origin.transaction;
    const auto add = [&](bool is_wanted, std::string_view name, const auto& value) {
      if (is_wanted) out.append(fmt::format(R"(,"{}":{})", name, value));
    };
    const bool is_last = origin.ends_transaction;
    add(output.commit_info && transaction.xid, "xid", transaction.xid.value_or(0));
    add(output.commit_info && output.xoffset && !is_last, "xoffset", origin.row_in_transaction);
    add(output.commit_info && is_last, "commit", true);
    if (output.binlog_position) {
      add(true, "position",
          java::quoted(FileCoordinate{transaction.begin.file, origin.event.offset}.text()));
    }
    if (output.gtid_position) {
      add(true, "gtid", transaction.gtid ? java::quoted(to_text(*transaction.gtid)) : "null");
    }
    add(output.server_id, "server_id", transaction.server_id);
    add(output.thread_id && transaction.thread_id != 0, "thread_id", transaction.thread_id);
  }

  void append_primary_key(Buffer& out, Row row) {
    const auto append_list = [&](Bytes opening, auto append_item) {
      out.append(opening);
      for (const std::size_t i : schema_->key) {
        append_item(i);
        out.append(',');
      }
      close_list(out, ']');
    };
    if (config_.output.primary_keys) {
      append_list(R"(,"primary_key":[)",
                  [&](std::size_t i) { cells_[i].append_json(out, row[i]); });
    }
    if (config_.output.primary_key_columns) {
      append_list(R"(,"primary_key_columns":[)", [&](std::size_t i) { out.append(names_[i]); });
    }
  }

  void append_members(Buffer& out, Bytes opening, Row row, auto is_wanted) {
    out.append(opening);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!is_wanted(i) || schema_->columns[i].is_hidden) continue;
      if (!config_.output.nulls && cells_[i].is_null(row[i])) continue;
      out.append(names_[i]);
      out.append(':');
      cells_[i].append_json(out, row[i]);
      out.append(',');
    }
    close_list(out, '}');
  }

  std::string joined(Row row, const std::vector<std::size_t>& columns) {
    std::string text;
    for (const std::size_t i : columns)
      text += cells_[i].is_null(row[i]) ? "" : cells_[i].text(row[i]);
    return text;
  }

  std::string partition_text(const Change& change, Config::PartitionBy by) {
    using enum Config::PartitionBy;
    const TableName& name = schema_->name;
    const TransactionInfo nowhere;
    const TransactionInfo& transaction =
        change.origin != nullptr ? *change.origin->transaction : nowhere;
    if (by == database || by == table) return by == table ? name.table : name.database;
    if (by == transaction_id) return transaction.xid ? std::to_string(*transaction.xid) : "null";
    if (by == thread_id)
      return transaction.thread_id != 0 ? std::to_string(transaction.thread_id) : "null";
    if (by == primary_key && schema_->key.empty()) return name.database + name.table;
    std::string text = joined(change.keyed_row(), by == column ? partition_columns_ : schema_->key);
    if (!text.empty()) return text;
    return by == column ? partition_text(change, config_.fallback) : "None";
  }

  SchemaPtr schema_;
  Config config_;
  std::string database_;  // Both in quotes.
  std::string table_;
  std::string head_;
  std::vector<Cell> cells_;
  std::vector<std::string> names_;
  std::vector<std::string> key_names_;
  std::vector<std::size_t> partition_columns_;
  std::vector<std::string> topics_;  // By Type.
  Routing routing_;
};

std::unique_ptr<RowEncoder> make_encoder(SchemaPtr schema, std::string_view /*topic*/,
                                         const MessageShape& shape) {
  return std::make_unique<Encoder>(std::move(schema), Config::of(shape.envelope_config));
}

void fit(const OptionList& /*given*/, const MessageShape& shape, FeedOptions& feed) {
  if (!Config::of(shape.envelope_config).output.commit_info || !feed.transform.filters_any())
    return;
  throw UsageError{
      "Maxwell's `commit` marks a transaction's last row, which a predicate may leave out",
      Fix{R"(add envelope_config = '{"output_commit_info": "false"}')"}};
}

std::set<std::string> routes_of(const TableName& table, const MessageShape& shape) {
  const Config config = Config::of(shape.envelope_config);
  return {config.topic_of(table, "insert"), config.topic_of(table, "update"),
          config.topic_of(table, "delete")};
}

}  // namespace
}  // namespace tailrace::maxwell

namespace tailrace {

// Records as Maxwell's Kafka producer writes them.
FormatType maxwell_format_type() {
  return {.name = "maxwell",
          .is_envelope = true,
          .make_encoder = maxwell::make_encoder,
          .fit = maxwell::fit,
          .routes_of = maxwell::routes_of};
}

}  // namespace tailrace
