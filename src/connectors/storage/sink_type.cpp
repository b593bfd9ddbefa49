// Files and object stores as a kind of sink: their URIs and options.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "connectors/storage/azure/azure_store.h"
#include "connectors/storage/local/local_store.h"
#include "connectors/storage/s3/s3_store.h"
#include "connectors/storage/storage_sink.h"
#include "connectors/storage/store_address.h"
#include "feed/sink_type.h"

namespace tailrace {
namespace {

constexpr std::string_view storage_title = "files, S3 or Azure";

constexpr OptionRule<StorageSettings> storage_rules[] = {
    {{"compression"},
     read_word<&StorageSettings::compression, compression_names>,
     spell_word<&StorageSettings::compression, compression_names>},
};

auto plan_for(const StorageSettings& of_uri, bool is_remote,
              const std::function<std::unique_ptr<ObjectStore>(const std::stop_token&)>& connect) {
  return [=](const OptionList& given, FeedOptions& feed) {
    StorageSettings settings = of_uri;
    read_options(storage_rules, given, settings);
    MessageShape shape = read_shape(given, feed, storage_kind);
    if (shape.type().has_records()) settings.line_memory_bytes = record_memory_bytes;
    shape.put_key_in_value(storage_title);
    feed.sink.keeps_output = feed.sink.writes_files = feed.sink.splits_topics = true;
    feed.sink.commits_in_background = is_remote;
    return SinkPlan{[=](const std::stop_token& stop) {
                      return make_storage_sink(connect(stop), settings, shape);
                    },
                    shape.spelled(spell_options(storage_rules, settings))};
  };
}

namespace fs = std::filesystem;

SinkAddress folder_address(Url url, const fs::path& path) {
  refuse_unknown_parameters(url, storage_parameters, "file sink");
  SinkAddress address = address_of_folder(url, path);
  const fs::path folder = *address.folder;
  address.plan = plan_for(take_storage_settings(url), false,
                          [folder](auto&) { return make_local_store(folder); });
  return address;
}

SinkAddress nodelocal_address(const Url& url, std::string_view external_io_dir) {
  if ((url.host != "1" && url.host != "self") || has_login_or_port(url)) {
    throw UsageError{"a nodelocal:// sink must name node 1, the only one",
                     Fix{"write it like nodelocal://1/orders"}};
  }
  if (std::ranges::count(split(url.path, '/'), "..") != 0) {
    throw UsageError{"the folder of a nodelocal:// sink cannot hold `..`",
                     Fix{"use file:///full/path for a folder elsewhere"}};
  }
  return folder_address(url, fs::path{external_io_dir} / fs::path{url.path}.relative_path());
}

SinkAddress s3_address(const Url& url) {
  Url rest = url;
  const S3Settings s3 = take_s3_settings(rest);
  const StorageSettings storage = take_storage_settings(rest);
  SinkAddress address = address_of_bucket(url, s3);
  address.plan = plan_for(storage, true, std::bind_front(make_s3_store, s3));
  return address;
}

SinkAddress azure_address(const Url& url) {
  Url rest = url;
  const AzureSettings azure = take_azure_settings(rest);
  SinkAddress address;
  address.redacted = redacted_uri(url, azure_secret_parameters);
  address.identity = fmt::format("azure-blob://{}/{} at {}", azure.container,
                                 percent_encode(azure.prefix, "/"), azure.service);
  if (azure.is_implicit() && !azure.is_microsofts) address.implicit_auth_endpoint = azure.endpoint;
  address.plan = plan_for(take_storage_settings(rest), true, [azure](const std::stop_token& stop) {
    return make_azure_store(azure, stop);
  });
  return address;
}

SinkAddress storage_address(const SinkUri& uri) {
  const Url url = parse_url(uri.text, "the sink URI");
  if (url.scheme == "file") return folder_address(url, path_of_file_url(url));
  if (url.scheme == "nodelocal") return nodelocal_address(url, uri.external_io_dir);
  if (url.scheme == "gs") {
    throw UsageError{
        "tailrace has no sink for gs://",
        Fix{"use Google Cloud Storage's S3 API with an HMAC key, as docs/sinks.md "
            "shows: s3://bucket/prefix?AWS_ENDPOINT=https://storage.googleapis.com&..."}};
  }
  return url.scheme.starts_with("azure") ? azure_address(url) : s3_address(url);
}

}  // namespace

SinkType storage_sink_type() {
  return {
      storage_title,
      {"file", "nodelocal", "s3", "experimental-s3", "azure-blob", "azure-storage", "azure", "gs"},
      "file:///folder, nodelocal://1/folder, s3://bucket/prefix, azure-blob://container/prefix",
      option_names(storage_rules, shape_options()),
      storage_address};
}

}  // namespace tailrace
