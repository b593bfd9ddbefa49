#include "compat/adopt/adoption_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/log.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/gap.h"
#include "feed/options.h"
#include "feed/sink_type.h"
#include "sql/statement.h"

namespace tailrace::migrate {
namespace {

// A record's time is its statement's start, so its commit may be this much later and still be met.
constexpr Duration slowest_transaction = std::chrono::minutes{1};

// A trust store may be the key store too, and the statement must not hold a key.
std::string certificates_in(std::string_view pem) {
  constexpr std::string_view begin = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view end = "-----END CERTIFICATE-----";
  std::string certificates;
  for (std::size_t at = pem.find(begin); at != std::string_view::npos;
       at = pem.find(begin, at + 1)) {
    if (const std::size_t last = pem.find(end, at); last != std::string_view::npos)
      certificates += fmt::format("{}{}\n", pem.substr(at, last - at), end);
  }
  return certificates;
}

std::string sink_uri(const KafkaAccess& kafka) {
  const auto setting = [&](const std::string& name) {
    return kafka::value_in(kafka.settings.config, name);
  };
  const auto certificate = [&](const std::string& name) {
    const std::string file = setting(name + ".location");
    return percent_encode(
        to_base64(certificates_in(file.empty() ? setting(name + ".pem") : read_typed_file(file))));
  };
  const std::string protocol = lower_case(setting("security.protocol"));
  std::vector<std::string> parameters;
  const auto add_secret = [&](const std::string& name) {
    parameters.push_back(name + "=redacted");
    log::warn("put the value of {} into the sink's URI{}, where it reads 'redacted'", name,
              name == "sasl_client_secret" ? " in base64" : "");
  };
  if (protocol.ends_with("ssl")) {
    parameters.emplace_back("tls_enabled=true");
    if (setting("ssl.endpoint.identification.algorithm") == "none") {
      log::warn(
          "tailrace checks the names in the brokers' certificates, which the connector did not; "
          "if they are wrong, the sink's URI needs insecure_tls_skip_verify=true");
    }
    if (const std::string ca = certificate("ssl.ca"); !ca.empty())
      parameters.push_back("ca_cert=" + ca);
    if (!(setting("ssl.key.pem") + setting("ssl.key.location") + setting("ssl.keystore.location"))
             .empty()) {
      for (const char* name : {"client_cert", "client_key"}) add_secret(name);
    }
  }
  if (!kafka.token_login.empty()) {
    if (!protocol.ends_with("ssl")) parameters.emplace_back("tls_enabled=false");
    parameters.emplace_back("sasl_enabled=true");
    for (const auto& [name, value] : kafka.token_login) {
      if (name == "sasl_client_secret") {
        add_secret(name);
      } else {
        parameters.push_back(name + "=" + percent_encode(value));
      }
    }
  } else if (protocol.starts_with("sasl")) {
    parameters.push_back(fmt::format("sasl_enabled=true&sasl_mechanism={}&sasl_user={}",
                                     setting("sasl.mechanism"),
                                     percent_encode(setting("sasl.username"))));
    add_secret("sasl_password");
  }
  return "kafka://" + kafka.brokers + (parameters.empty() ? "" : "?") + join(parameters, "&");
}

// Reads the changes from `cursor` to `end`, while the connector can still be started again to send
// them. Throws Error if the changefeed would miss some, or could not read them. Returns the tables
// that were altered after some of those changes.
std::set<TableName> check_backlog(Source& source, const TableChoice& choice, const Position& cursor,
                                  const Coordinate& end) {
  TableFilter filter = choice.filter;
  if (choice.is_only_todays) filter.tables = {{NamePattern::anything(), NamePattern::anything()}};
  // A position inside a transaction counts the changes of one filter.
  const Position start = choice.is_only_todays ? Position{cursor.coordinate} : cursor;
  const std::unique_ptr<Stream> stream = source.stream({start}, {.filter = filter});
  std::set<TableName> changed;
  std::set<TableName> redefined;
  const auto meet_rows = [&](const TableName& table, const Notice* unreadable) {
    if (!changed.insert(table).second && unreadable == nullptr) return;
    if (!choice.is_wanted(table)) return;
    if (choice.filter.watches(table) && unreadable == nullptr) return;
    throw Error{fmt::format("{} has changes that the connector has not sent, but {}", table.text(),
                            unreadable != nullptr ? unreadable->cause : "it is no longer there"),
                Fix{"start the connector again, and stop it once it has caught up"}};
  };
  while (Transaction* transaction = stream->next_until(end)) {
    while (const Change* change = transaction->next()) {
      if (change->kind != Change::Kind::notice) {
        meet_rows(change->schema->name, nullptr);
      } else if (const Notice& notice = *change->notice; notice.table) {
        using enum Notice::Kind;
        if (notice.kind == rows_unreadable) meet_rows(*notice.table, &notice);
        const bool redefines = notice.kind == altered || notice.kind == columns_changed;
        if (redefines && changed.contains(*notice.table) && choice.filter.watches(*notice.table))
          redefined.insert(*notice.table);
      }
    }
  }
  return redefined;
}

}  // namespace

AdoptionPlan::AdoptionPlan(Source& source, TableChoice choice, std::string envelope,
                           Properties config, const Properties& secrets,
                           const AvroRegistry* registry)
    : source_{source},
      registry_{registry},
      choice_{std::move(choice)},
      config_{std::move(config)},
      // Neither program tells its consumers of a TRUNCATE or a cascade.
      options_{{"envelope", std::move(envelope)}, {"on_cascade", "skip"}, {"on_truncate", "skip"}} {
  explain_blind_spots();
  const TableFilter filter = with_required_exclusions(source_, choice_.filter);
  if (!filter.excluded_tables.empty())
    options_["exclude_tables"] = spelling(filter.excluded_tables);
  if (!filter.excluded_columns.empty())
    options_["exclude_columns"] = spelling(filter.excluded_columns);
  if (!secrets.empty()) options_["envelope_secrets"] = spelling(secrets);
  if (registry_ != nullptr) options_["format"] = "avro";
  FeedOptions feed = plan_feed(parse_sink_address("kafka://broker"), options()).options;
  shape_ = read_shape(options(), feed, "kafka");
  if (registry_ != nullptr) shape_.registry = registry_->client();
}

void AdoptionPlan::configure(const std::string& name, const std::optional<std::string>& value) {
  config_.erase(name);
  if (value) config_[name] = *value;
  shape_.envelope_config = config_;
}

// The connector has had the same blind spots, so its consumers are no worse off.
void AdoptionPlan::explain_blind_spots() {
  bool has_cascades = false;
  for (const Finding& finding : source_.check(choice_.filter)) {
    has_cascades |= finding.subject == "cascades";
    if (!finding.subject.starts_with("binlog_") || !finding.subject.ends_with("_db")) continue;
    options_["accept_binlog_filter"] = std::nullopt;
    log::warn("{}; the statement accepts that, as the connector did", finding.text);
  }
  if (!has_cascades) return;
  log::warn(
      "foreign keys cascade into these tables, and the binlog leaves out the rows that they "
      "change. The connector has not sent those, and under on_cascade = 'skip' nor will the feed. "
      "Leave that option out to have them delivered: the feed then builds an index of the rows, "
      "and pauses if a cascade comes before that is done");
}

std::unique_ptr<RowEncoder> AdoptionPlan::encoder_for(const TableSchema& schema) const {
  return make_row_encoder(projection_of(schema).schema(), "", shape_);
}

Projection AdoptionPlan::projection_of(const TableSchema& schema) const {
  return {with_unlogged_facts(schema, source_), choice_.filter};
}

std::set<std::string> AdoptionPlan::topics_of(const TableName& table) const {
  return shape_.routes_of(table, "");
}

std::set<std::string> AdoptionPlan::topics() const {
  std::set<std::string> all;
  for (const TableName& table : choice_.tables) all.merge(topics_of(table));
  return all;
}

std::optional<std::vector<RecordId>> AdoptionPlan::ids_of(const Change& logged,
                                                          const RecordForm& form) try {
  auto& [projection, encoder] = encoders_.get(logged.schema, [&] {
    return Encoding{projection_of(*logged.schema), encoder_for(*logged.schema)};
  });
  const Change& change = projection.apply(logged);
  std::vector<RecordId> ids;
  for (const Routing& routing : encoder->route(change)) {
    if (routing.is_tombstone && !ids.empty() && ids.back().is_removal) {
      ++ids.back().records;
      continue;
    }
    const Change& part = routing.change != nullptr ? *routing.change : change;
    Buffer key;
    Buffer value;
    if (!routing.is_tombstone) encoder->append_value(value, part, {});
    encoder->append_key(key, part);
    const auto event_id = std::ranges::find(routing.headers, "id", &std::pair<Bytes, Bytes>::first);
    std::optional<RecordId> id =
        form.id_of({routing.topic, key.view(), value.view(),
                    event_id != routing.headers.end() ? event_id->second : Bytes{}});
    if (!id) return std::nullopt;
    ids.push_back(std::move(*id));
  }
  return ids;
} catch (const DecodeError&) {
  return std::nullopt;  // The feed will say so when it comes to that row.
}

std::unique_ptr<Stream> AdoptionPlan::stream_from(const Position& start) const {
  return source_.stream({start},
                        {.filter = choice_.filter, .before_images = true, .origins = true});
}

// A file's name and an offset do not say whose they are, and may fit a replica's binlog too.
void AdoptionPlan::require_same_log(const RecordId& sent, const RecordForm& form) {
  std::unique_ptr<Stream> stream;
  try {
    stream = stream_from(source_.resolve(Around{sent.coordinate.value()}, CoordinateMode::file));
  } catch (const GapError& gap) {
    if (gap.kind() == GapError::Kind::purged) return;
    throw;
  }
  const Coordinate past{FileCoordinate{sent.coordinate->file, sent.coordinate->offset + 1}};
  while (Transaction* transaction = stream->next_until(past)) {
    while (const Change* change = transaction->next()) {
      // Nothing is known of a row that can no longer be read, as after an ALTER.
      const auto ids = change->kind != Change::Kind::notice ? ids_of(*change, form) : std::nullopt;
      if (!ids || std::ranges::count(*ids, sent.hash, &RecordId::hash) != 0) return;
    }
  }
  throw Error{fmt::format("the connector's latest record is of a row at {}, where {} has none such",
                          sent.coordinate->text(), source_.name()),
              Fix{"give --source the server that it last read, and check the key's settings"}};
}

std::set<TableName> AdoptionPlan::find_cursor(const StoredPosition& stored, SentRecords& sent) {
  if (stored.start.xa_from) {
    throw Error{"an XA transaction is prepared and not settled at the stored position",
                Fix{"start the connector again, and stop it once it is past that commit"}};
  }
  const CoordinateMode mode = stored.start.coordinate.mode();
  source_.prepare(choice_.filter, {.mode = mode, .log = {.accept_binlog_filter = true}});
  const std::optional<RecordId> newest = sent.newest();
  if (mode == CoordinateMode::file && newest && newest->coordinate)
    require_same_log(*newest, sent.form());

  const Coordinate end = source_.resolve(Now{}, mode).coordinate;
  const std::unique_ptr<Stream> stream = stream_from(stored.start);
  CursorSearch search{stored, sent};
  bool has_read_topics = false;
  while (Transaction* transaction = stream->next_until(end)) {
    const WallTime committed = transaction->info().commit_time;
    search.begin(transaction->info());
    while (const Change* change = transaction->next()) {
      if (change->kind == Change::Kind::notice) {
        if (!change->notice->is_ddl()) search.stop_here();  // The feed must meet it, and pause.
        continue;
      }
      if (!std::exchange(has_read_topics, true)) {
        const WallTime begun{std::chrono::seconds{change->origin->event.unix_seconds}};
        sent.read_back_to(std::min(committed, begun) - slowest_transaction);
      }
      if (search.meet(*change, ids_of(*change, sent.form()))) search.move_to(stream->position());
    }
    const bool is_past_topics =
        !sent.newest() || committed - slowest_transaction > sent.newest()->time;
    if (search.has_stopped() && is_past_topics) break;
  }
  if (sent.has_grown()) {
    throw Error{
        "the connector's topics are still being written, so it is running or adopted already",
        Fix{"stop whatever writes to them"}};
  }
  const CursorSearch::Result found = search.finish();
  options_["cursor"] = found.cursor.text();
  if (!found.begun_change.empty()) config_["owed.tombstone"] = found.begun_change;
  if (found.begun_records > 1) config_["owed.after.records"] = std::to_string(found.begun_records);
  return check_backlog(source_, choice_, found.cursor, end);
}

OptionList AdoptionPlan::options() const {
  OptionList all = options_;
  if (!config_.empty()) all["envelope_config"] = spelling(config_);
  return all;
}

std::string AdoptionPlan::statement(const KafkaAccess& kafka) const {
  std::vector<std::string> tables;
  for (const TablePattern& pattern : choice_.filter.tables) tables.push_back(pattern.text());
  std::string with = to_text(options());
  if (registry_ != nullptr)
    with += ", confluent_schema_registry = " + string_literal(registry_->shown_url());
  return fmt::format("CREATE CHANGEFEED FOR TABLE {} INTO {} WITH {};", join(tables, ", "),
                     string_literal(sink_uri(kafka)), with);
}

}  // namespace tailrace::migrate
