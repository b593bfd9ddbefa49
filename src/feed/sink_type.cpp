#include "feed/sink_type.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "feed/dead_letters.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

// CockroachDB's options that mean nothing here. They are taken, so that its statements run.
struct IdleOptions {
  std::string_view names;
  std::string_view reason;
};

constexpr IdleOptions idle_options[] = {
    {"gc_protect_expires_after protect_data_from_gc_on_pause",
     "the source alone decides how long it keeps its binlog, also while a feed is paused"},
    {"hibernation_polling_frequency lagging_ranges_polling_interval lagging_ranges_threshold "
     "range_distribution_strategy",
     "a feed reads one log, and no ranges"},
    {"execution_locality", "a job may run on any node"},
    {"ignore_disable_changefeed_replication", "a feed gets every change that is in the binlog"},
    {"pubsub_sink_config", "the sink is not Pub/Sub"},
    {"split_column_families", "a table has no column families"},
    {"unordered", "order is kept for each key, with key_column too"},
};

std::optional<std::string_view> why_idle(std::string_view name) {
  for (const auto& [names, reason] : idle_options) {
    if (std::ranges::count(split(names, ' '), name) != 0) return reason;
  }
  return std::nullopt;
}

std::vector<OptionName> known_options() {
  std::vector<OptionName> known = FeedOptions::names();
  for (const IdleOptions& idle : idle_options) {
    for (const std::string_view name : split(idle.names, ' ')) known.push_back({name});
  }
  for (const SinkType& type : sink_types()) {
    for (const OptionName& option : type.options) {
      if (std::ranges::count(known, option.name, &OptionName::name) == 0) known.push_back(option);
    }
  }
  return known;
}

std::optional<OptionName> find_option(std::span<const OptionName> among, std::string_view name) {
  const auto found = std::ranges::find(among, name, &OptionName::name);
  return found == among.end() ? std::nullopt : std::optional{*found};
}

bool is_secret(std::string_view name) {
  const std::optional<OptionName> option = find_option(known_options(), name);
  return !option || option->use == OptionName::Use::secret ||
         option->use == OptionName::Use::secret_everywhere;
}

void require_option(std::string_view name, bool is_tail) {
  std::vector<std::string> names;
  for (const OptionName& option : known_options()) {
    const bool applies = !is_tail || option.use >= OptionName::Use::everywhere;
    if (applies && !why_idle(option.name)) names.emplace_back(option.name);
    if (option.name != name) continue;
    if (applies) return;
    throw UsageError{fmt::format("the option {} does not apply to tail", name),
                     Fix{option.tail_flag.empty() ? "leave it out, or make a changefeed with `run`"
                                                  : fmt::format("use {}", option.tail_flag)}};
  }
  const std::string cause = "unknown option " + quoted_excerpt(name);
  if (const auto meant = nearest(name, names)) {
    throw UsageError{fmt::format("{}; did you mean {}?", cause, *meant)};
  }
  throw UsageError{cause, Fix{fmt::format("choose from {}; quote a value that holds a comma",
                                          join(names, ", "))}};
}

void fit_routing(const OptionList& given, std::string_view title, FeedOptions& feed) {
  SinkTraits& traits = feed.sink;
  if (traits.keeps_tables)
    refuse_any(given, "topic_column transaction_markers virtual_columns schema_change_events",
               title);
  if (!traits.orders_by_key) refuse_any(given, "key_column", title);
  if (!traits.has_headers) refuse_any(given, "headers_json_column_name", title);
  if (!traits.tells_gaps)
    refuse_any(given, "transaction_markers", "a format or an envelope that has only rows");
  // A removal is routed by its old row.
  traits.needs_before_images |= feed.routing.names_a_column();
  traits.needs_unlogged_facts |= feed.routing.virtual_columns != VirtualColumns::sent;
}

// An identity is a path, and perhaps a space and the service that it is at.
bool is_within(std::string_view inner, std::string_view outer) {
  const auto folder = [](std::string_view identity) {
    const std::string path{identity.substr(0, identity.rfind(" at "))};
    return fmt::format("{} {}{}", identity.substr(path.size()), path,
                       path.ends_with('/') ? "" : "/");
  };
  return folder(inner).starts_with(folder(outer));
}

DeadLetterPlace plan_dead_letters(const SinkAddress& sink, const FeedOptions& feed) try {
  const SinkAddress place = sink.parse_other(feed.dead_letters_uri);
  FeedOptions own;
  place.plan({}, own);
  if (!own.sink.writes_files) {
    throw UsageError{fmt::format("it leads to {}", place.title),
                     Fix{"give a folder or a bucket, where a row of any size fits"}};
  }
  if (is_within(place.identity, sink.identity)) {
    throw UsageError{"it is inside the sink, whose readers would take its files for the feed's",
                     Fix{"give a folder beside the sink's"}};
  }
  OptionList shape{{"topic_in_value", {}}, {"updated", {}}};
  if (feed.sink.needs_before_images) shape["diff"];
  return {place.identity, place.plan(shape, own).open};
} catch (const UsageError& error) {
  throw std::make_from_tuple<UsageError>(about_dead_letters(error));
}

