#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/wait.h"

// The statement's options that concern a sink. Parsers throw UsageError.
namespace tailrace {

enum class SinkKind { storage, kafka, webhook, mysql };
enum class Compression { none, gzip, zstd };
enum class Delivery { exactly_once, at_least_once };
enum class PartitionAlgorithm { fnv1a, murmur2 };

// When a batch goes out: at the first of these that is reached. Zero is no limit.
struct FlushLimits {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  Duration frequency{};
};

struct KafkaConfig {
  FlushLimits flush;
  int required_acks = -1;
  std::string compression = "none";
  std::optional<std::int64_t> compression_level;
  std::string client_id = "tailrace";

  [[nodiscard]] static KafkaConfig parse(std::string_view json);
};

struct WebhookConfig {
  FlushLimits flush{.messages = 1000, .bytes = 1 << 20};
  std::uint64_t max_retries = 3;
  Duration backoff = std::chrono::milliseconds{500};

  [[nodiscard]] static WebhookConfig parse(std::string_view json);
};

// Its errors quote nothing, as the values may be secrets.
[[nodiscard]] std::map<std::string, std::string> parse_extra_headers(std::string_view json);

struct SinkOptions {
  std::string extension = ".ndjson";  // Of the format, without the compression's.
  Compression compression = Compression::none;
  std::map<std::string, std::string> extra_headers;

  KafkaConfig kafka;
  Delivery delivery = Delivery::exactly_once;
  PartitionAlgorithm partition_algorithm = PartitionAlgorithm::fnv1a;

  WebhookConfig webhook;
  std::string authorization;
  Duration client_timeout = std::chrono::seconds{3};

  unsigned connections = 2;  // To MySQL, while chunks load.
};

}  // namespace tailrace
