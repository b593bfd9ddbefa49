#include "lake/catalog/store_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/io/paths.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/storage/local/local_store.h"
#include "connectors/storage/s3/s3_store.h"

namespace tailrace::lake {
namespace {

class StoreFiles final : public Files {
 public:
  explicit StoreFiles(StoreFinder find) : find_{std::move(find)} {}

  std::unique_ptr<Upload> create(const std::string& uri) override {
    const FileUri file = FileUri::parse(uri);
    return (*written_.insert(find_(file)).first)->create(file.name);
  }

  void sync() override {
    for (const auto& store : written_) store->sync();
  }

  std::optional<std::string> read(const std::string& uri) override {
    return read(uri, 0, ObjectStore::whole_file);
  }

  std::optional<std::string> read(const std::string& uri, std::uint64_t offset,
                                  std::size_t size) override {
    const FileUri file = FileUri::parse(uri);
    return find_(file)->read(file.name, offset, size);
  }

  std::vector<std::string> list(const std::string& stem) override {
    const FileUri start = FileUri::parse(stem);
    std::vector<std::string> uris;
    find_(start)->list(start.name, [&](const std::string& name) {
      if (!name.ends_with('/')) uris.push_back(stem + name.substr(start.name.size()));
      return true;
    });
    std::ranges::sort(uris);
    return uris;
  }

  void remove(const std::string& uri) override {
    const FileUri file = FileUri::parse(uri);
    find_(file)->remove(file.name);
  }

  void abandon(const std::string& stem) override {
    const FileUri start = FileUri::parse(stem);
    find_(start)->abandon(start.name);
  }

 private:
  StoreFinder find_;
  std::set<std::shared_ptr<ObjectStore>> written_;  // Kept for their Uploads too.
};

void check_local_file(const Reach& reach, const FileUri& file) {
  if (!reach.has_local_files) {
    throw Error{fmt::format("a table in a bucket names the local file {}", file.text()),
                Fix{"keep all of a table's files in buckets"}};
  }
  if (!reach.only_folder) return;
  if (is_inside("/" + file.name, private_folder_in(*reach.only_folder))) {
    throw Error{fmt::format("the table's file {} is among the server's own files", file.text()),
                Fix{"keep the tables in another folder"}};
  }
  // `missing/../link` would pass for a path without links.
  const bool climbs = std::ranges::count(split(file.name, '/'), "..") != 0;
  if (!climbs && is_inside("/" + file.name, *reach.only_folder)) return;
  throw Error{fmt::format("the table's file {} is outside this server's --external-io-dir, {}",
                          file.text(), reach.only_folder->string()),
              Fix{"keep the tables inside that folder, or restart the server with another"}};
}

}  // namespace

FileUri FileUri::parse(const std::string& uri) {
  const auto refusal = [&](std::string_view problem) {
    // What follows a `?` may be a signature.
    std::string shown{cut(uri, '?').before};
    std::ranges::replace_if(
        shown, [](unsigned char c) { return c < ' '; }, ' ');
    return Error{fmt::format("the table's file {} {}", shown, problem),
                 Fix{"keep the tables under file:///folder or s3://bucket/prefix"}};
  };
  if (uri.find('\0') != std::string::npos) throw refusal("has a NUL in its name");
  const auto [scheme, after_scheme] = uri.starts_with('/') ? Cut{"file", uri} : cut(uri, ':');
  if (!after_scheme || !after_scheme->starts_with('/')) throw refusal("is not a full URI");
  FileUri file{.scheme = lower_case(scheme)};
  std::string_view path = *after_scheme;
  if (!uri.starts_with('/') && path.starts_with("//")) {
    const auto [bucket, name] = cut(path.substr(2), '/');
    file.bucket = bucket;
    path = name.value_or("");
  }
  if (file.scheme == "file") {
    if (!file.bucket.empty() && file.bucket != "localhost") throw refusal("is on another machine");
    file.bucket.clear();
    while (path.starts_with('/')) path.remove_prefix(1);
  } else if (file.scheme == "s3" || file.scheme == "s3a" || file.scheme == "s3n") {
    if (file.bucket.empty() || !is_made_of(file.bucket, "-._")) throw refusal("names no bucket");
    file.scheme = "s3";
  } else {
    throw refusal("is in a kind of store that tailrace cannot use");
  }
  file.name = path;
  return file;
}

std::string checked_location(std::string location) {
  const auto is_unsafe = [](unsigned char c) {
    return c < ' ' || c == 0x7f || c == '#' || c == '?' || c == '%' || c == '*';
  };
  if (std::ranges::any_of(location, is_unsafe)) {
    throw UsageError{
        "a path in the sink URI has a #, ?, %, * or control character, with which "
        "Iceberg's readers would not find the files",
        Fix{"choose a path without it"}};
  }
  if (location.ends_with('/')) location.pop_back();
  return location;
}

std::shared_ptr<Files> make_files(StoreFinder find) {
  return std::make_shared<StoreFiles>(std::move(find));
}

S3Settings Reach::settings_for(const std::string& bucket) const {
  if (!s3) {
    throw Error{
        fmt::format("a table has files in the bucket {}, for which there are no keys", bucket),
        Fix{"use iceberg+s3://, or a REST catalog that vends credentials or has "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AUTH=implicit, in its URI"}};
  }
  if (only_bucket && bucket != only_bucket) {
    throw Error{fmt::format("a table in the bucket {} has files in {}, where this server will not "
                            "send its own credentials",
                            *only_bucket, bucket),
                Fix{"give keys in the sink URI"}};
  }
  Url url{.scheme = "s3", .host = bucket, .parameters = s3->parameters};
  return take_s3_settings(url, {});
}

StoreFinder stores_within(Reach reach, const std::stop_token& stop) {
  const auto by_bucket = std::make_shared<std::map<std::string, std::shared_ptr<ObjectStore>>>();
  return [reach = std::move(reach), stop, by_bucket](const FileUri& file) {
    const bool is_local = file.scheme == "file";
    if (is_local) check_local_file(reach, file);
    std::shared_ptr<ObjectStore>& store = (*by_bucket)[file.bucket];
    if (!store) {
      store =
          is_local ? make_local_store("/") : make_s3_store(reach.settings_for(file.bucket), stop);
    }
    return store;
  };
}

}  // namespace tailrace::lake
