#include "jobs/cluster/messages.h"

#include <cmath>

#include "feed/checkpoint/stored_record.h"

namespace tailrace::served {
namespace {

using Json = boost::json::value;

void members(TableName& it, auto visit) {
  visit("database", it.database);
  visit("table", it.table);
}

void members(TableScan& it, auto visit) {
  visit("table", it.table);
  visit("estimated_rows", it.estimated_rows);
  visit("rows", it.rows);
}

void members(IndexReport::Scans& it, auto visit) {
  visit("count", it.count);
  visit("tables", it.tables);
}

void members(IndexReport& it, auto visit) {
  visit("bytes", it.bytes);
  visit("building", it.building);
  visit("repairing", it.repairing);
}

void members(Timestamp& it, auto visit) {
  visit("wall", it.wall);
  visit("logical", it.logical);
}

void members(JobReport& it, auto visit) {
  visit("id", it.id);
  visit("description", it.description);
  visit("status", it.status);
  visit("running_status", it.running_status);
  visit("source", it.source);
  visit("sink_uri", it.sink_uri);
  visit("tables", it.tables);
  visit("topics", it.topics);
  visit("format", it.format);
  visit("created", it.created);
  visit("modified", it.modified);
  visit("finished", it.finished);
  visit("error", it.error);
  visit("fix", it.fix);
  visit("awaits_answer", it.awaits_answer);
  visit("decisions", it.decisions);
  visit("high_water", it.high_water);
  visit("position", it.position);
  visit("checkpoint_age", it.checkpoint_age);
  visit("read_up_to", it.read_up_to);
  visit("lag", it.lag);
  visit("scan", it.scan);
  visit("scans_left", it.scans_left);
  visit("index", it.index);
  visit("cascaded_rows", it.cascaded_rows);
  visit("dead_letters", it.dead_letters);
  visit("rows", it.rows);
  visit("bytes", it.bytes);
  visit("errors", it.errors);
  visit("recent", it.recent);
}

void members(AlterChangefeed::Added& it, auto visit) {
  visit("table", it.table);
  visit("scan", it.scan);
}

void members(AlterChangefeed& it, auto visit) {
  visit("job_id", it.job_id);
  visit("add", it.add);
  visit("drop", it.drop);
  visit("set", it.set);
  visit("unset", it.unset);
}

void members(Order& it, auto visit) {
  visit("verb", it.verb);
  visit("reason", it.reason);
  visit("answer", it.answer);
  visit("rescanned", it.rescanned);
  visit("alteration", it.alteration);
}

void members(Question& it, auto visit) {
  visit("kind", it.kind);
  visit("job_id", it.job_id);
  visit("order", it.order);
}

void members(Reply& it, auto visit) {
  visit("outcome", it.outcome);
  visit("error", it.error);
  visit("fix", it.fix);
  visit("warnings", it.warnings);
  visit("reports", it.reports);
  visit("samples", it.samples);
}

// Enumerators are sent as numbers, so new ones must come last.
struct JsonCodec {
  static Json write(const std::string& text) { return Json(text); }
  static void read(const Json& from, std::string& text) { text = stored::text_of(from); }

  static Json write(Duration duration) { return duration.count(); }
  static void read(const Json& from, Duration& duration) { duration = Duration{from.as_int64()}; }

  static Json write(WallTime time) { return write(time.time_since_epoch()); }
  static void read(const Json& from, WallTime& time) { time = WallTime{Duration{from.as_int64()}}; }

  static Json write(const TablePattern& table) { return write(table.text()); }
  static void read(const Json& from, TablePattern& table) {
    table = parse_tables(stored::text_of(from), "").at(0);
  }

  // In thousandths, since samples are most of a reply.
  static Json write(const JobSample& sample) {
    const auto time = std::chrono::floor<std::chrono::milliseconds>(sample.time);
    return boost::json::array{time.time_since_epoch().count(),
                              std::llround(sample.lag_seconds * 1000),
                              std::llround(sample.rows_per_second * 1000)};
  }
  static void read(const Json& from, JobSample& sample) {
    sample = {WallTime{std::chrono::milliseconds{from.at(0).as_int64()}},
              from.at(1).to_number<double>() / 1000, from.at(2).to_number<double>() / 1000};
  }

  static Json write(const OptionList& options) {
    boost::json::object object;
    for (const auto& [name, value] : options) object[name] = write(value);
    return object;
  }
  static void read(const Json& from, OptionList& options) {
    for (const auto& each : from.as_object()) read(each.value(), options[std::string{each.key()}]);
  }

  template <typename T>
  static Json write(const std::optional<T>& value) {
    return value ? write(*value) : Json{};
  }
  template <typename T>
  static void read(const Json& from, std::optional<T>& value) {
    if (from.is_null()) return;
    value = T{};
    read(from, *value);
  }

  template <typename T>
  static Json write(const std::vector<T>& elements) {
    boost::json::array array;
    for (const T& element : elements) array.push_back(write(element));
    return array;
  }
  template <typename T>
  static void read(const Json& from, std::vector<T>& elements) {
    for (const Json& element : from.as_array()) read(element, elements.emplace_back());
  }

  template <typename T>
  static Json write(const T& value) {
    if constexpr (std::is_class_v<T>) {
      boost::json::object object;
      T copy = value;  // So that one list of members serves both ways.
      members(copy, [&](const char* name, const auto& member) { object[name] = write(member); });
      return object;
    } else {
      return static_cast<std::int64_t>(value);
    }
  }
  template <typename T>
  static void read(const Json& from, T& value) {
    if constexpr (std::is_class_v<T>) {
      members(value, [&](const char* name, auto& member) {
        if (const Json* given = from.as_object().if_contains(name)) read(*given, member);
      });
    } else {
      value = static_cast<T>(from.as_int64());
    }
  }
};

template <typename Message>
Message parse_message(const std::string& text) try {
  Message message;
  JsonCodec::read(stored::parse_json(text), message);
  return message;
} catch (const std::exception&) {
  throw Error{"another node's message cannot be read", Fix{"run one release on all nodes"}};
}

}  // namespace

Question Question::parse(const std::string& text) { return parse_message<Question>(text); }
std::string Question::text() const { return boost::json::serialize(JsonCodec::write(*this)); }

Reply Reply::parse(const std::string& text) { return parse_message<Reply>(text); }
std::string Reply::text() const { return boost::json::serialize(JsonCodec::write(*this)); }

}  // namespace tailrace::served
