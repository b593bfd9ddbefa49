#include "format/avro/registry.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json.hpp>

#include "base/digest.h"
#include "base/log.h"
#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "format/avro/changefeed_names.h"

namespace tailrace::avro {
namespace {

constexpr std::size_t most_kept_ids = 100'000;
constexpr std::uint32_t first_unregistered_id = 1U << 31;  // A registry's are Java's ints.
// Under one subject: each of the `control_envelopes`, and some versions that were deleted.
constexpr int most_versions_passed = 8;

const Fix check_address{"check confluent_schema_registry; Apicurio's ends in /apis/ccompat/v7"};

// What `take` finds in an answer's JSON.
auto read_answer(const RegistryAddress& from, const HttpResponse& response, auto take) try {
  return take(boost::json::parse(response.body));
} catch (const std::exception&) {  // Boost.JSON throws several kinds.
  throw FormatFault{fmt::format("{} does not answer as a schema registry does", from.name),
                    check_address};
}

std::uint32_t id_in(const boost::json::value& answer) {
  return answer.at("id").to_number<std::uint32_t>();
}

SchemaOutline outline_in(const boost::json::value& answer) {
  return SchemaOutline{answer.at("schema").as_string()};
}

std::string path_of(const std::string& subject) { return "/subjects/" + percent_encode(subject); }

}  // namespace

RegistryAddress RegistryAddress::parse(std::string_view text) {
  Url url = parse_url(text, "confluent_schema_registry");
  if ((url.scheme != "http" && url.scheme != "https") || url.host.empty()) {
    throw UsageError{"confluent_schema_registry takes an http:// or https:// URL",
                     Fix{"write it like https://KEY:SECRET@registry:8081"}};
  }
  std::vector<std::string> known{"timeout"};
  if (url.scheme == "https")
    known.insert(known.end(), tls_parameters.begin(), tls_parameters.end());
  refuse_unknown_parameters(url, known, "schema registry");
  while (url.path.ends_with('/')) url.path.pop_back();

  RegistryAddress address;
  address.name = url.endpoints.front().text();
  address.url = url.scheme + "://" + without_scheme(url);
  address.tls = take_tls(url);
  if (!url.user.empty()) {
    address.authorization = "Basic " + to_base64(url.user + ":" + url.password.value_or(""));
  }
  if (const std::optional<std::string> timeout = url.take("timeout")) {
    const Setting setting{"timeout", timeout, "the schema registry's timeout is not valid"};
    address.timeout = setting.duration();
    if (address.timeout <= Duration{}) setting.refuse("give a duration such as 30s");
  }
  return address;
}

Registry::Registry(RegistryAddress address, std::stop_token stop, TopicNamer topic_of)
    : address_{std::move(address)},
      http_{std::move(stop), address_.tls},
      topic_of_{std::move(topic_of)} {}

// A login that is only for some subjects may not read the settings.
void Registry::probe() {
  const HttpResponse response = ask("/config", "", {403});
  if (response.status != 200) return;
  std::ignore = read_answer(address_, response, [](auto answer) { return answer.as_object(); });
}

std::uint32_t Registry::id_of(const std::string& subject, const std::string& schema, Use use) {
  const std::string digest = sha1(subject + '\n' + schema);
  if (const auto known = ids_.find(digest); known != ids_.end()) return known->second;
  if (last_refusal_ && last_refusal_->first == digest) throw Refused{last_refusal_->second};
  try {
    const std::optional<std::uint32_t> found = find(subject, schema);
    const std::uint32_t id = found ? *found : add(subject, schema, use);
    if (ids_.size() >= most_kept_ids) ids_.clear();
    return ids_[digest] = id;
  } catch (const Refused& refusal) {
    last_refusal_.emplace(digest, refusal);
    throw;
  }
}

std::string Registry::schema_of(std::uint32_t id) {
  if (id >= first_unregistered_id && id - first_unregistered_id < unregistered_.size())
    return unregistered_[id - first_unregistered_id];
  return read_answer(
      address_, ask(fmt::format("/schemas/ids/{}", id), "", {}),
      [](const auto& answer) { return std::string{answer.at("schema").as_string()}; });
}

std::optional<std::uint32_t> Registry::find(const std::string& subject, const std::string& schema) {
  const HttpResponse response = ask(path_of(subject), schema, {404, 422});
  if (response.status != 200) return std::nullopt;
  const std::uint32_t id = read_answer(address_, response, id_in);
  return reads_as(id, schema) ? std::optional{id} : std::nullopt;
}

// A registry compares a new schema with the subject's latest. If that is for resolved messages, it
// has no columns and any change would pass, so we ask about the last one for rows.
std::uint32_t Registry::add(const std::string& subject, const std::string& schema, Use use) {
  if (is_read_only_) {
    unregistered_.push_back(schema);
    return first_unregistered_id + static_cast<std::uint32_t>(unregistered_.size() - 1);
  }
  if (use == Use::registered) throw unregistered(subject, schema);
  const std::optional<Version> last = use == Use::rows ? last_for_rows(subject) : std::nullopt;
  if (last && !last->is_latest && !is_compatible(subject, schema, *last)) {
    throw incompatible(subject, schema, last);
  }
  const HttpResponse response = ask(path_of(subject) + "/versions", schema, {409, 422});
  if (response.status == 409) throw incompatible(subject, schema, last);
  if (response.status == 422) {
    const std::string reason = read_answer(address_, response, [](const auto& answer) {
      return quoted_excerpt(answer.at("message").as_string());
    });
    throw FormatFault{fmt::format("the schema registry at {} takes no schema for {}: {}",
                                  address_.name, subject, reason),
                      Fix{"see the registry's log, and its mode for that subject"}};
  }
  const std::uint32_t id = read_answer(address_, response, id_in);
  if (reads_as(id, schema)) return id;
  throw FormatFault{
      fmt::format("the schema registry at {} gives a schema of {} the id {}, which is of one with "
                  "other fields",
                  address_.name, subject, id),
      Fix{"turn off the registry's canonical or normalized comparison of schemas"}};
}

std::optional<Registry::Version> Registry::last_for_rows(const std::string& subject) {
  std::int64_t next = 0;
  for (int passed = 0; passed < most_versions_passed && (passed == 0 || next > 0); ++passed) {
    const HttpResponse response =
        ask(path_of(subject) + "/versions/" + (passed == 0 ? "latest" : std::to_string(next)), "",
            {404});
    if (response.status == 200) {
      Version version = read_answer(address_, response, [&](const boost::json::value& answer) {
        return Version{answer.at("version").to_number<std::int32_t>(), outline_in(answer),
                       passed == 0};
      });
      const auto fits = [&](std::string_view names) { return version.outline.has_only(names); };
      if (std::ranges::none_of(control_envelopes, fits)) return version;
      next = version.number;
    }
    --next;
  }
  return std::nullopt;
}

bool Registry::is_compatible(const std::string& subject, const std::string& schema,
                             const Version& with) {
  const HttpResponse response =
      ask(fmt::format("/compatibility{}/versions/{}", path_of(subject), with.number), schema, {});
  return read_answer(address_, response,
                     [](const auto& answer) { return answer.at("is_compatible").as_bool(); });
}

// Some registries take schemas for the same whose fields differ in order or in scale. Readers would
// then get wrong values.
bool Registry::reads_as(std::uint32_t id, const std::string& schema) {
  return read_answer(address_, ask(fmt::format("/schemas/ids/{}", id), "", {}), outline_in) ==
         SchemaOutline{schema};
}

Refused Registry::incompatible(const std::string& subject, const std::string& schema,
                               const std::optional<Version>& last) const {
  const std::string changes = last ? SchemaOutline{schema}.changes_since(last->outline) : "";
  return Refused{
      fmt::format("the schema registry at {} finds the new schema of {} incompatible{}",
                  address_.name, subject, changes.empty() ? "" : ": " + changes),
      Fix{fmt::format("once its readers are ready, set the compatibility of the subject {} to NONE "
                      "and let the feed go on, which loses nothing",
                      subject)}};
}

Refused Registry::unregistered(const std::string& subject, const std::string& schema) {
  const std::optional<Version> last = last_for_rows(subject);
  const std::string changes = last ? SchemaOutline{schema}.changes_since(last->outline) : "";
  log::warn("the subject {} needs this schema: {}", subject, schema);
  return Refused{fmt::format("the schema registry at {} lacks the new schema of {}, and the "
                             "converter is set to register none{}",
                             address_.name, subject, changes.empty() ? "" : ": " + changes),
                 Fix{"register the schema that the log shows, and let the feed go on"}};
}

HttpResponse Registry::ask(const std::string& path, std::string_view schema,
                           std::initializer_list<int> expected) {
  constexpr const char* media_type = "application/vnd.schemaregistry.v1+json";
  const std::string body =
      schema.empty() ? "" : boost::json::serialize(boost::json::object{{"schema", schema}});
  HttpRequest request{.method = schema.empty() ? "GET" : "POST",
                      .url = address_.url + path,
                      .body = body,
                      .timeout = address_.timeout};
  request.headers["accept"] = fmt::format("{}, application/json", media_type);
  if (!schema.empty()) request.headers["content-type"] = media_type;
  if (!address_.authorization.empty()) request.headers["authorization"] = address_.authorization;

  const std::string who = "the schema registry at " + address_.name;
  const Fix check_it_is_up{"check that it is up, and confluent_schema_registry"};
  HttpResponse response;
  try {
    response = http_.send(request);
  } catch (const TransientError& error) {
    throw TransientError{fmt::format("cannot reach {}: {}", who, error.what()), check_it_is_up};
  } catch (const Error& error) {
    throw FormatFault{fmt::format("cannot use {}: {}", who, error.what()), error.fix()};
  }
  const int status = response.status;
  if (status == 200 || std::ranges::count(expected, status) != 0) return response;
  const std::string cause =
      fmt::format("{} answers {} to {} {}", who, status, request.method, path);
  if (status >= 500 || status == 429 || status == 408) throw TransientError{cause, check_it_is_up};
  if (status != 401 && status != 403) throw FormatFault{cause, check_address};
  throw FormatFault{cause, Fix{"put a login that may read and write the feed's subjects in "
                               "confluent_schema_registry, like https://KEY:SECRET@host"}};
}

// The option is a secret, so stored options lack it, and reading them must not ask for it.
MessageShape with_registry(MessageShape shape, const std::stop_token& stop,
                           Registry::TopicNamer topic_of) {
  if (shape.format != "avro") return shape;
  if (shape.schema_registry.empty()) {
    throw UsageError{"format = 'avro' needs the option confluent_schema_registry",
                     Fix{"add confluent_schema_registry = 'http://registry:8081'"}};
  }
  shape.registry = std::make_shared<Registry>(RegistryAddress::parse(shape.schema_registry), stop,
                                              std::move(topic_of));
  return shape;
}

}  // namespace tailrace::avro
