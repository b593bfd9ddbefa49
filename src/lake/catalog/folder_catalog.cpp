#include "lake/catalog/folder_catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <chrono>
#include <map>
#include <set>
#include <utility>

#include "base/crash_point.h"
#include "base/digest.h"
#include "base/io/compressor.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "base/text/utf8.h"
#include "lake/catalog/members.h"
#include "lake/catalog/updates.h"

namespace tailrace::lake {
namespace {

namespace json = boost::json;

constexpr std::size_t max_folder_name_bytes = 200;
constexpr std::size_t name_hash_digits = 32;
constexpr std::size_t max_unpacked_bytes = 256 << 20;
// For steps that only others' progress can undo.
constexpr int max_race_tries = 5;

constexpr const char* hint_name = "version-hint.text";
constexpr std::string_view plain_suffix = "metadata.json";
constexpr std::string_view gzip_suffix = "gz.metadata.json";
constexpr std::string_view old_gzip_suffix = "metadata.json.gz";

// A metadata file, by its name in the store.
struct Version {
  std::uint64_t number = 0;
  std::string name;

  [[nodiscard]] static std::optional<Version> of(const std::string& name) {
    const auto [stem, suffix] = cut(std::string_view{name}.substr(name.rfind('/') + 1), '.');
    if (suffix != plain_suffix && suffix != gzip_suffix && suffix != old_gzip_suffix) return {};
    const auto number = parse_number<std::uint32_t>(stem.substr(stem.starts_with('v') ? 1 : 0));
    return number ? std::optional{Version{*number, name}} : std::nullopt;
  }

  // Of two with one number, the plain one is the later: Java looks for it first.
  friend bool operator<(const Version& a, const Version& b) {
    return std::tuple{a.number, b.name.size(), a.name} <
           std::tuple{b.number, a.name.size(), b.name};
  }
};

using Versions = std::set<Version>;

std::int64_t wall_clock_ms() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

std::string table_folder(const TableName& table) {
  return folder_name(table.database) + "/" + folder_name(table.table);
}

std::string metadata_folder(const TableName& table) { return table_folder(table) + "/metadata/"; }

json::object parse_metadata(std::string text) {
  if (text.starts_with("\x1f\x8b"))
    text = inflate_all(text, DeflateWrapper::gzip, max_unpacked_bytes);
  std::optional<json::object> document = member::parse(text);
  if (!document) throw DecodeError{"it is not a JSON object"};
  json::object& metadata = *document;
  std::ignore = member::number(metadata, "format-version");
  std::ignore = member::text(metadata, "location");
  std::ignore = member::text_or_empty(metadata, "table-uuid");
  return std::move(metadata);
}

// Adds the place to what is wrong with a table's metadata.
auto about_metadata(const std::string& place, auto work) {
  try {
    return work();
  } catch (const DecodeError& error) {
    throw Error{fmt::format("cannot use the table metadata in {}: {}", place, error.what()),
                Fix{"restore that file, or remove it to go back to the version before"}};
  }
}

class FolderCatalog final : public Catalog {
 public:
  FolderCatalog(std::unique_ptr<ObjectStore> store, std::string location,
                std::shared_ptr<Files> files)
      : store_{std::move(store)}, location_{std::move(location)}, files_{std::move(files)} {}

  void probe() override {
    store_->probe();
    // Always this name, so that a file left by a kill goes with the next probe. Another process's
    // probe may therefore remove it between our two steps.
    const std::string name = ".tailrace-commit-probe";
    store_->abandon(name);
    bool refuses = false;
    for (int tries = 0; !refuses && tries < max_race_tries; ++tries) {
      refuses = !store_->put(name, "first") || !store_->put(name, "second");
      store_->remove(name);
    }
    if (refuses) return;
    throw Error{fmt::format("the store of {} ignores If-None-Match, so one commit could overwrite "
                            "another",
                            location_),
                Fix{"upgrade the store, or use a REST catalog"}};
  }

  [[nodiscard]] std::string place_of(const TableName& table) const override {
    return uri_of(table_folder(table));
  }

  std::optional<LoadedTable> load(const TableName& table) override {
    for (int tries = 0; tries < max_race_tries; ++tries) {
      const Versions versions = versions_of(table);
      if (versions.empty()) return std::nullopt;
      if (auto loaded = read(table, *versions.rbegin())) return loaded;
    }
    throw TransientError{
        fmt::format("the newest metadata file of {} is listed, but is not there", place_of(table))};
  }

  LoadedTable create(const TableName& table, const json::object& schema,
                     const json::object& properties) override {
    for (int tries = 0; tries < max_race_tries; ++tries) {
      if (auto loaded = load(table)) {
        confirm(*loaded);
        return std::move(*loaded);
      }
      auto made = add(table, 1, new_metadata(place_of(table), schema, properties, wall_clock_ms()));
      if (made) return std::move(*made);
    }
    throw TransientError{fmt::format("{} is being removed as it is made", place_of(table))};
  }

  std::optional<LoadedTable> commit(const LoadedTable& base, const json::array& requirements,
                                    const json::array& updates) override {
    // A table that was made anew may have reached the same version.
    const std::optional<LoadedTable> now = load(base.name);
    if (!now || now->metadata_location != base.metadata_location ||
        member::text_or_empty(now->metadata, "table-uuid") !=
            member::text_or_empty(base.metadata, "table-uuid")) {
      return std::nullopt;
    }
    return about_metadata(now->metadata_location, [&]() -> std::optional<LoadedTable> {
      auto next = next_metadata(now->metadata, now->metadata_location, requirements, updates,
                                wall_clock_ms());
      if (!next) return std::nullopt;
      return add(base.name, Version::of(now->metadata_location).value().number + 1,
                 std::move(*next));
    });
  }

