#include "compat/adopt/avro_registry.h"

#include <fmt/core.h>

#include <optional>

#include "base/log.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::migrate {
namespace {

// They change nothing in what the converters make of Debezium's records.
constexpr std::string_view idle_avro_settings =
    "enhanced.avro.schema.support schemas.cache.config max.schemas.per.subject "
    "latest.compatibility.strict apicurio.registry.check-period-ms apicurio.registry.retry-count "
    "apicurio.registry.retry-backoff-ms apicurio.registry.auto-register.if-exists";

std::string take_literal(Settings& settings, const std::string& name) {
  std::string value = settings.take_text(name).value_or("");
  if (value.find("${") == std::string::npos) return value;
  throw Error{name + " has a ${placeholder}",
              Fix{"adopt from a copy of the file that has its value"}};
}

std::string registry_url(const Url& url, std::string_view password) {
  const std::string login =
      url.user.empty() ? "" : percent_encode(url.user) + ":" + percent_encode(password) + "@";
  return fmt::format("{}://{}{}{}", url.scheme, login, url.endpoints.at(0).text(),
                     percent_encode(url.path, "/"));
}

}  // namespace

AvroRegistry::Address AvroRegistry::take_address(Settings& settings,
                                                 const debezium::AvroSettings& of) {
  const std::string prefix = of.side + ".converter.";
  for (const std::string_view name : split(idle_avro_settings, ' '))
    std::ignore = settings.take_text(prefix + std::string{name});
  const std::string name = prefix + (of.is_apicurios ? "apicurio" : "schema") + ".registry.url";
  const std::string urls = take_literal(settings, name);
  if (urls.empty()) throw Error{name + " is not set", Fix{"set it where the converter is named"}};
  const Cut first = cut(urls, ',');
  if (first.after) log::warn("the feed will use only the first of the URLs in {}", name);
  Url url = parse_url(first.before, name);
  if (url.host.empty()) throw Error{name + " names no host", Fix{"write it like http://host:8081"}};
  while (url.path.ends_with('/')) url.path.pop_back();

  if (of.is_apicurios) {
    url.user = take_literal(settings, prefix + "apicurio.auth.username");
    url.password = take_literal(settings, prefix + "apicurio.auth.password");
    return {std::move(url), true};
  }
  const std::string login = take_literal(settings, prefix + "basic.auth.user.info");
  const std::string older = take_literal(settings, prefix + "schema.registry.basic.auth.user.info");
  if (settings.take_choice<bool>(prefix + "basic.auth.credentials.source", {"URL", "USER_INFO"})) {
    const Cut user = cut(older.empty() ? login : older, ':');
    url.user = user.before;
    url.password = user.after.value_or("");
  }
  return {std::move(url), false};
}

AvroRegistry::AvroRegistry(Settings& settings, const debezium::Config& config) {
  std::ignore = settings.take_text("sanitize.field.names");  // Avro takes no other names.
  for (const debezium::Config::Converter* side : {&config.key, &config.value}) {
    if (side->kind != debezium::Config::Converter::Kind::avro) continue;
    Address own = take_address(settings, side->avro);
    if (!address_.url.host.empty() && registry_url(own.url, "") != registry_url(address_.url, "")) {
      throw Error{"the converters of keys and of values name different registries or users",
                  Fix{"a feed has one registry; if they are the same, spell them alike"}};
    }
    address_ = std::move(own);
  }
}

void AvroRegistry::connect(const std::stop_token& stop) {
  Url& url = address_.url;
  const auto probe = [&] {
    client_ = std::make_shared<avro::Registry>(
        avro::RegistryAddress::parse(registry_url(url, url.password.value_or(""))), stop);
    client_->keep_unchanged();
    client_->probe();
  };
  if (!address_.is_apicurios) return probe();
  // Apicurio speaks Confluent's protocol beside its own, in a version that goes with its release.
  const std::string root = url.path.substr(0, url.path.rfind("/apis/"));
  try {
    url.path = root + "/apis/ccompat/v7";
    probe();
  } catch (const FormatFault&) {
    url.path = root + "/apis/ccompat/v6";
    probe();
  }
}

std::string AvroRegistry::shown_url() const {
  if (!address_.url.user.empty())
    log::warn("put the password into confluent_schema_registry, where it reads 'redacted'");
  return registry_url(address_.url, "redacted");
}

std::string AvroRegistry::json_of(Bytes record) try {
  ByteReader bytes{record};
  if (bytes.empty() || bytes.u8() != 0) return std::string{record};
  const auto id = static_cast<std::uint32_t>(bytes.uint_be(4));
  auto reader = readers_.find(id);
  if (reader == readers_.end()) reader = readers_.emplace(id, client_->schema_of(id)).first;
  return reader->second.json_of(bytes.rest());
} catch (const DecodeError&) {
  return std::string{record};
}

}  // namespace tailrace::migrate
