#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/net/http_client.h"
#include "format/avro/schema_outline.h"
#include "format/message.h"

namespace tailrace::avro {

// The option confluent_schema_registry.
struct RegistryAddress {
  std::string url;   // Without the login and the parameters.
  std::string name;  // For messages: the host and the port.
  std::string authorization;
  TlsSettings tls;
  Duration timeout = std::chrono::seconds{30};

  // Throws UsageError, which quotes none of `text`.
  [[nodiscard]] static RegistryAddress parse(std::string_view text);
};

// A client of Confluent's schema registry, for one run of a feed. Used from one thread.
//
// Calls throw TransientError while the registry is down or busy, Refused for a schema that it does
// not take, and FormatFault for any other answer.
class Registry {
 public:
  // What the sink calls one of the feed's topics.
  using TopicNamer = std::function<std::string(std::string_view)>;
  // Resolved messages and table events share the subject of their table's rows. A `registered`
  // schema is one for rows that somebody else has to register.
  enum class Use { rows, control, registered };

  Registry(RegistryAddress address, std::stop_token stop, TopicNamer topic_of = {});

  // Proves that a registry answers, and takes our login.
  void probe();

  // Registers `schema`, unless the subject has it.
  [[nodiscard]] std::uint32_t id_of(const std::string& subject, const std::string& schema,
                                    Use use = Use::rows);
  [[nodiscard]] std::string schema_of(std::uint32_t id);

  // From now on, a schema that the registry lacks is not registered. It gets an id that no registry
  // gives, and that only `schema_of` knows.
  void keep_unchanged() { is_read_only_ = true; }

  [[nodiscard]] std::string topic_of(std::string_view feed_topic) const {
    return topic_of_ ? topic_of_(feed_topic) : std::string{feed_topic};
  }

 private:
  struct Version {
    std::int64_t number = 0;
    SchemaOutline outline;
    bool is_latest = true;
  };

  [[nodiscard]] std::optional<std::uint32_t> find(const std::string& subject,
                                                  const std::string& schema);
  [[nodiscard]] std::uint32_t add(const std::string& subject, const std::string& schema, Use use);
  [[nodiscard]] Refused unregistered(const std::string& subject, const std::string& schema);
  [[nodiscard]] std::optional<Version> last_for_rows(const std::string& subject);
  [[nodiscard]] bool is_compatible(const std::string& subject, const std::string& schema,
                                   const Version& with);
  [[nodiscard]] bool reads_as(std::uint32_t id, const std::string& schema);
  [[nodiscard]] Refused incompatible(const std::string& subject, const std::string& schema,
                                     const std::optional<Version>& last) const;

  // A GET, or with a `schema` a POST. Returns a 200, or an answer with one of the `expected`.
  [[nodiscard]] HttpResponse ask(const std::string& path, std::string_view schema,
                                 std::initializer_list<int> expected);

  RegistryAddress address_;
  HttpClient http_;
  TopicNamer topic_of_;
  bool is_read_only_ = false;
  std::vector<std::string> unregistered_;  // Of a read-only client, in the order of their ids.
  // By a digest of the subject and the schema.
  std::map<std::string, std::uint32_t> ids_;
  // Each row of a transaction that is skipped would ask again.
  std::optional<std::pair<std::string, Refused>> last_refusal_;
};

// For the sink of one run: `shape` with its registry, if its format has one. Throws UsageError if
// none is named.
[[nodiscard]] MessageShape with_registry(MessageShape shape, const std::stop_token& stop,
                                         Registry::TopicNamer topic_of);

}  // namespace tailrace::avro
