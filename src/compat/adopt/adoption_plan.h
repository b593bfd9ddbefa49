#pragma once

#include "change/schema_cache.h"
#include "compat/adopt/avro_registry.h"
#include "compat/adopt/cursor_search.h"
#include "compat/adopt/table_choice.h"
#include "format/message.h"
#include "sql/projection.h"

namespace tailrace::migrate {

// The changefeed that takes a connector's place.
class AdoptionPlan {
 public:
  // `source` and `registry` outlive this. `secrets` are what `config` names as ${secret}.
  AdoptionPlan(Source& source, TableChoice choice, std::string envelope, Properties config,
               const Properties& secrets = {}, const AvroRegistry* registry = nullptr);

  // Adds to the config or changes it, in a way that leaves the topics as they are.
  void configure(const std::string& name, const std::optional<std::string>& value);

  // Moves the cursor to where a CursorSearch ends. Returns the tables that were altered after some
  // of the changes from there on. Throws Error if the topics are still being written, or if the
  // feed could not deliver those changes.
  std::set<TableName> find_cursor(const StoredPosition& stored, SentRecords& sent);
  // The encoder that the changefeed would use for that table.
  [[nodiscard]] std::unique_ptr<RowEncoder> encoder_for(const TableSchema& schema) const;

  [[nodiscard]] const std::vector<TableName>& tables() const { return choice_.tables; }
  // Without those that rows name.
  [[nodiscard]] std::set<std::string> topics_of(const TableName& table) const;
  [[nodiscard]] std::set<std::string> topics() const;
  // The statement has no secrets. Warns of each that must be filled in.
  [[nodiscard]] std::string statement(const KafkaAccess& kafka) const;

 private:
  using Encoding = std::pair<Projection, std::unique_ptr<RowEncoder>>;

  [[nodiscard]] Projection projection_of(const TableSchema& schema) const;
  void explain_blind_spots();
  [[nodiscard]] OptionList options() const;
  [[nodiscard]] std::optional<std::vector<RecordId>> ids_of(const Change& logged,
                                                            const RecordForm& form);
  [[nodiscard]] std::unique_ptr<Stream> stream_from(const Position& start) const;
  void require_same_log(const RecordId& sent, const RecordForm& form);

  Source& source_;
  const AvroRegistry* registry_;
  TableChoice choice_;
  Properties config_;
  OptionList options_;  // All but envelope_config, which is `config_`.
  MessageShape shape_;
  SchemaCache<Encoding> encoders_;
};

}  // namespace tailrace::migrate
