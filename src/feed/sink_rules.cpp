#include "feed/sink_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {
namespace {

constexpr Duration quick_row_gap = std::chrono::milliseconds{100};

std::string_view sink_words(std::optional<SinkKind> sink) {
  constexpr std::string_view words[] = {"files or S3", "Kafka", "a webhook", "a MySQL sink"};
  return sink ? words[static_cast<std::size_t>(*sink)] : "a changefeed that has no INTO";
}

void require_key_in_value(MessageShape& shape, SinkKind sink) {
  if (shape.envelope == Envelope::row || shape.envelope == Envelope::key_only) {
    throw UsageError{
        fmt::format("the envelopes row and key_only cannot be written to {}", sink_words(sink)),
        Fix{"use envelope = 'wrapped' or envelope = 'bare'"}};
  }
  shape.key_in_value = shape.format == Format::json;
}

void fit_to_kafka(const FeedOptions& options, const OptionList& given) {
  const Envelope envelope = options.shape.envelope;
  if (envelope == Envelope::row || envelope == Envelope::key_only) {
    refuse_any(given, "key_in_value topic_in_value", "the envelopes row and key_only");
  }
  if (options.sink.delivery == Delivery::exactly_once && options.sink.kafka.required_acks != -1) {
    throw UsageError{"delivering exactly once needs RequiredAcks to be ALL",
                     Fix{"leave it out of kafka_sink_config, or add delivery = 'at_least_once'"}};
  }
}

}  // namespace

void refuse_any(const OptionList& given, std::string_view names, std::string_view setting) {
  for (const std::string_view name : split(names, ' ')) {
    if (!given.contains(name)) continue;
    throw UsageError{fmt::format("the option {} cannot be used with {}", name, setting),
                     Fix{"leave out one of the two"}};
  }
}

void refuse_gap_messages(const FeedOptions& options, std::string_view setting) {
  if (options.on_cascade != OnGap::gap && options.on_truncate != OnGap::gap) return;
  throw UsageError{
      fmt::format("{} = 'gap' cannot be used with {}",
                  options.on_cascade == OnGap::gap ? "on_cascade" : "on_truncate", setting),
      Fix{"choose 'pause' or 'skip', which need no gap message"}};
}

void require_own_options(const OptionList& given, std::optional<SinkKind> sink) {
  const auto only_for = [&](std::initializer_list<SinkKind> sinks, std::string_view names) {
    if (std::ranges::count(sinks, sink) == 0) refuse_any(given, names, sink_words(sink));
  };
  only_for({SinkKind::storage, SinkKind::webhook}, "compression");
  only_for({SinkKind::kafka, SinkKind::webhook}, "extra_headers");
  only_for({SinkKind::kafka}, "kafka_sink_config partition_alg delivery");
  only_for({SinkKind::webhook}, "webhook_sink_config webhook_auth_header webhook_client_timeout");
}

void fit_to_sink(FeedOptions& options, const OptionList& given, SinkKind sink) {
  require_own_options(given, sink);
  if (options.shape.format == Format::csv) options.sink.extension = ".csv";
  switch (sink) {
    case SinkKind::storage: return require_key_in_value(options.shape, sink);
    case SinkKind::kafka: fit_to_kafka(options, given); break;
    case SinkKind::webhook:
      require_key_in_value(options.shape, sink);
      options.shape.topic_in_value = options.shape.key_in_value;
      break;
    case SinkKind::mysql:
      refuse_any(given,
                 "format envelope updated mvcc_timestamp diff position key_in_value topic_in_value "
                 "resolved ddl scan_markers schema_change_policy",
                 sink_words(sink));
      refuse_gap_messages(options, sink_words(sink));
      options.full_table_name = true;
      options.sink.connections = options.scan_parallelism;
      break;
  }
  // A commit sends the open batch, so it must not come before that is due.
  options.min_checkpoint_frequency = options.min_checkpoint_frequency.value_or(std::max(
      {quick_row_gap, options.sink.webhook.flush.frequency, options.sink.kafka.flush.frequency}));
}

}  // namespace tailrace
