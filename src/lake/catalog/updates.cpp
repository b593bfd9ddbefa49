#include "lake/catalog/updates.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/digest.h"
#include "base/text/text.h"
#include "lake/catalog/members.h"

namespace tailrace::lake {
namespace {

namespace json = boost::json;

constexpr std::int64_t no_snapshot = -1;
constexpr std::int64_t schema_just_added = -1;
constexpr std::size_t usual_previous_versions = 100;
constexpr int no_partition_field = 999;  // Their ids start at 1000.

std::string random_uuid() {
  const std::string hex = random_key();
  return fmt::format("{}-{}-4{}-a{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 3),
                     hex.substr(15, 3), hex.substr(18, 12));
}

std::int64_t highest_field_id(const json::object& type) {
  std::int64_t highest = 0;
  for (const char* name : {"id", "element-id", "key-id", "value-id"}) {
    if (type.contains(name)) highest = std::max(highest, member::number(type, name));
  }
  for (const char* name : {"type", "element", "key", "value"}) {
    const json::value* inner = type.if_contains(name);
    if (inner != nullptr && inner->is_object()) {
      highest = std::max(highest, highest_field_id(inner->get_object()));
    }
  }
  for (const json::value& field : member::objects(type, "fields")) {
    highest = std::max(highest, highest_field_id(field.get_object()));
  }
  return highest;
}

std::int64_t snapshot_id_in(const json::object& in, std::string_view name) {
  return member::find(in, name) == nullptr ? no_snapshot : member::number(in, name);
}

// Older writers leave `main` out of the refs.
std::int64_t snapshot_of_ref(const json::object& table, const std::string& ref) {
  if (ref == "main") return snapshot_id_in(table, "current-snapshot-id");
  return snapshot_id_in(member::object(member::object(table, "refs"), ref), "snapshot-id");
}

bool meets(const json::object& table, const json::object& requirement) {
  const std::string type = member::text(requirement, "type");
  const auto is_same = [&](const char* required, const char* actual) {
    return member::number(requirement, required) == member::number(table, actual);
  };
  if (type == "assert-table-uuid") {
    return equal_ignoring_case(member::text(requirement, "uuid"),
                               member::text(table, "table-uuid"));
  }
  if (type == "assert-ref-snapshot-id") {
    return snapshot_id_in(requirement, "snapshot-id") ==
           snapshot_of_ref(table, member::text(requirement, "ref"));
  }
  if (type == "assert-current-schema-id") return is_same("current-schema-id", "current-schema-id");
  if (type == "assert-default-spec-id") return is_same("default-spec-id", "default-spec-id");
  if (type == "assert-last-assigned-field-id") {
    return is_same("last-assigned-field-id", "last-column-id");
  }
  throw DecodeError{"a commit to it has the unknown requirement " + type};
}

// Changes metadata as Java's TableMetadata.Builder does.
class MetadataEditor {
 public:
  MetadataEditor(json::object table, std::int64_t now_ms)
      : table_{std::move(table)},
        // Java refuses logs whose times go back, as they would after a writer with a fast clock.
        time_ms_{std::max(now_ms, member::number(table_, "last-updated-ms"))} {}

  // False if the update was made for an older table.
  bool apply(const json::object& update) {
    const std::string action = member::text(update, "action");
    if (action == "add-snapshot") return add_snapshot(member::object(update, "snapshot"));
    if (action == "add-schema") {
      add_schema(member::object(update, "schema"));
    } else if (action == "set-current-schema") {
      set_current_schema(member::number(update, "schema-id"));
    } else if (action == "set-snapshot-ref") {
      set_ref(update);
    } else if (action == "set-properties") {
      for (const auto& [name, value] : member::object(update, "updates")) {
        object_at("properties")[name] = value;
      }
    } else if (action == "remove-properties") {
      for (const json::value& name : member::list(update, "removals")) {
        object_at("properties").erase(name.as_string());
      }
    } else if (action == "remove-snapshots") {
      remove_snapshots(member::list(update, "snapshot-ids"));
    } else {
      throw DecodeError{"a commit to it has the unknown update " + action};
    }
    return true;
  }

  json::object finish(const std::string& base_location) && {
    json::array& log = list_at("metadata-log");
    log.push_back(json::object{{"timestamp-ms", member::number(table_, "last-updated-ms")},
                               {"metadata-file", base_location}});
    log.erase(log.begin(), log.end() - std::min(log.size(), previous_versions_of(table_)));
    table_["last-updated-ms"] = time_ms_;
    return std::move(table_);
  }

 private:
  json::array& list_at(const char* name) {
    return member::objects(table_, name).empty() ? table_[name].emplace_array()
                                                 : table_[name].get_array();
  }

  json::object& object_at(const char* name) {
    return member::object(table_, name).empty() ? table_[name].emplace_object()
                                                : table_[name].get_object();
  }

  [[nodiscard]] const json::object* find(const char* list, const char* key, std::int64_t id) const {
    for (const json::value& item : member::objects(table_, list)) {
      if (member::number(item.get_object(), key) == id) return &item.get_object();
    }
    return nullptr;
  }

