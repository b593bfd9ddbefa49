#include "sink/sink_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/json_settings.h"
#include "base/text.h"

namespace tailrace {
namespace {

FlushLimits read_flush(JsonSettings& flush) {
  FlushLimits limits{flush.take_count("Messages").value_or(0),
                     flush.take_count("Bytes").value_or(0),
                     flush.take_duration("Frequency").value_or(Duration{})};
  if ((limits.messages > 1 || limits.bytes != 0) && limits.frequency == Duration{}) {
    flush.refuse("Frequency", "a duration such as \"1s\", as there is a limit of size");
  }
  return limits;
}

int read_acks(JsonSettings& config) {
  const std::string acks = lower_case(config.take_text("RequiredAcks").value_or("all"));
  if (acks == "all" || acks == "-1") return -1;
  if (acks == "one" || acks == "1") return 1;
  if (acks == "none" || acks == "0") return 0;
  config.refuse("RequiredAcks", "ALL, ONE or NONE");
}

}  // namespace

KafkaConfig KafkaConfig::parse(std::string_view json) {
  JsonSettings settings{json, "kafka_sink_config"};
  KafkaConfig config;
  if (std::optional<JsonSettings> flush = settings.take_group("Flush")) {
    config.flush = read_flush(*flush);
    config.flush.messages = flush->take_count("MaxMessages").value_or(config.flush.messages);
    flush->refuse_the_rest();
  }
  config.required_acks = read_acks(settings);
  config.compression = lower_case(settings.take_text("Compression").value_or("none"));
  if (const std::vector<std::string> codecs{"none", "gzip", "snappy", "lz4", "zstd"};
      std::ranges::count(codecs, config.compression) == 0) {
    settings.refuse("Compression", "NONE, GZIP, SNAPPY, LZ4 or ZSTD");
  }
  if (const auto level = settings.take_text("CompressionLevel")) {
    config.compression_level = parse_number<std::int64_t>(*level);
    if (config.compression_level < -1 || config.compression_level > 12) {
      settings.refuse("CompressionLevel", "a number from -1 to 12");
    }
  }
  config.client_id = settings.take_text("ClientID").value_or(config.client_id);
  std::ignore = settings.take_text("Version");  // The brokers are asked for theirs.
  settings.refuse_the_rest();
  return config;
}

WebhookConfig WebhookConfig::parse(std::string_view json) {
  JsonSettings settings{json, "webhook_sink_config"};
  WebhookConfig config;
  if (std::optional<JsonSettings> flush = settings.take_group("Flush")) {
    config.flush = read_flush(*flush);
    if (config.flush.frequency == Duration{}) config.flush.messages = 1;
    flush->refuse_the_rest();
  }
  if (std::optional<JsonSettings> retry = settings.take_group("Retry")) {
    if (const auto most = retry->take_text("Max")) {
      const auto count = equal_ignoring_case(*most, "inf") ? std::optional{UINT64_MAX}
                                                           : parse_number<std::uint64_t>(*most);
      if (!count) retry->refuse("Max", "a count, or \"inf\"");
      config.max_retries = *count;
    }
    config.backoff = retry->take_duration("Backoff").value_or(config.backoff);
    retry->refuse_the_rest();
  }
  settings.refuse_the_rest();
  return config;
}

std::map<std::string, std::string> parse_extra_headers(std::string_view json) {
  std::map<std::string, std::string> headers = JsonSettings{json, "extra_headers"}.take_all_text();
  for (const auto& [name, value] : headers) {
    const auto is_odd = [](unsigned char c) { return c <= ' ' || c >= 0x7f || c == ':'; };
    if (name.empty() || std::ranges::any_of(name, is_odd) ||
        value.find_first_of(Bytes{"\r\n\0", 3}) != std::string::npos) {
      throw UsageError{"extra_headers has a name or a value that no header can have",
                       Fix{"leave out line breaks, and in names also spaces and colons"}};
    }
  }
  return headers;
}

}  // namespace tailrace
