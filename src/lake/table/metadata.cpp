#include "lake/table/metadata.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "feed/checkpoint/stored_record.h"
#include "lake/catalog/members.h"

namespace tailrace::lake {
namespace {

namespace json = boost::json;

constexpr int progress_version = 1;

std::optional<std::int64_t> snapshot_id_in(const json::object& object, std::string_view name) {
  const json::value* id = member::find(object, name);
  if (id == nullptr || *id == -1) return std::nullopt;
  return id->as_int64();
}

Snapshot snapshot_of(const json::value& record) {
  const json::value* sequence = member::find(record.as_object(), "sequence-number");
  return {stored::member<std::int64_t>(record, "snapshot-id"),
          snapshot_id_in(record.as_object(), "parent-snapshot-id"),
          sequence != nullptr ? sequence->as_int64() : 0,
          stored::member<std::int64_t>(record, "timestamp-ms"),
          stored::member<std::string>(record.at("summary"), "operation"),
          stored::member<std::string>(record, "manifest-list")};
}

Progress progress_of(const json::value& record) {
  if (record.at("version") != progress_version)
    throw Error{"a later tailrace has written it", Fix{"use that release"}};
  return {parse_number<std::uint64_t>(record.at("job").as_string()).value(),
          stored::member<std::uint64_t>(record, "batch"),
          stored::member<std::uint64_t>(record, "round"),
          stored::member<std::string>(record, "step"),
          stored::member<std::int64_t>(record, "snapshot"),
          stored::member<std::int64_t>(record, "sequence"),
          stored::member<std::vector<int>>(record, "key"),
          stored::member<int>(record, "last_id"),
          stored::member<std::string>(record, "layout"),
          stored::member<std::string>(record, "position"),
          stored::member<std::vector<std::string>>(record, "expired")};
}

void require_plain_table(const json::object& metadata) {
  const Fix drop{"drop that table in the lake, and let a rescan make it anew"};
  if (metadata.at("format-version") != 2) throw Error{"it is not of Iceberg's format 2", drop};
  for (const json::value& spec : metadata.at("partition-specs").as_array()) {
    if (!spec.at("fields").as_array().empty()) throw Error{"it is or was partitioned", drop};
  }
}

void read_metadata(const json::object& from, Metadata& into) {
  require_plain_table(from);
  into.uuid = from.at("table-uuid").as_string();
  into.location = from.at("location").as_string();
  while (into.location.ends_with('/')) into.location.pop_back();
  into.spec_id = from.at("default-spec-id").to_number<int>();
  into.last_column_id = from.at("last-column-id").to_number<int>();
  into.last_sequence = from.at("last-sequence-number").as_int64();
  into.last_updated_ms = from.at("last-updated-ms").as_int64();

  const json::object& properties = member::object(from, "properties");
  const json::value* gc = member::find(properties, "gc.enabled");
  into.may_delete_files = gc == nullptr || equal_ignoring_case(gc->as_string(), "true");
  if (const json::value* progress = properties.if_contains(Progress::property))
    into.progress = progress_of(json::parse(progress->as_string()));

  into.current = snapshot_id_in(from, "current-snapshot-id");
  for (const json::value& record : member::list(from, "snapshots")) {
    Snapshot snapshot = snapshot_of(record);
    into.snapshots[snapshot.id] = std::move(snapshot);
  }
  if (into.current) std::ignore = into.snapshots.at(*into.current);
  for (const auto& [name, reference] : member::object(from, "refs")) {
    if (name != "main") into.pinned.push_back(reference.at("snapshot-id").as_int64());
  }

  into.last_used_id = std::max(into.last_column_id, into.progress ? into.progress->last_id : 0);
  into.schema_id = from.at("current-schema-id").to_number<int>();
  for (const json::value& schema : from.at("schemas").as_array())
    into.schemas[stored::member<int>(schema, "schema-id")] = schema.as_object();
  try {
    into.layout =
        Layout::parse(into.schemas.at(into.schema_id),
                      into.progress ? into.progress->key : std::vector<int>{}, into.last_used_id);
  } catch (const DecodeError&) {
    into.layout.reset();
  }
}

}  // namespace

std::string Progress::text() const {
  return json::serialize(json::object{{"version", progress_version},
                                      {"job", std::to_string(job)},
                                      {"batch", batch},
                                      {"round", round},
                                      {"step", step},
                                      {"snapshot", snapshot},
                                      {"sequence", sequence},
                                      {"key", json::value_from(key)},
                                      {"last_id", last_id},
                                      {"layout", layout},
                                      {"position", position},
                                      {"expired", json::value_from(expired)}});
}

// Comments on columns, and their order, are the analyst's to change.
std::string digest_of(const Layout& layout) {
  std::map<int, std::string> fields;
  for (const parquet::Field& field : layout.fields)
    fields[field.id] = fmt::format("{} {} {}", field.id, type_name(field), field.name);
  std::string all;
  for (const auto& [id, field] : fields) all += field + '\0';
  return sha256_hex(all).substr(0, 16);
}

Metadata::Metadata(const LoadedTable& table) {
  const std::string cannot = fmt::format("cannot use the Iceberg table {}: ", table.name.text());
  const auto malformed = [&] {
    return Error{fmt::format("{}{} is malformed", cannot, table.metadata_location),
                 Fix{"restore it; or drop that table in the lake, and let a rescan make it anew"}};
  };
  try {
    read_metadata(table.metadata, *this);
  } catch (const DecodeError&) {
    throw malformed();
  } catch (const Error& error) {
    throw Error{cannot + error.what(), error.fix()};
  } catch (const std::exception&) {  // Boost.JSON throws several kinds.
    throw malformed();
  }
}

const Snapshot* Metadata::find(std::optional<std::int64_t> id) const {
  const auto found = id ? snapshots.find(*id) : snapshots.end();
  return found == snapshots.end() ? nullptr : &found->second;
}

std::vector<const Snapshot*> Metadata::history() const {
  std::vector<const Snapshot*> chain;
  for (const Snapshot* each = find(current); each != nullptr && chain.size() < snapshots.size();
       each = find(each->parent))
    chain.push_back(each);
  return chain;
}

Lineage lineage_of(const Metadata& table) {
  const Progress& ours = table.progress.value();
  if (!table.layout || digest_of(*table.layout) != ours.layout) return Lineage::altered;
  std::optional<std::int64_t> next = table.current;
  for (const Snapshot* snapshot : table.history()) {
    if (snapshot->id == ours.snapshot) return Lineage::intact;
    if (snapshot->sequence <= ours.sequence) return Lineage::rolled_back;
    if (snapshot->operation != "replace") return Lineage::written;
    next = snapshot->parent;
  }
  if (next == ours.snapshot) return Lineage::intact;
  return table.current ? Lineage::unknown : Lineage::rolled_back;
}

}  // namespace tailrace::lake
