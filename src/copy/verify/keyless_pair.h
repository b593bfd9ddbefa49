#pragma once

#include <set>

#include "copy/verify/table_pair.h"

namespace tailrace::migrate {

// Compares two tables as multisets of rows. Every call reads all of both.
class KeylessPair final : public TablePair {
 public:
  KeylessPair(Sides& sides, ComparedTable source, ComparedTable target, const TableFilter& filter,
              ReadFeeds feeds);

  RowDigests compare_next() override;
  RowDigests look_at(const std::vector<std::string_view>& keys) override;
  void repair(const std::vector<std::string_view>& keys,
              const std::function<void()>& confirm) override;

 private:
  struct SeenRow {
    std::string hash;
    std::size_t bytes;
    bool is_from_source;  // Whose schema it has.
    int on_source;        // What it adds to each side's count.
    int on_target;
    const SchemaPtr& schema;
    Row row;

    // It changed at about the time of the source's snapshot, which may or may not show that.
    [[nodiscard]] bool is_in_flight() const { return on_source == 0 && on_target == 0; }
  };
  using UseRow = std::function<void(const SeenRow&)>;
  // The rows with one hash.
  struct Twins {
    std::int64_t on_source = 0;
    std::int64_t on_target = 0;
    bool is_in_flight = false;
    SchemaPtr schema;
    bool is_from_source = false;
    std::string packed;
    std::vector<Value> values;  // They point into `packed`.
  };
  enum class Match {
    exact,      // Both sides were counted as of one position in the log.
    unfed,      // No feed writes to the copy, as far as we know.
    uncertain,  // Changes that a feed has yet to apply could not be counted.
  };
  struct Census {
    std::map<std::string, Twins> twins;
    Match match = Match::unfed;
  };

  // The source's rows are as of a coordinate between these.
  struct Window {
    Coordinate from;
    Coordinate to;
  };
  // Of each feed that writes the table. Nothing for one that has yet to scan it.
  using FeedPositions = std::vector<std::optional<SourceCheckpoint>>;

  Match read_both(bool with_stopped, const UseRow& use);
  [[nodiscard]] FeedPositions feed_positions(bool with_stopped) const;
  [[nodiscard]] std::unique_ptr<Chunk> read_source(Source& reader, const std::stop_token& stop,
                                                   bool is_fed);
  [[nodiscard]] std::optional<Window> read_chunk(Chunk& chunk, const UseRow& use) const;
  [[nodiscard]] std::optional<Window> read_busy_source(const UseRow& use);
  [[nodiscard]] bool read_log(Source& reader, const SourceCheckpoint& from, const Window& window,
                              const UseRow& use) const;
  [[nodiscard]] bool has_known_columns(const TableSchema& schema) const;
  void visit(const UseRow& use, const SchemaPtr& schema, Row row, bool is_from_source,
             int on_source, int on_target) const;
  // The same for a row that the source's scan or log gives.
  void visit_given(const UseRow& use, const SchemaPtr& schema, Row row, int on_source,
                   int on_target) const;

  void find_uneven_buckets();
  [[nodiscard]] Census count(bool with_stopped, const std::function<bool(Bytes hash)>& is_wanted);
  [[nodiscard]] RowDigests differences(const Census& census);
  [[nodiscard]] std::string shown(const Twins& twins) const;

  ReadFeeds feeds_;
  TenantFilter& tenant_ = sides_.tenant(name());
  Deadline search_again_at_;
  mutable Buffer text_;
  // The buckets whose sums differed, and whose rows are yet to be named, each with its bytes.
  std::map<std::size_t, std::size_t> uneven_;
  std::map<std::string, std::int64_t, std::less<>> last_lacking_;  // At the last look.
};

}  // namespace tailrace::migrate
