#include "migrate/adopt/succession.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "base/typed_text.h"
#include "base/url.h"
#include "feed/option_values.h"

namespace tailrace::migrate {
namespace {

// A record's time is its statement's start, so its commit may be this much later and still be met.
constexpr Duration slowest_transaction = std::chrono::minutes{1};

std::string sink_uri(const KafkaAccess& kafka) {
  const auto setting = [&](const std::string& name) {
    return kafka.settings.contains(name) ? kafka.settings.at(name) : "";
  };
  const auto certificate = [&](const std::string& name) {
    const std::string file = setting(name + ".location");
    return percent_encode(to_base64(file.empty() ? setting(name + ".pem") : read_typed_file(file)));
  };
  const std::string protocol = lower_case(setting("security.protocol"));
  std::vector<std::string> parameters;
  const auto add_secret = [&](const std::string& name) {
    parameters.push_back(name + "=redacted");
    log::warn("put the value of {} into the sink's URI, where it reads 'redacted'", name);
  };
  if (protocol.ends_with("ssl")) {
    parameters.emplace_back("tls_enabled=true");
    if (const std::string ca = certificate("ssl.ca"); !ca.empty())
      parameters.push_back("ca_cert=" + ca);
    if (!(setting("ssl.key.pem") + setting("ssl.key.location") + setting("ssl.keystore.location"))
             .empty()) {
      for (const char* name : {"client_cert", "client_key"}) add_secret(name);
    }
  }
  if (protocol.starts_with("sasl")) {
    parameters.push_back(fmt::format("sasl_enabled=true&sasl_mechanism={}&sasl_user={}",
                                     setting("sasl.mechanism"),
                                     percent_encode(setting("sasl.username"))));
    add_secret("sasl_password");
  }
  return "kafka://" + kafka.brokers + (parameters.empty() ? "" : "?") + join(parameters, "&");
}

// Decides for one change after another whether the connector has sent it.
class SentChanges {
 public:
  SentChanges(const StoredPlace& place, SentRecords& records) : place_{place}, records_{records} {}

  void begin(const TransactionInfo& transaction) {
    is_counting_ = !std::exchange(has_begun_, true) && place_.is_inside(transaction);
  }

  // The stored place stands even where its records have since been compacted away. Only a record
  // that is there shows its row to be half sent.
  bool has(const Change& change, const std::optional<RecordMark>& mark) {
    if (!change.is_half_of_update || change.kind == Change::Kind::remove) {
      standing_ = is_counting_ ? place_.standing_of(*change.origin) : StoredPlace::Row::unsent;
      is_counting_ = standing_ == StoredPlace::Row::sent;
      is_row_begun_ = mark && records_.has_begun(*mark);
    }
    if (mark && records_.take(*mark)) return true;
    return standing_ == StoredPlace::Row::sent ||
           (standing_ == StoredPlace::Row::last_sent && !is_row_begun_);
  }

 private:
  const StoredPlace& place_;
  SentRecords& records_;
  bool has_begun_ = false;
  bool is_counting_ = false;
  bool is_row_begun_ = false;
  StoredPlace::Row standing_ = StoredPlace::Row::unsent;
};

}  // namespace

Succession::Succession(Source& source, TableChoice choice, std::string envelope,
                       const Properties& config)
    : source_{source},
      choice_{std::move(choice)},
      // Neither program tells its consumers of a TRUNCATE.
      options_{{"envelope", std::move(envelope)}, {"on_truncate", "skip"}} {
  const TableFilter& filter = choice_.filter;
  if (!config.empty()) options_["envelope_config"] = spelling(config);
  if (!filter.excluded_tables.empty())
    options_["exclude_tables"] = spelling(filter.excluded_tables);
  if (!filter.excluded_columns.empty())
    options_["exclude_columns"] = spelling(filter.excluded_columns);
  shape_ = changefeed_options(options_, SinkKind::kafka).shape;
}

std::unique_ptr<RowEncoder> Succession::encoder_for(const TableSchema& schema) const {
  return make_row_encoder(with_unlogged_facts(schema, source_), "", shape_);
}

std::set<std::string> Succession::topics() const {
  std::set<std::string> all;
  for (const TableName& table : choice_.tables) all.merge(borrowed_topics(shape_, table));
  return all;
}

std::optional<RecordMark> Succession::mark_of(const Change& change) try {
  std::unique_ptr<RowEncoder>& encoder = encoders_[change.schema];
  if (!encoder) encoder = encoder_for(*change.schema);
  const Routing* routing = encoder->route(change);
  if (routing == nullptr) return std::nullopt;
  Buffer key;
  Buffer value;
  encoder->append_key(key, change);
  encoder->append_value(value, change, {});
  return RecordMark::of(routing->topic, key.view(), value.view());
} catch (const DecodeError&) {
  return std::nullopt;  // The feed will say so when it comes to that row.
}

void Succession::find_cursor(const StoredPlace& place, SentRecords& sent) {
  if (place.start.xa_from) {
    throw Error{"an XA transaction is prepared and not settled at the stored position",
                Fix{"start the connector again, and stop it once it is past that commit"}};
  }
  source_.prepare(choice_.filter, {.mode = place.start.coordinate.mode()});
  const Coordinate end = source_.resolve(Now{}, place.start.coordinate.mode()).coordinate;
  const std::unique_ptr<Stream> stream = source_.stream(
      {place.start}, {.filter = choice_.filter, .before_images = true, .origins = true});

  SentChanges changes{place, sent};
  Position cursor = place.start;
  bool has_read_topics = false;
  bool has_gap = false;
  std::uint64_t repeats = 0;
  for (bool is_done = false; !is_done && !stream->has_reached(end);) {
    Transaction* transaction = stream->advance(Deadline::max()).transaction;
    if (transaction == nullptr) continue;
    const WallTime committed = transaction->info().commit_time;
    changes.begin(transaction->info());
    while (const Change* change = transaction->next()) {
      if (change->kind == Change::Kind::notice) {
        has_gap |= !change->notice->is_ddl();  // The feed must meet it, and pause.
        continue;
      }
      if (!std::exchange(has_read_topics, true)) {
        sent.read_back_to(std::min(
            committed, WallTime{std::chrono::seconds{change->origin->event.unix_seconds}}));
      }
      const std::optional<RecordMark> mark = mark_of(*change);
      const bool is_sent = changes.has(*change, mark);
      // Half of an update that has no record of its own goes with the other half.
      if (!mark && change->is_half_of_update && change->kind == Change::Kind::remove) continue;
      has_gap |= !is_sent;
      if (!has_gap) cursor = stream->position();
      if (has_gap && mark && (is_sent || sent.has_begun(*mark))) ++repeats;
    }
    is_done = has_gap && committed - slowest_transaction > sent.newest();
  }
  if (repeats != 0) {
    log::warn(
        "at least {} of the changes after the cursor are in Kafka already, and will be sent "
        "again: the connector did not finish the ones before them",
        repeats);
  }
  options_["cursor"] = cursor.text();
}

std::string Succession::statement(const KafkaAccess& kafka) const {
  std::vector<std::string> tables;
  for (const TablePattern& pattern : choice_.filter.tables) tables.push_back(pattern.text());
  return fmt::format("CREATE CHANGEFEED FOR TABLE {} INTO {} WITH {};", join(tables, ", "),
                     string_literal(sink_uri(kafka)), to_text(options_));
}

}  // namespace tailrace::migrate