FeedPlan plan(const SinkAddress& sink, const OptionList& given, bool is_tail) {
  for (const auto& [name, value] : given) {
    require_option(name, is_tail);
    if (why_idle(name)) continue;
    if (!find_option(FeedOptions::names(), name) && !find_option(sink.options, name)) {
      refuse_any(given, name, sink.title);
    }
  }
  FeedPlan planned{FeedOptions::read(given, is_tail)};
  planned.sink = sink.plan(given, planned.options);
  std::ranges::move(idle_option_notices(given), std::back_inserter(planned.sink.notices));
  fit_routing(given, sink.title, planned.options);
  // A table that lacks a row cannot take the later changes to it.
  if (planned.options.sink.applies_ddl || !sink.parse_other)
    refuse_any(given, "dead_letters", sink.title);
  if (given.contains("dead_letters"))
    planned.options.dead_letters = plan_dead_letters(sink, planned.options);
  if (is_tail) refuse_delivered_cascades(given, planned.options, sink.title);
  return planned;
}

}  // namespace

void refuse_delivered_cascades(const OptionList& given, const FeedOptions& options,
                               std::string_view title) {
  if (options.on_cascade != OnGap::deliver || !given.contains("on_cascade")) return;
  throw UsageError{fmt::format("on_cascade = 'deliver' cannot be used with {}, which keeps no "
                               "index of the rows",
                               title),
                   Fix{"choose 'gap' or 'skip', or make a changefeed with a sink"}};
}

SinkAddress SinkType::own(SinkAddress address) const {
  address.title = title;
  address.options = options;
  return address;
}

std::vector<SinkType>& sink_types() {
  static std::vector<SinkType> types;
  return types;
}

SinkAddress parse_sink_address(std::string_view uri, std::string_view external_io_dir,
                               bool is_foreign) {
  const bool has_scheme = uri.find("://") != std::string_view::npos;
  const std::string scheme = lower_case(cut(trim_typed(uri), ':').before);
  std::vector<std::string> examples;
  for (const SinkType& type : sink_types()) {
    if (has_scheme && std::ranges::count(type.schemes, scheme) != 0) {
      SinkAddress address = type.own(type.parse({uri, external_io_dir, is_foreign}));
      address.parse_other = [folder = std::string{external_io_dir}, is_foreign](auto other) {
        return parse_sink_address(other, folder, is_foreign);
      };
      return address;
    }
    examples.emplace_back(type.example);
  }
  const std::string last = examples.back();
  examples.pop_back();
  throw UsageError{has_scheme
                       ? "tailrace has no sink for " + parse_url(uri, "the sink URI").scheme + "://"
                       : "the sink URI does not start with a scheme",
                   Fix{fmt::format("use {} or {}", join(examples, ", "), last)}};
}

FeedPlan plan_feed(const SinkAddress& sink, const OptionList& given) {
  return plan(sink, given, false);
}

FeedPlan plan_tail(const SinkAddress& sink, const OptionList& given) {
  return plan(sink, given, true);
}

OptionList defining_options(const SinkAddress& sink, const OptionList& given) {
  const auto spelled = [&](const OptionList& options) {
    FeedPlan planned = plan_feed(sink, options);
    planned.sink.spelled.merge(planned.options.spelled());
    return planned.sink.spelled;
  };
  // The cursor moves the defaults of `initial_scan` and `coordinates`.
  const auto [cursor, after_cursor] = given.equal_range("cursor");
  OptionList defaults = spelled({cursor, after_cursor});
  defaults.erase("cursor");

  OptionList defining;
  std::ranges::set_difference(spelled(given), defaults, std::inserter(defining, defining.end()));
  for (auto& [name, value] : defining) {
    const auto typed = given.find(name);
    if (value == "" && (typed == given.end() || !typed->second)) value.reset();
  }
  return defining;
}

std::vector<std::string> idle_option_notices(const OptionList& given) {
  std::vector<std::string> notices;
  for (const auto& [name, value] : given) {
    if (const auto reason = why_idle(name))
      notices.push_back(fmt::format("the option {} has no effect: {}", name, *reason));
  }
  return notices;
}

void require_known_option(std::string_view name) { require_option(name, false); }

OptionList without_secrets(OptionList options) {
  std::erase_if(options, [](const auto& option) { return is_secret(option.first); });
  return options;
}

std::string to_text(const OptionList& options) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : options) {
    std::string& part = parts.emplace_back(name);
    if (value) part += " = " + string_literal(is_secret(name) ? "redacted" : *value);
  }
  return join(parts, ", ");
}

}  // namespace tailrace
