#include "feed/routing/router.h"

#include <fmt/core.h>

#include "base/log.h"

namespace tailrace {

Router::Router(const FeedOptions& options, Checkpoint& state)
    : options_{options.routing},
      traits_{options.sink},
      state_{state},
      reads_columns_{options_.names_a_column() ||
                     options_.virtual_columns != VirtualColumns::sent} {
  if (!has_topic_column()) state_.routed_topics.erase_if([](auto&, auto&) { return true; });
}

RoutePlan& Router::plan_for(const SchemaPtr& schema) {
  return plans_.get(schema, [&] {
    return RoutePlan{schema, options_, state_.renamed_columns, traits_};
  });
}

std::optional<std::string> Router::topic_of(const RoutePlan& plan, const RowEvent& row,
                                            Row image) const {
  std::optional<std::string> name = plan.topic_of(image);
  if (name != "") return name;
  const TableName& table = row.change.schema->name;
  if (has_topic_column() && log::is_first_time("no topic in " + table.text())) {
    log::warn("rows of {} whose topic_column is NULL or empty go to the topic {}", table.text(),
              row.topic.name);
  }
  return std::string{row.topic.name};
}

std::size_t Router::route(Sink& sink, const RowEvent& row) {
  const Change& change = row.change;
  RoutePlan& plan = plan_for(change.schema);
  // Nothing has been sent under a name that is no topic's, so nothing need be removed there.
  const std::optional<std::string> topic = topic_of(plan, row, change.keyed_row());
  if (!topic && change.kind == Change::Kind::remove) return 0;
  if (!topic) plan.refuse_topic();
  const bool is_update = change.kind == Change::Kind::update;
  const std::optional<std::string> old_topic =
      is_update ? topic_of(plan, row, change.before) : topic;
  require_room(change.schema->name, *topic, old_topic ? *old_topic : *topic);

  RoutedRow routed{plan.shown(change), *topic, plan.headers_of(change)};
  const bool has_new_key = is_update && traits_.shows_keys && plan.changes_key(change);
  if (!old_topic || (old_topic == topic && !has_new_key)) return deliver(sink, row, plan, routed);

  RoutedRow removal{routed.change, *old_topic, routed.headers};
  removal.change.kind = Change::Kind::remove;
  routed.change.kind = Change::Kind::insert;
  RowOrigin origin;
  if (change.origin != nullptr) {
    origin = *change.origin;
    origin.ends_transaction = false;
    removal.change.origin = &origin;
  }
  // If the insert were refused after the removal, the next run would repeat the removal.
  deliver(sink, row, plan, routed, true);
  const std::size_t bytes = deliver(sink, row, plan, removal);
  return bytes + deliver(sink, row, plan, routed);
}

std::size_t Router::deliver(Sink& sink, const RowEvent& row, const RoutePlan& plan,
                            const RoutedRow& routed, bool only_checks) {
  const auto known = state_.routed_topics.find(routed.topic);
  const bool is_known = known != state_.routed_topics.end();
  TopicState topic = is_known ? known->second : TopicState{{}, row.topic.schema_version};
  if (topic.columns_digest != 0 && topic.columns_digest != plan.digest()) ++topic.version;
  topic.columns_digest = plan.digest();

  const RowRoute route{has_topic_column(), plan.key_schema(), routed.headers};
  const RowEvent event{
      routed.change, {routed.topic, topic.version}, row.stamp, row.is_scanned, &route};
  if (only_checks) {
    sink.check(event);
    return 0;
  }
  const std::size_t bytes = send(sink, event);
  if (has_topic_column() && bytes != 0 && (!is_known || known->second != topic))
    state_.routed_topics.edit(routed.topic) = topic;
  return bytes;
}

void Router::require_room(const TableName& table, const std::string& topic,
                          const std::string& old_topic) const {
  const auto& known = state_.routed_topics;
  const std::size_t added =
      (known.contains(topic) ? 0 : 1) + (old_topic == topic || known.contains(old_topic) ? 0 : 1);
  if (known.size() + added <= most_topics) return;
  throw RowRefused{
      fmt::format("a row of {} names a new topic, and the feed has reached its limit of {}",
                  table.text(), most_topics),
      Fix{"give topic_column a column with fewer values; what tells rows apart is a key_column"}};
}

Topic Router::topic_named(const std::string& name) const {
  const auto& topics = has_topic_column() ? state_.routed_topics : state_.topics;
  const auto found = topics.find(name);
  return {name, found != topics.end() ? found->second.version : state_.first_version};
}

// A table's rows may be in any routed topic, so its events go to them all.
std::size_t Router::write(Sink& sink, TableEvent event) {
  const bool is_routed = has_topic_column() && traits_.splits_topics;
  std::vector<Topic> destinations;
  if (is_routed) {
    for (const auto& [name, topic] : state_.routed_topics)
      destinations.push_back({name, topic.version});
  }
  event.destinations = destinations;
  const std::size_t bytes = sink.write(event);
  if (bytes == 0) return 0;
  if (destinations.empty()) {
    destinations.push_back(event.topic);
    if (is_routed)
      state_.routed_topics.edit(std::string{event.topic.name}).version = event.topic.schema_version;
  }
  if (state_.open_transaction) {
    for (const Topic& topic : destinations)
      state_.open_transaction->rows.try_emplace(std::string{topic.name});
  }
  return bytes;
}

std::size_t Router::write_marker(Sink& sink, const Stamp& stamp) try {
  const OpenTransaction& transaction = state_.open_transaction.value();
  std::vector<Topic> destinations;
  if (traits_.splits_topics) {
    for (const auto& [name, rows] : transaction.rows) destinations.push_back(topic_named(name));
    if (destinations.empty()) return 0;
  }
  return sink.write({.kind = TableEvent::Kind::transaction_end,
                     .stamp = stamp,
                     .topic = {any_topic},
                     .destinations = destinations,
                     .transaction = &transaction});
} catch (const Refused& refusal) {
  // The stream is past the transaction, so nothing may be committed without its marker.
  throw Error{refusal.what(), refusal.fix()};
}

void Router::follow(const Notice& ddl) {
  for (const std::string* column :
       {&options_.key_column, &options_.topic_column, &options_.headers_column}) {
    if (!column->empty()) state_.renamed_columns.follow(ddl, *column);
  }
  plans_.forget(ddl.table.value());
}

std::vector<std::string_view> Router::topics() const {
  std::vector<std::string_view> names;
  for (const auto& [name, topic] : state_.routed_topics) names.emplace_back(name);
  if (has_topic_column()) return names;
  for (const auto& [name, topic] : state_.topics) {
    if (!topic.owner.table.empty()) names.emplace_back(name);
  }
  return names;
}

}  // namespace tailrace
