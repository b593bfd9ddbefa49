#pragma once

#include "feed/options.h"
#include "migrate/adopt/cursor_search.h"
#include "migrate/adopt/table_choice.h"

namespace tailrace::migrate {

// The changefeed that takes a connector's place.
class Succession {
 public:
  // `source` outlives this.
  Succession(Source& source, TableChoice choice, std::string envelope, Properties config);

  // Moves the cursor to where a CursorSearch ends. Returns the tables that were altered after some
  // of the changes from there on. Throws Error if the topics are still being written, or if the
  // feed could not deliver those changes.
  std::set<TableName> find_cursor(const StoredPlace& place, SentRecords& sent);
  // As it would write rows of that table.
  [[nodiscard]] std::unique_ptr<RowEncoder> encoder_for(const TableSchema& schema) const;

  [[nodiscard]] const std::vector<TableName>& tables() const { return choice_.tables; }
  [[nodiscard]] std::set<std::string> topics() const;
  // Without secrets; it warns of those that must be filled in.
  [[nodiscard]] std::string statement(const KafkaAccess& kafka) const;

 private:
  void explain_blind_spots();
  [[nodiscard]] OptionList options() const;
  [[nodiscard]] std::optional<RecordMark> mark_of(const Change& change);
  [[nodiscard]] std::unique_ptr<Stream> stream_from(const Position& start) const;
  void require_same_log(const RecordMark& sent);

  Source& source_;
  TableChoice choice_;
  Properties config_;
  OptionList options_;  // But for `config_`.
  MessageShape shape_;
  std::map<SchemaPtr, std::unique_ptr<RowEncoder>> encoders_;
};

}  // namespace tailrace::migrate
