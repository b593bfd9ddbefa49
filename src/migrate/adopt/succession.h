#pragma once

#include "feed/options.h"
#include "migrate/adopt/sent_records.h"
#include "migrate/adopt/table_choice.h"

namespace tailrace::migrate {

// A connector's stored place, as a boundary and how much of the next transaction it had sent.
struct StoredPlace {
  enum class Row { sent, last_sent, unsent };  // The last one may be half sent.

  Position start;
  // Called once with the first transaction, and returns whether the place is inside it.
  std::function<bool(const TransactionInfo&)> is_inside;
  // Called for that transaction's rows in order, until one is `last_sent` or `unsent`.
  std::function<Row(const RowOrigin&)> standing_of;
};

// The changefeed that takes a connector's place.
class Succession {
 public:
  // `source` outlives this.
  Succession(Source& source, TableChoice choice, std::string envelope, const Properties& config);

  // Moves the cursor to the first change that is neither counted by `place` nor among `sent`.
  // Warns of later ones that are among them.
  void find_cursor(const StoredPlace& place, SentRecords& sent);
  // As it would write rows of that table.
  [[nodiscard]] std::unique_ptr<RowEncoder> encoder_for(const TableSchema& schema) const;

  [[nodiscard]] const std::vector<TableName>& tables() const { return choice_.tables; }
  [[nodiscard]] std::set<std::string> topics() const;
  // Without secrets; it warns of those that must be filled in.
  [[nodiscard]] std::string statement(const KafkaAccess& kafka) const;

 private:
  [[nodiscard]] std::optional<RecordMark> mark_of(const Change& change);

  Source& source_;
  TableChoice choice_;
  OptionList options_;
  MessageShape shape_;
  std::map<SchemaPtr, std::unique_ptr<RowEncoder>> encoders_;
};

}  // namespace tailrace::migrate
