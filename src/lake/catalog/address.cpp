// The `iceberg+` URIs.
#include <fmt/core.h>

#include "connectors/storage/local/local_store.h"
#include "connectors/storage/s3/s3_store.h"
#include "connectors/storage/store_address.h"
#include "lake/catalog/catalog.h"
#include "lake/catalog/folder_catalog.h"
#include "lake/catalog/rest/rest_catalog.h"
#include "lake/catalog/store_files.h"

namespace tailrace::lake {
namespace {

Reach local_reach(const SinkUri& uri) {
  Reach reach{.has_local_files = true};
  if (uri.is_foreign) reach.only_folder = std::filesystem::absolute(uri.external_io_dir);
  return reach;
}

CatalogAddress folder_catalog_address(const Url& url, const SinkUri& uri) {
  if (!url.parameters.empty()) {
    throw UsageError{"an iceberg+file:// sink takes no query parameters",
                     Fix{"put its options after WITH"}};
  }
  const SinkAddress sink = address_of_folder(url, path_of_file_url(url));
  const std::string location = checked_location("file://" + sink.folder->string());
  return {.sink = sink,
          .open = [folder = *sink.folder, location,
                   reach = local_reach(uri)](const std::stop_token& stop) {
            return make_folder_catalog(make_local_store(folder), location,
                                       make_files(stores_within(reach, stop)));
          }};
}

CatalogAddress bucket_catalog_address(const Url& url, const SinkUri& uri) {
  Url rest = url;
  const S3Settings s3 = take_s3_settings(rest, {});
  const SinkAddress sink = address_of_bucket(url, s3);
  const std::string location = checked_location(fmt::format("s3://{}/{}", s3.bucket, s3.prefix));
  Reach reach{.s3 = url};
  // Another bucket would be another host than the one that `serve` has allowed.
  if (uri.is_foreign && sink.implicit_auth_endpoint && !s3.is_path_style) {
    reach.only_bucket = s3.bucket;
  }
  return {.sink = sink, .open = [s3, location, reach](const std::stop_token& stop) {
            return make_folder_catalog(make_s3_store(s3, stop), location,
                                       make_files(stores_within(reach, stop)));
          }};
}

CatalogAddress rest_catalog_address(const Url& url, const SinkUri& uri) {
  const RestSettings settings = RestSettings::of(url);
  Reach reach = local_reach(uri);
  if (settings.has_aws_login) reach.s3 = settings.s3;
  return {.sink = settings.sink,
          .keeps_itself = settings.signing && settings.signing->service == "s3tables",
          .open = std::bind_front(make_rest_catalog, settings, reach)};
}

CatalogAddress address_by_scheme(const Url& url, const SinkUri& uri) {
  if (url.scheme == "iceberg+file") return folder_catalog_address(url, uri);
  if (url.scheme == "iceberg+s3") return bucket_catalog_address(url, uri);
  if (url.scheme == "iceberg+http" || url.scheme == "iceberg+https") {
    return rest_catalog_address(url, uri);
  }
  if (url.scheme.starts_with("iceberg+azure")) {
    throw UsageError{"tailrace cannot keep Iceberg tables in Azure Blob Storage",
                     Fix{"write Parquet files there, with azure-blob://container/prefix and WITH "
                         "format = 'parquet'; or keep the tables in S3 or a folder"}};
  }
  throw UsageError{fmt::format("tailrace has no catalog for {}://", url.scheme),
                   Fix{"use iceberg+file:///folder, iceberg+s3://bucket/prefix or "
                       "iceberg+https://host/path"}};
}

}  // namespace

CatalogAddress CatalogAddress::parse(const SinkUri& uri) {
  CatalogAddress address = address_by_scheme(parse_url(uri.text, "the sink URI"), uri);
  address.sink.identity.insert(0, "iceberg+");
  return address;
}

}  // namespace tailrace::lake