  // A schema that the table has had before gets its old id.
  void add_schema(json::object schema) {
    table_["last-column-id"] =
        std::max(member::number(table_, "last-column-id"), highest_field_id(schema));
    std::int64_t next_id = 0;
    for (const json::value& item : list_at("schemas")) {
      const json::object& known = item.get_object();
      const auto has_same = [&](const char* name) {
        return member::list(known, name) == member::list(schema, name);
      };
      added_schema_ = member::number(known, "schema-id");
      if (has_same("fields") && has_same("identifier-field-ids")) return;
      next_id = std::max(next_id, added_schema_ + 1);
    }
    schema["schema-id"] = added_schema_ = next_id;
    list_at("schemas").push_back(std::move(schema));
  }

  void set_current_schema(std::int64_t id) {
    if (id == schema_just_added) id = added_schema_;
    if (find("schemas", "schema-id", id) == nullptr) {
      throw DecodeError{fmt::format("it has no schema {}", id)};
    }
    table_["current-schema-id"] = id;
  }

  bool add_snapshot(const json::object& snapshot) {
    const std::int64_t sequence = member::number(snapshot, "sequence-number");
    if (sequence <= member::number(table_, "last-sequence-number") ||
        find("snapshots", "snapshot-id", member::number(snapshot, "snapshot-id")) != nullptr) {
      return false;
    }
    table_["last-sequence-number"] = sequence;
    time_ms_ = std::max(time_ms_, member::number(snapshot, "timestamp-ms"));
    list_at("snapshots").push_back(snapshot);
    return true;
  }

  void set_ref(json::object ref) {
    const std::string name = member::text(ref, "ref-name");
    const std::int64_t id = member::number(ref, "snapshot-id");
    if (find("snapshots", "snapshot-id", id) == nullptr) {
      throw DecodeError{fmt::format("it has no snapshot {}", id)};
    }
    ref.erase("action");
    ref.erase("ref-name");
    object_at("refs")[name] = std::move(ref);
    if (name != "main" || snapshot_of_ref(table_, name) == id) return;
    table_["current-snapshot-id"] = id;
    list_at("snapshot-log")
        .push_back(json::object{{"timestamp-ms", time_ms_}, {"snapshot-id", id}});
  }

  void remove_snapshots(const json::array& listed) {
    std::set<std::int64_t> ids;
    for (const json::value& id : listed) ids.insert(id.to_number<std::int64_t>());
    if (ids.contains(snapshot_of_ref(table_, "main"))) {
      throw DecodeError{"a commit to it would remove its current snapshot"};
    }
    const auto is_removed = [&](const json::value& item) {
      return item.is_object() && ids.contains(member::number(item.get_object(), "snapshot-id"));
    };
    for (const char* name : {"snapshots", "statistics", "partition-statistics"}) {
      if (!table_.contains(name)) continue;
      json::array& items = list_at(name);
      items.erase(std::remove_if(items.begin(), items.end(), is_removed), items.end());
    }
    json::object& refs = object_at("refs");
    for (auto* ref = refs.begin(); ref != refs.end();) {
      ref = is_removed(ref->value()) ? refs.erase(ref) : ref + 1;
    }
    // With a gap in the log, a query by time would get a snapshot that was not current then.
    json::array& log = list_at("snapshot-log");
    log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), is_removed).base());
  }

  json::object table_;
  std::int64_t time_ms_;
  std::int64_t added_schema_ = schema_just_added;
};

}  // namespace

json::object new_metadata(const std::string& location, const json::object& schema,
                          const json::object& properties, std::int64_t now_ms) {
  json::object first_schema = schema;
  first_schema["schema-id"] = 0;
  json::object kept_properties = properties;
  kept_properties.erase("format-version");
  const auto list_of = [](json::object item) { return json::array(1, std::move(item)); };
  const json::array none;
  return {{"format-version", 2},
          {"table-uuid", random_uuid()},
          {"location", location},
          {"last-sequence-number", 0},
          {"last-updated-ms", now_ms},
          {"last-column-id", highest_field_id(schema)},
          {"current-schema-id", 0},
          {"schemas", list_of(first_schema)},
          {"default-spec-id", 0},
          {"partition-specs", list_of({{"spec-id", 0}, {"fields", none}})},
          {"last-partition-id", no_partition_field},
          {"default-sort-order-id", 0},
          {"sort-orders", list_of({{"order-id", 0}, {"fields", none}})},
          {"properties", kept_properties},
          {"current-snapshot-id", no_snapshot},
          {"refs", json::object{}},
          {"snapshots", none},
          {"snapshot-log", none},
          {"metadata-log", none}};
}

std::optional<json::object> next_metadata(const json::object& base,
                                          const std::string& base_location,
                                          const json::array& requirements,
                                          const json::array& updates, std::int64_t now_ms) {
  for (const json::value& requirement : requirements) {
    if (!meets(base, requirement.as_object())) return std::nullopt;
  }
  MetadataEditor editor{base, now_ms};
  for (const json::value& update : updates) {
    if (!editor.apply(update.as_object())) return std::nullopt;
  }
  return std::move(editor).finish(base_location);
}

std::string property_of(const json::object& metadata, std::string_view name) {
  return member::text_or_empty(member::object(metadata, "properties"), name);
}

std::size_t previous_versions_of(const json::object& metadata) {
  const auto given =
      parse_number<std::size_t>(property_of(metadata, "write.metadata.previous-versions-max"));
  return std::max<std::size_t>(given.value_or(usual_previous_versions), 1);
}

}  // namespace tailrace::lake
