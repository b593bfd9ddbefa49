#include <boost/json.hpp>
#include <fstream>

#include "base/log.h"
#include "base/text/text.h"
#include "compat/adopt/debezium.h"
#include "compat/adopt/foreign_config.h"
#include "compat/connect/kafka_cluster.h"

namespace tailrace::migrate {
namespace {

class BooleanColumns {
 public:
  // {"tableChanges": [{"id": "\"db\".\"t\"", "table": {"columns": [{"name": , "typeName": }]}}]}
  void add_record(Bytes json) {
    const boost::json::value record = boost::json::parse(json);
    ++records_;
    const boost::json::value* changes = record.as_object().if_contains("tableChanges");
    if (changes == nullptr) return;
    for (const boost::json::value& change : changes->as_array()) add_change(change);
  }

  [[nodiscard]] bool is_empty() const { return records_ == 0; }

  [[nodiscard]] std::vector<std::string> watched_by(const TableFilter& filter) const {
    std::vector<std::string> names;
    for (const auto& [table, columns] : tables_) {
      if (!filter.watches(table)) continue;
      for (const std::string& column : columns) names.push_back(table.text() + "." + column);
    }
    return names;
  }

 private:
  void add_change(const boost::json::value& change) {
    const TablePattern id = parse_tables(change.at("id").as_string(), "").at(0);
    std::vector<std::string>& booleans = tables_[{id.database.name(), id.table.name()}] = {};
    boost::json::error_code error;
    const boost::json::value* columns = change.find_pointer("/table/columns", error);
    if (columns == nullptr) return;
    for (const boost::json::value& column : columns->as_array()) {
      if (lower_case(column.at("typeName").as_string()).starts_with("bool")) {
        booleans.emplace_back(column.at("name").as_string());
      }
    }
  }

  std::size_t records_ = 0;
  std::map<TableName, std::vector<std::string>> tables_;
};

}  // namespace

std::vector<std::string> boolean_columns(const Properties& connector, const KafkaAccess& usual,
                                         const TableFilter& filter, const std::stop_token& stop) {
  Properties history = under(connector, "schema.history.internal.");
  history.merge(under(connector, "database.history."));
  BooleanColumns columns;
  try {
    if (const auto topic = history.find("kafka.topic"); topic != history.end()) {
      KafkaCluster cluster{
          KafkaAccess::of(property_or(history, "kafka.bootstrap.servers", usual.brokers),
                          under(history, "consumer."), "the connector's config"),
          stop};
      cluster.read(
          cluster.spans(topic->second), kafka::Isolation::committed,
          [&](const kafka::Record& record) { columns.add_record(record.value.value_or("{}")); });
    } else {
      std::ifstream file{property_or(history, "file.filename", "")};
      for (std::string line; std::getline(file, line);) {
        if (!trim(line).empty()) columns.add_record(line);
      }
    }
  } catch (const Error&) {
    throw;
  } catch (const Stopped&) {
    throw;
  } catch (const std::exception& error) {
    throw Error{fmt::format("the connector's schema history is not as Debezium writes it: {}",
                            error.what()),
                Fix{"check its schema.history.internal settings"}};
  }
  if (columns.is_empty()) {
    log::warn(
        "the connector's schema history was not found, so every BOOLEAN will be a number; "
        "list those that were true or false under boolean.columns in envelope_config");
  }
  return columns.watched_by(filter);
}

}  // namespace tailrace::migrate
