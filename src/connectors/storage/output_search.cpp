#include "connectors/storage/output_search.h"

#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "base/log.h"
#include "connectors/storage/file_names.h"

namespace tailrace {
namespace {

// A folder takes a request of its own, however little it holds.
constexpr std::size_t names_per_folder = 250;

TopicSet file_topics_of(const NewFeed& feed) {
  TopicSet topics;
  if (feed.has_routed_topics) topics.add(NewFeed::any_name);
  for (const TableName& table : feed.tables) {
    topics.add(escape_topic(table.table));
    topics.add(escape_topic(table.text()));
  }
  return topics;
}

std::optional<std::string> find_staged(ObjectStore& store, const TopicSet& topics) {
  for (const ObjectStore::Unpublished& file : store.list_staged()) {
    if (file.topic && !topics.contains(*file.topic)) continue;
    return fmt::format("{} is staged, and not yet published", file.place);
  }
  return std::nullopt;
}

// Lists the names that a feed could give, the latest partition first, until `is_done`. `visit` may
// end a listing early. Returns false if it has given up at `most_names`.
bool walk(ObjectStore& store, std::size_t most_names, const ObjectStore::NameVisitor& visit,
          const std::function<bool()>& is_done) {
  std::size_t names = 0;
  std::set<std::string, std::greater<>> stems{"19", "2"};  // Each name starts with a year.
  while (!stems.empty() && !is_done() && names <= most_names) {
    names += names_per_folder;
    store.list(stems.extract(stems.begin()).value(), [&](const std::string& name) {
      if (is_partition(name)) stems.insert(name);
      return visit(name) && ++names <= most_names;
    });
  }
  return names <= most_names;
}

std::optional<std::string> find_published(ObjectStore& store, const TopicSet& topics,
                                          std::size_t most_names) {
  std::optional<std::string> found;
  const auto visit = [&](const std::string& name) {
    const std::optional<std::string> topic = topic_in(name);
    if (topic && topics.contains(*topic)) found = "it has the file " + store.place_of(name);
    return !found;
  };
  if (walk(store, most_names, visit, [&] { return found.has_value(); }) || found) return found;
  throw Error{
      fmt::format("{} has too many files to search for another feed's output", store.place_of("")),
      Fix{"give this feed a folder of its own; or, if none of those files is of its tables, add "
          "WITH reuse_sink"}};
}

}  // namespace

// Staged files come first, so that one that is published meanwhile is seen in one of its places.
std::optional<std::string> find_data_file(ObjectStore& store, const NewFeed& feed,
                                          std::size_t most_names) {
  if (feed.tables.empty()) return std::nullopt;
  const TopicSet topics = file_topics_of(feed);
  if (std::optional<std::string> staged = find_staged(store, topics)) return staged;
  return find_published(store, topics, most_names);
}

Timestamp latest_name_time(ObjectStore& store, const NewFeed& feed) {
  const TopicSet topics = file_topics_of(feed);
  Timestamp latest;
  bool has_data = false;
  bool has_own_table = false;
  const auto visit = [&](const std::string& name) {
    latest = std::max(latest, time_in(name).value_or(Timestamp{}));
    if (const std::optional<std::string> topic = topic_in(name)) {
      has_data = true;
      has_own_table |= topics.contains(*topic);
    }
    return true;
  };
  if (!walk(store, most_searched_names, visit, [&] { return has_data; })) {
    log::warn("{} has too many files to find the last, so this feed's first may sort before it",
              store.place_of(""));
  }
  return has_own_table ? latest : Timestamp{};
}

}  // namespace tailrace
