#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "feed/options.h"
#include "feed/sink.h"

// What a sink's connector declares. Nothing here does I/O, and all of it throws UsageError.
namespace tailrace {

// A sink with its options read.
struct SinkPlan {
  // Makes a sink for one run. A stop cuts its waits between retries short, with Stopped.
  std::function<std::unique_ptr<Sink>(const std::stop_token&)> open;
  OptionList spelled;  // The sink's options, as `spell_options` gives them.
  // What the destination calls a table's topics, if it has topics.
  std::function<std::set<std::string>(const TableName&, std::string_view topic)> topics_of;
  std::vector<std::string> notices;  // For the user: what was given, and has no effect.
};

struct SinkAddress {
  // The URI for showing and storing: secrets read `redacted`.
  std::string redacted;
  // The same for two URIs exactly when they deliver to one place, whatever their credentials,
  // tuning or spelling. Holds no secret.
  std::string identity;
  // Reads the sink's options, and gives the feed its traits and its defaults.
  std::function<SinkPlan(const OptionList&, FeedOptions&)> plan;
  // Reads a URI that an option gives, under the rules that held for this one.
  std::function<SinkAddress(std::string_view)> parse_other;
  std::optional<std::filesystem::path> folder;  // If it writes on this machine.
  // An endpoint of the user's choice that gets requests signed with this machine's credentials.
  std::optional<std::string> implicit_auth_endpoint;
  bool has_secret_path = false;  // So `redacted` is the same for several destinations.
  // These two are its SinkType's.
  std::string_view title;
  std::vector<OptionName> options;
};

struct SinkUri {
  std::string_view text;
  std::string_view external_io_dir;  // Holds the folders that a URI names by a relative path.
  bool is_foreign = false;           // As in SourceOptions.
};

struct SinkType {
  std::string_view title;  // For messages: it follows "cannot be used with".
  std::vector<std::string_view> schemes;
  std::string_view example;
  std::vector<OptionName> options;  // Beside the feed's.
  SinkAddress (*parse)(const SinkUri&);

  // Completes what `parse` gives.
  [[nodiscard]] SinkAddress own(SinkAddress address) const;
};

// Filled once, at the program's start.
[[nodiscard]] std::vector<SinkType>& sink_types();

[[nodiscard]] SinkAddress parse_sink_address(std::string_view uri,
                                             std::string_view external_io_dir = "extern",
                                             bool is_foreign = false);

struct FeedPlan {
  FeedOptions options;
  SinkPlan sink;
};

// Both refuse an unknown option (suggesting the nearest), one that does not apply here, a bad
// value, and options that exclude each other.
[[nodiscard]] FeedPlan plan_feed(const SinkAddress& sink, const OptionList& given);
[[nodiscard]] FeedPlan plan_tail(const SinkAddress& sink, const OptionList& given);
// For a feed without a store. Throws UsageError.
void refuse_delivered_cascades(const OptionList& given, const FeedOptions& options,
                               std::string_view title);

// The options that decide what a feed delivers, and so cannot change when it is resumed, each in
// one spelling and with defaults left out. The others (`resolved`, `on_error`, rates) may.
[[nodiscard]] OptionList defining_options(const SinkAddress& sink, const OptionList& given);

// One for each of CockroachDB's options that mean nothing here. A plan's notices include them.
[[nodiscard]] std::vector<std::string> idle_option_notices(const OptionList& given);

void require_known_option(std::string_view name);
[[nodiscard]] OptionList without_secrets(OptionList options);
// As in a statement: `ddl, resolved = '10s'`. Secrets and unknown options read `redacted`.
[[nodiscard]] std::string to_text(const OptionList& options);

}  // namespace tailrace
