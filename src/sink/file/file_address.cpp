#include "sink/file/file_address.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "sink/file/local_store.h"
#include "sink/storage/storage_sink.h"
#include "sink/uri_parameters.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

bool has_login_or_port(const Url& url) { return !url.user.empty() || url.password || url.port; }

SinkAddress folder_address(Url url, const fs::path& path) {
  refuse_unknown_parameters(url, storage_parameters, "file sink");
  const fs::path folder = (fs::absolute(path) / "").lexically_normal().parent_path();
  SinkAddress address{
      .redacted = redacted_uri(url), .identity = "file://" + folder.string(), .folder = folder};
  address.open = [folder, settings = take_storage_settings(url)](const SinkOptions& options,
                                                                 const std::stop_token&) {
    return make_storage_sink(make_local_store(folder), settings, options);
  };
  return address;
}

}  // namespace

SinkAddress file_address(const Url& url) {
  const bool here = url.host.empty() || equal_ignoring_case(url.host, "localhost");
  if (!here || has_login_or_port(url) || url.path.empty()) {
    throw UsageError{"a file:// sink needs a full path, so its URI starts with three slashes",
                     Fix{"write it like file:///var/lib/feeds/orders"}};
  }
  return folder_address(url, url.path);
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

}  // namespace tailrace
