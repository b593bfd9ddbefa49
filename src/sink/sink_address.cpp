#include "sink/sink_address.h"

#include "base/error.h"
#include "base/text.h"
#include "base/typed_text.h"
#include "base/url.h"
#include "sink/file/file_address.h"
#include "sink/kafka/kafka_address.h"
#include "sink/mysql/mysql_sink.h"
#include "sink/s3/s3_address.h"
#include "sink/webhook/webhook_address.h"

namespace tailrace {

SinkAddress parse_sink_address(std::string_view uri, std::string_view external_io_dir,
                               bool is_foreign) {
  const Fix known{
      "use file:///folder, nodelocal://1/folder, s3://bucket/prefix, kafka://host:port, "
      "webhook-https://host/path or mysql://user@host/db"};
  if (uri.find("://") == std::string_view::npos) {
    throw UsageError{"the sink URI does not start with a scheme", known};
  }
  const bool is_kafka = equal_ignoring_case(cut(trim_typed(uri), ':').before, "kafka");
  const Url url = parse_url(uri, "the sink URI", is_kafka ? Hosts::several : Hosts::one);
  if (is_kafka) return kafka::sink_address(url);
  if (url.scheme == "webhook-https" || url.scheme == "webhook-http") {
    return webhook_address(url, trim_typed(uri));
  }
  if (url.scheme == "mysql" || url.scheme == "mariadb") {
    return mysql::sink_address(mysql::Target::of(url, is_foreign));
  }
  if (url.scheme == "file") return file_address(url);
  if (url.scheme == "nodelocal") return nodelocal_address(url, external_io_dir);
  if (url.scheme == "s3" || url.scheme == "experimental-s3") return s3_address(url);
  throw UsageError{"tailrace has no sink for " + url.scheme + "://", known};
}

}  // namespace tailrace
