#include "lake/table/manifest.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json.hpp>
#include <map>

#include "base/error.h"
#include "base/text/text.h"
#include "format/avro/binary.h"
#include "lake/catalog/members.h"
#include "lake/table/avro_file.h"
#include "lake/table/bounds.h"

// The names and ids are those of Iceberg's spec, "Manifests" and "Manifest Lists".
namespace tailrace::lake {
namespace {

namespace json = boost::json;

constexpr int path_field_id = 2147483546;
constexpr int position_field_id = 2147483545;

json::object avro_field(int id, std::string_view name, json::value type) {
  return {{"name", name}, {"type", std::move(type)}, {"field-id", id}};
}

json::object optional_avro_field(int id, std::string_view name, json::value type) {
  json::object field = avro_field(id, name, json::array{"null", std::move(type)});
  field["default"] = nullptr;
  return field;
}

json::object avro_record(std::string_view name, json::array fields) {
  return {{"type", "record"}, {"name", name}, {"fields", std::move(fields)}};
}

// From field ids to `value_type`. The value's id follows the key's.
json::object map_field(int id, std::string_view name, int key_id, const char* value_type) {
  const json::object item =
      avro_record(fmt::format("k{}_v{}", key_id, key_id + 1),
                  {avro_field(key_id, "key", "int"), avro_field(key_id + 1, "value", value_type)});
  return optional_avro_field(
      id, name, json::object{{"type", "array"}, {"items", item}, {"logicalType", "map"}});
}

const std::string& entry_schema() {
  static const std::string text = json::serialize(avro_record(
      "manifest_entry",
      {avro_field(0, "status", "int"), optional_avro_field(1, "snapshot_id", "long"),
       optional_avro_field(3, "sequence_number", "long"),
       optional_avro_field(4, "file_sequence_number", "long"),
       avro_field(
           2, "data_file",
           avro_record(
               "r2", {avro_field(134, "content", "int"), avro_field(100, "file_path", "string"),
                      avro_field(101, "file_format", "string"),
                      avro_field(102, "partition", avro_record("r102", {})),
                      avro_field(103, "record_count", "long"),
                      avro_field(104, "file_size_in_bytes", "long"),
                      map_field(109, "value_counts", 119, "long"),
                      map_field(110, "null_value_counts", 121, "long"),
                      map_field(125, "lower_bounds", 126, "bytes"),
                      map_field(128, "upper_bounds", 129, "bytes"),
                      optional_avro_field(
                          132, "split_offsets",
                          json::object{{"type", "array"}, {"items", "long"}, {"element-id", 133}}),
                      optional_avro_field(143, "referenced_data_file", "string")}))}));
  return text;
}

const std::string& list_schema() {
  static const std::string text = json::serialize(avro_record(
      "manifest_file",
      {avro_field(500, "manifest_path", "string"), avro_field(501, "manifest_length", "long"),
       avro_field(502, "partition_spec_id", "int"), avro_field(517, "content", "int"),
       avro_field(515, "sequence_number", "long"), avro_field(516, "min_sequence_number", "long"),
       avro_field(503, "added_snapshot_id", "long"), avro_field(504, "added_files_count", "int"),
       avro_field(505, "existing_files_count", "int"),
       avro_field(506, "deleted_files_count", "int"), avro_field(512, "added_rows_count", "long"),
       avro_field(513, "existing_rows_count", "long"),
       avro_field(514, "deleted_rows_count", "long")}));
  return text;
}

// What a manifest tells readers of a file, by field id.
struct Metrics {
  std::string format = "PARQUET";
  std::map<std::int64_t, std::int64_t> values, nulls;
  std::map<std::int64_t, std::string> lower, upper;
  std::vector<std::uint64_t> splits;
};

void put(Buffer& out, std::integral auto number) {
  avro::append_long(out, static_cast<std::int64_t>(number));
}
void put(Buffer& out, Bytes bytes) { avro::append_sized(out, bytes); }
template <typename Key, typename Value>
void put(Buffer& out, const std::pair<Key, Value>& item) {
  put(out, item.first);
  put(out, item.second);
}

void put_optional_array(Buffer& out, const auto& items) {
  if (items.empty()) return avro::append_null(out);
  avro::append_present(out);
  put(out, items.size());
  for (const auto& item : items) put(out, item);
  put(out, 0);
}

void encode(ContentFile& file, const Metrics& metrics) {
  Buffer out;
  put(out, static_cast<int>(file.content));
  put(out, file.path);
  put(out, metrics.format);
  put(out, file.rows);
  put(out, file.bytes);
  put_optional_array(out, metrics.values);
  put_optional_array(out, metrics.nulls);
  put_optional_array(out, metrics.lower);
  put_optional_array(out, metrics.upper);
  put_optional_array(out, metrics.splits);
  file.referenced.empty() ? avro::append_null(out) : avro::append_present(out);
  if (!file.referenced.empty()) put(out, file.referenced);
  file.encoded = out.view();
}

std::int64_t number_or(const json::object& record, std::string_view name, std::int64_t absent) {
  const json::value* value = member::find(record, name);
  return value != nullptr ? value->as_int64() : absent;
}

void for_items(const json::object& record, std::string_view name, auto visit) {
  if (const json::value* items = member::find(record, name))
    std::ranges::for_each(items->as_array(), visit);
}

ContentFile file_of(const json::object& record) {
  ContentFile file{.content = static_cast<ContentFile::Content>(number_or(record, "content", 0)),
                   .path = std::string{record.at("file_path").as_string()},
                   .rows = record.at("record_count").to_number<std::uint64_t>(),
                   .bytes = record.at("file_size_in_bytes").to_number<std::uint64_t>()};
  Metrics metrics{std::string{record.at("file_format").as_string()}};
  const auto counts = [&](std::string_view name, auto& into) {
    for_items(record, name, [&](const json::value& item) {
      into[item.at("key").as_int64()] = item.at("value").as_int64();
    });
  };
  const auto bounds = [&](std::string_view name, auto& into) {
    for_items(record, name, [&](const json::value& item) {
      into[item.at("key").as_int64()] = from_hex(item.at("value").as_string()).value();
    });
  };
  counts("value_counts", metrics.values);
  counts("null_value_counts", metrics.nulls);
  bounds("lower_bounds", metrics.lower);
  bounds("upper_bounds", metrics.upper);
  for_items(record, "split_offsets",
            [&](const json::value& offset) { metrics.splits.push_back(offset.as_int64()); });
  if (const json::value* referenced = member::find(record, "referenced_data_file")) {
    file.referenced = referenced->as_string();
  } else if (metrics.lower.contains(path_field_id) && metrics.upper.contains(path_field_id) &&
             metrics.lower[path_field_id] == metrics.upper[path_field_id]) {
    file.referenced = metrics.lower[path_field_id];
  }
  encode(file, metrics);
  return file;
}

// Boost.JSON throws several kinds.
void read_records(Bytes file, const std::function<void(const json::object&)>& visit) try {
  read_avro_file(file, visit);
} catch (const Error&) {
  throw;
} catch (const std::exception&) {
  throw DecodeError{"it lacks a field that Iceberg requires"};
}

}  // namespace

const std::vector<parquet::Field>& position_fields() {
  static const std::vector<parquet::Field> fields{
      {.name = "file_path", .id = path_field_id, .is_required = true, .has_few_values = true},
      {.name = "pos", .type = parquet::Type::int64, .id = position_field_id, .is_required = true}};
  return fields;
}

ContentFile ContentFile::of(std::string path, const std::vector<parquet::Field>& fields,
                            const parquet::FileSummary& summary, std::string referenced) {
  ContentFile file{referenced.empty() ? Content::data : Content::positions, std::move(path),
                   summary.rows, summary.bytes, std::move(referenced)};
  Metrics metrics{.splits = summary.row_group_offsets};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const parquet::Field& field = fields[i];
    const parquet::ColumnSummary& column = summary.columns.at(i);
    if (field.type == parquet::Type::float_list) continue;
    metrics.values[field.id] = static_cast<std::int64_t>(summary.rows);
    metrics.nulls[field.id] = static_cast<std::int64_t>(column.nulls);
    if (!column.least || !column.greatest) continue;
    if (auto bound = lower_bound_of(field, *column.least)) metrics.lower[field.id] = *bound;
    if (auto bound = upper_bound_of(field, *column.greatest)) metrics.upper[field.id] = *bound;
  }
  // With cut bounds, engines would take these deletes to be for every data file.
  if (!file.referenced.empty())
    metrics.lower[path_field_id] = metrics.upper[path_field_id] = file.referenced;
  encode(file, metrics);
  return file;
}

