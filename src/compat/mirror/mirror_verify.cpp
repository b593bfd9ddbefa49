// Comparing a mirror's two sides by content, as offsets and partitions differ between them.

#include <fmt/core.h>

#include "base/log.h"
#include "base/text/text.h"
#include "compat/mirror/mirror_pair.h"
#include "compat/mirror/record_matcher.h"
#include "feed/scan/progress_bar.h"

namespace tailrace::migrate {
namespace {

using Spans = std::map<kafka::Partition, kafka::Span>;

// For a running mirror to copy what the source had at the start.
constexpr Duration mirror_grace = std::chrono::seconds{5};
constexpr std::uint64_t records_per_progress = 10'000;

// --from: `earliest`, an offset for all partitions, or TOPIC:PARTITION:OFFSET, with commas between.
class GivenStarts {
 public:
  explicit GivenStarts(std::string_view text) {
    for (const std::string_view item : split(text, ',')) {
      if (text.empty()) break;
      const std::vector<std::string_view> parts = split(trim(item), ':');
      const auto offset = equal_ignoring_case(parts.back(), "earliest")
                              ? std::optional<std::int64_t>{0}
                              : parse_number<std::int64_t>(parts.back());
      const auto number = parts.size() == 3 ? parse_number<std::int32_t>(parts[1]) : std::nullopt;
      if (!offset || *offset < 0 || (parts.size() != 1 && !number)) {
        throw UsageError{"--from is not understood",
                         Fix{"give earliest, an offset, or a list like orders:0:120,orders:1:98"}};
      }
      if (number) {
        each_[{std::string{parts[0]}, *number}] = *offset;
      } else {
        all_ = offset;
      }
    }
  }

  [[nodiscard]] std::optional<std::int64_t> of(const kafka::Partition& partition) const {
    const auto found = each_.find(partition);
    return found == each_.end() ? all_ : found->second;
  }

  void require_among(const std::map<std::string, Spans>& topics) const {
    for (const auto& [partition, offset] : each_) {
      const auto topic = topics.find(partition.topic);
      if (topic != topics.end() && topic->second.contains(partition)) continue;
      throw UsageError{"--from names " + partition.text() + ", which is not being compared",
                       Fix{"check its topic and its number"}};
    }
  }

 private:
  std::optional<std::int64_t> all_;
  KafkaCluster::Offsets each_;
};

class TopicComparison {
 public:
  // `due` is what the source held at the start. Later records may have been copied, or not.
  // `committed` is where MirrorMaker 1 has left off.
  TopicComparison(MirrorPair& pair, const std::string& topic, const Spans& due,
                  const KafkaCluster::Offsets& committed, const std::stop_token& stop)
      : pair_{pair}, topic_{topic}, due_{due}, committed_{committed}, matcher_{stop} {}

  void compare(const GivenStarts& given, MirrorVerdict& verdict) {
    const Spans copies = pair_.target.spans(topic_);
    Spans originals = pair_.source.spans(topic_);
    for (auto& [partition, span] : originals) {
      span.begin = std::max(span.begin, given.of(partition).value_or(0));
    }
    load(originals, copies);
    const bool is_target_whole =
        std::ranges::all_of(copies, [](const auto& each) { return each.second.begin == 0; });
    const std::string starts = choose_starts(given, is_target_whole);
    const RecordMatcher::Row counts = count();
    if (counts[2] != 0) warn_of_first("missing", "copies < due");
    if (counts[3] != 0) warn_of_first("repeated", "copies > originals AND originals > 0");
    const std::int64_t reordered = count_reordered();
    verdict.is_equal &= counts[2] == 0 && counts[3] == 0 && reordered == 0;
    verdict.result.rows.push_back(
        {topic_, starts, counts[0], counts[1], counts[2], counts[3], reordered, counts[4]});
  }

 private:
  void load(const Spans& originals, const Spans& copies) {
    TableScan progress{.table = {"topic", topic_}};
    for (const Spans* side : {&originals, &copies}) {
      for (const auto& [partition, span] : *side) {
        progress.estimated_rows += std::max<std::int64_t>(span.end - span.begin, 0);
      }
    }
    ProgressBar bar;
    const auto advance = [&] {
      if (++progress.rows % records_per_progress == 0) bar.add(progress, records_per_progress);
    };
    pair_.source.read(originals, pair_.source.access.isolation, [&](const kafka::Record& record) {
      matcher_.add_original(record);
      advance();
    });
    pair_.target.read(copies, kafka::Isolation::committed, [&](const kafka::Record& record) {
      rd_kafka_timestamp_type_t kind{};
      rd_kafka_message_timestamp(record.message, &kind);
      keeps_time_ &= kind != RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME;
      matcher_.add_copy(record);
      advance();
    });
    matcher_.sort();
  }

  // `{0}` stands for the columns that a record and its copy have in common. Both mirrors keep a
  // record's time, which tells equal ones apart, unless the target stamps its own.
  std::vector<RecordMatcher::Row> match(std::string_view sql) {
    return matcher_.query(
        fmt::format(fmt::runtime(sql), keeps_time_ ? "content, time" : "content"));
  }

