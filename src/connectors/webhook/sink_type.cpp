// Webhooks as a kind of sink: their URI and options.

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/webhook/request_pool.h"
#include "feed/sink_type.h"

namespace tailrace {

namespace {

constexpr std::string_view webhook_title = "a webhook";

void read_config(const Setting& option, WebhookOptions& options) {
  Settings config{option.text("{...}"), option.name};
  if (std::optional<Settings> flush = config.take_group("Flush")) {
    options.flush = FlushLimits::take(*flush);
    if (options.flush.frequency == Duration{}) options.flush.messages = 1;
    flush->refuse_the_rest();
  }
  if (std::optional<Settings> retry = config.take_group("Retry")) {
    if (const auto most = retry->take_text("Max")) {
      const auto count = equal_ignoring_case(*most, "inf") ? std::optional{UINT64_MAX}
                                                           : parse_number<std::uint64_t>(*most);
      if (!count) retry->refuse("Max", "a count, or \"inf\"");
      options.max_retries = *count;
    }
    options.backoff = retry->take_duration("Backoff").value_or(options.backoff);
    retry->refuse_the_rest();
  }
  config.refuse_the_rest();
}

void read_authorization(const Setting& option, WebhookOptions& options) {
  options.authorization = trim(option.text("Basic dXNlcjpwYXNz"));
  if (options.authorization.find_first_of("\r\n") == std::string::npos) return;
  throw UsageError{"webhook_auth_header holds a line break", Fix{"write it on one line"}};
}

void read_client_timeout(const Setting& option, WebhookOptions& options) {
  options.client_timeout = option.duration();
  if (options.client_timeout > Duration{}) return;
  throw UsageError{"webhook_client_timeout cannot be zero", Fix{"give a duration such as '10s'"}};
}

void read_headers(const Setting& option, WebhookOptions& options) {
  options.extra_headers = parse_extra_headers(option.text("{...}"));
}

constexpr OptionRule<WebhookOptions> webhook_rules[] = {
    {{"compression"},
     read_word<&WebhookOptions::compression, compression_names>,
     spell_word<&WebhookOptions::compression, compression_names>},
    {{"webhook_sink_config"}, read_config},
    {{"webhook_auth_header", OptionName::Use::secret}, read_authorization},
    {{"webhook_client_timeout"}, read_client_timeout},
    {{"extra_headers", OptionName::Use::secret}, read_headers},
};

SinkPlan plan_webhook(const Receiver& receiver, const OptionList& given, FeedOptions& feed) {
  WebhookOptions options{read_shape(given, feed, "webhook")};
  read_options(webhook_rules, given, options);
  options.shape.put_key_in_value(webhook_title);
  // An enriched message names its table in `source`.
  if (options.shape.envelope != Envelope::enriched)
    options.shape.topic_in_value = options.shape.key_in_value;
  options.is_serial = feed.routing.transaction_markers;
  if (given.contains("dead_letters")) options.lone_messages = std::make_shared<std::uint64_t>();
  feed.sink.may_repeat = feed.sink.orders_by_key = true;
  feed.commit_often(options.flush.frequency);
  return {std::bind_front(make_webhook_sink, receiver, options),
          options.shape.spelled(spell_options(webhook_rules, options))};
}

// The path and the parameters reach the receiver as they were typed.
SinkAddress webhook_address(const SinkUri& uri) {
  const Url url = parse_url(uri.text, "the sink URI");
  const std::string_view text = trim_typed(uri.text);
  if (url.host.empty() || !url.user.empty() || url.password) {
    throw UsageError{"a webhook's URI needs a host, and takes no login",
                     Fix{"write it like webhook-https://host/path, with webhook_auth_header"}};
  }
  const std::string scheme = url.scheme.substr(std::string_view{"webhook-"}.size());
  const auto [location, query] = cut(text.substr(url.scheme.size()), '?');
  std::vector<std::string> passed_on;
  for (const std::string_view parameter : split(query.value_or(""), '&')) {
    const bool is_ours = std::ranges::count(tls_parameters, cut(parameter, '=').before) != 0;
    if (is_ours && scheme == "http") {
      throw UsageError{"a webhook-http:// sink takes no TLS parameters",
                       Fix{"use webhook-https://"}};
    }
    if (!is_ours && !parameter.empty()) passed_on.emplace_back(parameter);
  }

  Url rest = url;
  const std::string target =
      scheme + std::string{location} + (passed_on.empty() ? "" : "?") + join(passed_on, "&");
  const Receiver receiver{.url = percent_encode(target, "%:/?&=+,;@!$'()*[]"),
                          .name = url.endpoints.front().text(),
                          .tls = take_tls(rest)};
  // The path, and any of the receiver's own parameters, may be a token.
  std::vector<std::string> secrets;
  for (const auto& [name, value] : url.parameters) {
    if (name != "insecure_tls_skip_verify") secrets.push_back(name);
  }
  const Endpoint place{lower_case(url.host), url.port.value_or(scheme == "http" ? 80 : 443)};
  Url shown = url;
  if (shown.path.size() > 1) shown.path = "/redacted";
  return {.redacted = redacted_uri(shown, secrets),
          .identity = fmt::format("webhook://{}#{}", place.text(),
                                  sha256_hex(percent_encode(url.path, "/"))),
          .plan = std::bind_front(plan_webhook, receiver),
          .has_secret_path = true};
}

}  // namespace

SinkType webhook_sink_type() {
  return {webhook_title,
          {"webhook-https", "webhook-http"},
          "webhook-https://host/path",
          option_names(webhook_rules, shape_options()),
          webhook_address};
}

}  // namespace tailrace