std::string manifest_file(const Manifest& manifest, const json::object& schema) {
  Buffer records;
  for (const ManifestEntry& entry : manifest.entries) {
    put(records, static_cast<int>(entry.status));
    for (const std::int64_t number : {entry.snapshot_id, entry.sequence, entry.file_sequence}) {
      avro::append_present(records);
      put(records, number);
    }
    records.append(entry.file.encoded);
  }
  return avro_file({{"avro.schema", entry_schema()},
                    {"schema", json::serialize(schema)},
                    {"schema-id", json::serialize(schema.at("schema-id"))},
                    {"partition-spec", "[]"},
                    {"partition-spec-id", std::to_string(manifest.spec_id)},
                    {"format-version", "2"},
                    {"content", manifest.has_deletes ? "deletes" : "data"}},
                   manifest.entries.size(), records.view());
}

std::string manifest_list_file(const std::vector<const Manifest*>& manifests,
                               std::int64_t snapshot_id, std::int64_t sequence) {
  using enum ManifestEntry::Status;
  Buffer records;
  for (const Manifest* manifest : manifests) {
    std::int64_t least_sequence = manifest->sequence;
    std::map<ManifestEntry::Status, std::uint64_t> files;
    std::map<ManifestEntry::Status, std::uint64_t> rows;
    for (const ManifestEntry& entry : manifest->entries) {
      if (entry.is_live()) least_sequence = std::min(least_sequence, entry.sequence);
      ++files[entry.status];
      rows[entry.status] += entry.file.rows;
    }
    put(records, manifest->path);
    put(records, manifest->bytes);
    put(records, manifest->spec_id);
    put(records, int{manifest->has_deletes});
    put(records, manifest->sequence);
    put(records, least_sequence);
    put(records, manifest->snapshot_id);
    for (auto* counts : {&files, &rows}) {
      for (const ManifestEntry::Status status : {added, existing, deleted})
        put(records, (*counts)[status]);
    }
  }
  return avro_file({{"avro.schema", list_schema()},
                    {"snapshot-id", std::to_string(snapshot_id)},
                    {"sequence-number", std::to_string(sequence)},
                    {"format-version", "2"}},
                   manifests.size(), records.view());
}

std::vector<Manifest> parse_manifest_list(Bytes file) {
  std::vector<Manifest> manifests;
  read_records(file, [&](const json::object& record) {
    manifests.push_back({.path = std::string{record.at("manifest_path").as_string()},
                         .bytes = record.at("manifest_length").to_number<std::uint64_t>(),
                         .spec_id = record.at("partition_spec_id").to_number<int>(),
                         .has_deletes = number_or(record, "content", 0) != 0,
                         .sequence = number_or(record, "sequence_number", 0),
                         .snapshot_id = record.at("added_snapshot_id").as_int64()});
  });
  return manifests;
}

void parse_entries(Bytes file, Manifest& manifest) {
  read_records(file, [&](const json::object& record) {
    manifest.entries.push_back(
        {.status = static_cast<ManifestEntry::Status>(record.at("status").as_int64()),
         .snapshot_id = number_or(record, "snapshot_id", manifest.snapshot_id),
         .sequence = number_or(record, "sequence_number", manifest.sequence),
         .file_sequence = number_or(record, "file_sequence_number", manifest.sequence),
         .file = file_of(record.at("data_file").as_object())});
  });
}

}  // namespace tailrace::lake
