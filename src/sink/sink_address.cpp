#include "sink/sink_address.h"

#include "base/error.h"
#include "base/url.h"
#include "sink/file/file_address.h"
#include "sink/s3/s3_address.h"

namespace tailrace {

SinkAddress parse_sink_address(std::string_view uri, std::string_view external_io_dir) {
  const Fix known{"use file:///folder, nodelocal://1/folder or s3://bucket/prefix"};
  if (uri.find("://") == std::string_view::npos) {
    throw UsageError{"the sink URI does not start with a scheme", known};
  }
  const Url url = parse_url(uri, "the sink URI");
  if (url.scheme == "file") return file_address(url);
  if (url.scheme == "nodelocal") return nodelocal_address(url, external_io_dir);
  if (url.scheme == "s3" || url.scheme == "experimental-s3") return s3_address(url);
  throw UsageError{"tailrace has no sink for " + url.scheme + "://", known};
}

}  // namespace tailrace