  // A partition's mirror began at its first record that has a copy, or that is later than the
  // topic's first such. If the topic has none, all is missing. It began no later than where
  // MirrorMaker 1 left off, but the target may have deleted the copies from there.
  std::string choose_starts(const GivenStarts& given, bool is_target_whole) {
    constexpr std::string_view first_copied =
        "SELECT part, MIN(place), time FROM originals WHERE ({0}) IN (SELECT {0} FROM copies) "
        "GROUP BY part";
    std::vector<RecordMatcher::Row> firsts = match(first_copied);
    if (firsts.empty() && std::exchange(keeps_time_, false)) firsts = match(first_copied);
    std::int64_t began = firsts.empty() ? -INT64_MAX : INT64_MAX;
    std::map<std::int64_t, std::int64_t> inferred;
    for (const RecordMatcher::Row& first : firsts) began = std::min(began, first[2]);
    for (const auto& row : matcher_.query(fmt::format(
             "SELECT part, MIN(place) FROM originals WHERE time > {} GROUP BY part", began))) {
      inferred[row[0]] = row[1];
    }
    for (const RecordMatcher::Row& first : firsts) {
      std::int64_t& start = inferred.try_emplace(first[0], first[1]).first->second;
      start = std::min(start, first[1]);
    }

    matcher_.query("CREATE TABLE spans (part INTEGER PRIMARY KEY, start INT, due INT)");
    std::vector<std::string> starts;
    for (const auto& [partition, span] : due_) {
      std::int64_t start = inferred.try_emplace(partition.number, span.end).first->second;
      if (is_target_whole && committed_.contains(partition)) {
        start = std::min(start, committed_.at(partition));
      }
      start = std::max(span.begin, given.of(partition).value_or(start));
      matcher_.query(
          fmt::format("INSERT INTO spans VALUES ({}, {}, {})", partition.number, start, span.end));
      starts.push_back(fmt::format("{}:{}", partition.number, start));
    }
    matcher_.query(
        "DELETE FROM originals WHERE place < (SELECT start FROM spans WHERE spans.part = "
        "originals.part)");
    return join(starts, " ");
  }

  // Originals, copies, missing, repeated, and copies of nothing that was compared.
  RecordMatcher::Row count() {
    match(
        "CREATE TABLE tally AS SELECT {0}, SUM(original) AS originals, SUM(due) AS due, "
        "SUM(1 - original) AS copies FROM (SELECT {0}, 1 AS original, "
        "IFNULL(place < spans.due, 0) AS due FROM originals LEFT JOIN spans USING (part) "
        "UNION ALL SELECT {0}, 0, 0 FROM copies) GROUP BY {0}");
    return matcher_
        .query(
            "SELECT IFNULL(SUM(due), 0), IFNULL(SUM(copies), 0), "
            "IFNULL(SUM(MAX(due - copies, 0)), 0), "
            "IFNULL(SUM(MAX(copies - originals, 0) * (originals > 0)), 0), "
            "IFNULL(SUM(copies * (originals = 0)), 0) FROM tally")
        .front();
  }

  void warn_of_first(std::string_view fault, const std::string& condition) {
    for (const auto& row : match("SELECT part, MIN(place) FROM originals WHERE ({0}) IN "
                                 "(SELECT {0} FROM tally WHERE " +
                                 condition + ") GROUP BY part")) {
      log::warn("{}-{}: the first record that is {} is at {} on the source", topic_, row[0], fault,
                row[1]);
    }
  }

  // Kafka orders only within a partition, and a mirror only within a key. Equal records cannot be
  // told apart, so they are left out.
  std::int64_t count_reordered() {
    constexpr std::string_view late =
        "SELECT COUNT(*) FROM (SELECT o.place < MAX(o.place) OVER (PARTITION BY o.part, "
        "o.key, c.part ORDER BY c.place) AS is_late FROM (SELECT {0}, key, part, place "
        "FROM originals GROUP BY {0} HAVING COUNT(*) = 1) o JOIN (SELECT {0}, part, "
        "MIN(place) AS place FROM copies GROUP BY {0}, part) c USING ({0})) WHERE is_late";
    return match(late).front().front();
  }

  MirrorPair& pair_;
  const std::string& topic_;
  const Spans& due_;
  const KafkaCluster::Offsets& committed_;
  RecordMatcher matcher_;
  bool keeps_time_ = true;
};

}  // namespace

MirrorVerdict verify_mirror(const MirrorOptions& options, const std::stop_token& stop) {
  const GivenStarts given{options.from};
  MirrorPair pair{options, stop};
  const KafkaCluster::Offsets committed = pair.source.committed_offsets(options.group);
  KafkaCluster::Offsets known = committed;
  if (options.topics.empty()) known.merge(pair.mm2_offsets());
  std::map<std::string, Spans> due;
  for (const std::string& topic : pair.topics(known)) due[topic] = pair.source.spans(topic);
  given.require_among(due);
  if (pair.is_mm1_running() || pair.is_mm2_running()) {
    log::info("a mirror is running; what it has not copied in {} counts as missing",
              to_text(mirror_grace));
    sleep_for(mirror_grace, stop);
    pair.target.layout = layout_of(pair.target.client);
  }
  MirrorVerdict verdict{.result = {.columns = {"topic", "from", "source_records", "target_records",
                                               "missing", "repeated", "reordered", "foreign"}}};
  for (const auto& [topic, spans] : due) {
    TopicComparison{pair, topic, spans, committed, stop}.compare(given, verdict);
  }
  if (options.from.empty()) {
    log::info(
        "`from` gives each partition's first offset that was compared, inferred from the "
        "target; to check earlier records, give --from");
  }
  return verdict;
}

}  // namespace tailrace::migrate