  void confirm(const LoadedTable& table) override {
    const Versions versions = versions_of(table.name);
    if (versions.empty()) return;
    tidy(table.name);
    point_hint(table.name, versions.rbegin()->number);
    store_->sync();  // Also the version's name, which is in the same folder.
  }

 private:
  [[nodiscard]] std::string uri_of(const std::string& name) const { return location_ + "/" + name; }

  Versions versions_of(const TableName& table) {
    Versions versions;
    store_->list(metadata_folder(table) + "v", [&](const std::string& name) {
      if (auto version = Version::of(name)) versions.insert(std::move(*version));
      return true;
    });
    return versions;
  }

  std::optional<LoadedTable> read(const TableName& table, const Version& version) {
    std::optional<std::string> text = store_->read(version.name, 0, ObjectStore::whole_file);
    if (!text) return std::nullopt;
    const std::string uri = uri_of(version.name);
    json::object metadata = about_metadata(uri, [&] { return parse_metadata(std::move(*text)); });
    return LoadedTable{table, std::move(metadata), uri, files_};
  }

  // Nothing if another writer has made that version.
  std::optional<LoadedTable> add(const TableName& table, std::uint64_t number,
                                 json::object metadata) {
    // Under the name that Java would choose, as only equal names exclude each other.
    const bool packs =
        equal_ignoring_case(property_of(metadata, "write.metadata.compression-codec"), "gzip");
    const Version ours{number, fmt::format("{}v{}.{}", metadata_folder(table), number,
                                           packs ? gzip_suffix : plain_suffix)};
    const auto compressor = codec_for(packs ? Compression::gzip : Compression::none).start();
    const std::string text = json::serialize(metadata);
    if (!store_->put(ours.name, compressor->compress(text, true))) return std::nullopt;
    store_->sync();
    crash_point("before-hint");

    const Versions versions = versions_of(table);
    if (!is_in_history(table, ours, versions)) {
      store_->remove(ours.name);
      return std::nullopt;
    }
    if (last_added_[table] + 1 != number || number == 1) tidy(table);
    last_added_[table] = number;
    point_hint(table, versions.rbegin()->number);
    remove_old(metadata, number, versions);
    return LoadedTable{table, std::move(metadata), uri_of(ours.name), files_};
  }

  // A name is also free once its file has been deleted as old, or the table has been dropped. A
  // writer that slept through that has made a file that nothing follows.
  bool is_in_history(const TableName& table, const Version& ours, const Versions& versions) {
    const auto count = [&](std::uint64_t number) {
      return std::ranges::count(versions, number, &Version::number);
    };
    if (!versions.contains(ours)) return false;
    if (versions.rbegin()->number == ours.number) {
      return count(ours.number) == 1 && (ours.number == 1 || count(ours.number - 1) > 0);
    }
    const std::optional<LoadedTable> newest = load(table);
    return newest && std::ranges::any_of(member::objects(newest->metadata, "metadata-log"),
                                         [&](const json::value& entry) {
                                           return member::text(entry.get_object(), "metadata-file")
                                               .ends_with(ours.name.substr(ours.name.rfind('/')));
                                         });
  }

  // Clears up after other writers: the temporary files of killed ones, and the checksum that Hadoop
  // keeps of its hint, which would not fit ours.
  void tidy(const TableName& table) {
    store_->abandon(metadata_folder(table) + "v");
    store_->remove(fmt::format("{}.{}.crc", metadata_folder(table), hint_name));
  }

  // No store can replace a file only with a higher number, so a writer that is overtaken between
  // its listing and its hint sets that right itself.
  void point_hint(const TableName& table, std::uint64_t number) {
    for (;;) {
      store_->replace(metadata_folder(table) + hint_name, std::to_string(number));
      const Versions versions = versions_of(table);
      if (versions.empty() || versions.rbegin()->number <= number) return;
      number = versions.rbegin()->number;
    }
  }

  // By the listing and not by the log, so that a kill leaves none for good.
  void remove_old(const json::object& metadata, std::uint64_t number, const Versions& versions) {
    if (!equal_ignoring_case(property_of(metadata, "write.metadata.delete-after-commit.enabled"),
                             "true")) {
      return;
    }
    const std::uint64_t first_kept = number - std::min(number, previous_versions_of(metadata));
    for (const Version& version : versions) {
      if (version.number < first_kept) store_->remove(version.name);
    }
  }

  std::unique_ptr<ObjectStore> store_;
  std::string location_;
  std::shared_ptr<Files> files_;
  std::map<TableName, std::uint64_t> last_added_;
};

}  // namespace

std::unique_ptr<Catalog> make_folder_catalog(std::unique_ptr<ObjectStore> store,
                                             std::string location, std::shared_ptr<Files> files) {
  return std::make_unique<FolderCatalog>(std::move(store), std::move(location), std::move(files));
}

std::string folder_name(std::string_view name) {
  const bool is_text = is_utf8(name);
  std::string folder;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const std::string_view byte = name.substr(i, 1);
    const bool is_inner = i > 0 && i + 1 < name.size();
    const bool is_safe = is_made_of(byte, is_inner ? "_-$. " : "_-$") ||
                         (is_text && static_cast<unsigned char>(name[i]) >= 0x80);
    folder += is_safe ? std::string{byte} : "~" + to_hex(byte);
  }
  if (!folder.empty() && folder.size() <= max_folder_name_bytes) return folder;
  std::size_t size = std::min(folder.size(), max_folder_name_bytes - name_hash_digits - 2);
  while (size > 0 && (folder[size] & 0xc0) == 0x80) --size;  // Not inside a UTF-8 character.
  return folder.substr(0, size) + "~~" + sha256_hex(name).substr(0, name_hash_digits);
}

}  // namespace tailrace::lake
