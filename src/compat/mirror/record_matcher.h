#pragma once

#include <memory>

#include "connectors/kafka/client/reader.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tailrace::migrate {

// The hashes of one topic's records on both clusters, in a temporary SQLite file, so that comparing
// them takes no more memory for more records. Throws Error, as for a full disk.
class RecordMatcher {
 public:
  using Row = std::vector<std::int64_t>;

  // `stop` outlives it, and ends a query with Stopped.
  explicit RecordMatcher(const std::stop_token& stop);

  void add_original(const kafka::Record& record) { add(*add_original_, record); }
  void add_copy(const kafka::Record& record) { add(*add_copy_, record); }

  // Comes after the last record. In order of content, matching the two sides reads no page twice.
  void sort();

  // Over the tables `originals` and `copies`, which have the columns content, key, part, place,
  // time. NULL reads as -1.
  std::vector<Row> query(const std::string& sql);

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  [[nodiscard]] Statement prepare(const std::string& sql);
  void add(sqlite3_stmt& insert, const kafka::Record& record);
  [[noreturn]] void fail() const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  Statement add_original_;
  Statement add_copy_;
};

}  // namespace tailrace::migrate
