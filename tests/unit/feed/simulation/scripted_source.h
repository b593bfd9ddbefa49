#pragma once

#include <memory>
#include <stdexcept>

#include "feed/simulation/world.h"

// The World as a Source. A coordinate's offset counts the transactions before it.
namespace tailrace::simulation {

inline Coordinate after(std::size_t transactions) {
  return Coordinate{FileCoordinate{"log.1", transactions}};
}

// A removal's row says which write it is too, so that every message can be told from all others.
inline SchemaPtr world_schema(std::size_t table) {
  return std::make_shared<const TableSchema>(
      TableSchema{name_of(table), {{"id"}, {"secret"}, {"version"}}, {0}});
}

// Each table's definition names the last DDL on it. `padding` makes the checkpoint need parts.
inline TableFacts facts_at(const World& world, std::size_t transactions, std::size_t padding) {
  std::array<std::int64_t, World::tables> versions{};
  for (const Logged& logged : std::span{world.log}.first(transactions)) {
    for (const Write& write : logged.writes) {
      if (write.kind == Write::Kind::ddl) versions.at(write.table) = write.version;
    }
  }
  TableFacts facts;
  for (std::size_t table = 0; table < World::tables; ++table) {
    facts[fmt::format("tables t{}", table)] =
        fmt::format(R"({{"columns":"{} {:{}}"}})", versions.at(table), table, padding);
  }
  return facts;
}

// The World's transactions, in fits and starts.
class ScriptedLog : public Stream, private Transaction {
 public:
  // `on_drained` hears when nothing more will come.
  ScriptedLog(World& world, const Position& from, std::function<void()> on_drained)
      : world_{world},
        next_{from.coordinate.file().offset},
        on_drained_{std::move(on_drained)},
        delivered_{from.delivered.changes} {}

  Step advance(Deadline deadline) override {
    world_.step();
    const bool has_run_task = world_.below(2) == 0 && world_.run_task();
    if (next_ == world_.log.size() || world_.below(4) == 0) {
      if (next_ == world_.log.size() && world_.is_quiet()) on_drained_();
      if (!has_run_task && deadline != Deadline{}) world_.pass(std::chrono::milliseconds{40});
      return {Step::State::idle};
    }
    current_ = next_;
    size_ = read(current_);
    info_ = {.begin = after(next_).file(),
             .end_offset = next_ + 1,
             .xid = 1,
             .commit_time = world_.log[next_].time};
    count_ = delivered_;
    if (size_ == 0) ++next_;
    return {Step::State::busy, this};
  }

  void wake() override {}
  [[nodiscard]] Position position() const override { return {after(next_), {delivered_}}; }
  [[nodiscard]] bool has_reached(const Coordinate& target) const override {
    return after(next_).has_reached(target);
  }
  [[nodiscard]] WallTime lower_time_bound() const override { return world_.log.front().time; }

 protected:
  // Returns how many changes it has.
  virtual std::size_t read(std::size_t transaction) = 0;
  virtual const Change* change_at(std::size_t index) = 0;

  World& world_;
  std::size_t next_;

 private:
  [[nodiscard]] const TransactionInfo& info() const override { return info_; }
  [[nodiscard]] std::uint64_t count() const override { return count_; }

  void put_back() override {
    next_ = current_;
    delivered_ = --count_;
  }

  const Change* next() override {
    if (count_ == size_) return nullptr;
    world_.step();
    delivered_ = ++count_ == size_ ? 0 : count_;
    if (delivered_ == 0) ++next_;
    return change_at(count_ - 1);
  }

  std::function<void()> on_drained_;
  std::uint64_t delivered_;
  std::size_t current_ = 0;
  std::size_t size_ = 0;
  std::uint64_t count_ = 0;
  TransactionInfo info_;
};

class ScriptedStream final : public ScriptedLog {
 public:
  ScriptedStream(World& world, const Position& from, std::size_t padding,
                 std::function<void()> on_drained)
      : ScriptedLog{world, from, std::move(on_drained)}, padding_{padding} {}

  SourceCheckpoint checkpoint() override {
    if (TableFacts facts = facts_at(world_, next_, padding_); facts != *facts_) {
      facts_ = std::make_shared<const TableFacts>(std::move(facts));
    }
    return {position(), R"({"tables":[]})", facts_};
  }

 private:
  std::size_t read(std::size_t transaction) override {
    writes_ = world_.log[transaction].writes;
    return writes_.size();
  }

  const Change* change_at(std::size_t index) override {
    const Write& write = writes_[index];
    row_ = {Value::of_int(write.key), Value::of_int(-1), Value::of_int(write.version)};
    notice_ = {Notice::Kind::altered, name_of(write.table)};
    const SchemaPtr& schema = schemas_.at(write.table);
    change_ = write.kind == Write::Kind::ddl
                  ? Change{.kind = Change::Kind::notice, .notice = &notice_}
              : write.kind == Write::Kind::put ? Change{Change::Kind::insert, schema, {}, row_}
                                               : Change{Change::Kind::remove, schema, row_};
    return &change_;
  }

  std::size_t padding_;
  std::array<SchemaPtr, World::tables> schemas_{world_schema(0), world_schema(1), world_schema(2)};
  std::shared_ptr<const TableFacts> facts_ = SourceCheckpoint::no_facts();
  std::vector<Write> writes_;
  std::array<Value, 3> row_;
  Notice notice_;
  Change change_;
};

class ScriptedChunk final : public Chunk {
 public:
  explicit ScriptedChunk(SchemaPtr its_schema) { schema = std::move(its_schema); }

  void add(std::vector<Value> row) {
    values_.push_back(std::move(row));
    ++rows;
  }
  std::optional<Row> next() override {
    return given_ < values_.size() ? std::optional<Row>{values_[given_++]} : std::nullopt;
  }
  void rewind() override { given_ = 0; }

 private:
  std::vector<std::vector<Value>> values_;
  std::size_t given_ = 0;
};

class ScriptedScanner final : public Scanner {
 public:
  explicit ScriptedScanner(World& world) : world_{world} {}

  // The snapshot may be as old as the request allows, and the log goes on while it is read.
  std::unique_ptr<Chunk> read(const ChunkRequest& request, const OnPlanned& on_planned) override {
    world_.step();
    const std::size_t oldest =
        world_.flaw == Flaw::stale_snapshot ? 0 : request.visible_to.value().file().offset;
    const Rows rows = world_.rows_at(oldest + world_.below(world_.log.size() - oldest + 1));
    const std::size_t table = number_of(request.table);
    const std::int64_t first = request.cursor.empty() ? 0 : std::stoll(request.cursor);
    const auto end = first + static_cast<std::int64_t>(request.rows);
    on_planned(end < 6 ? std::optional{std::to_string(end)} : std::nullopt);

    auto chunk = std::make_unique<ScriptedChunk>(world_schema(table));
    for (auto row = rows.lower_bound({table, first}); row != rows.lower_bound({table, end});
         ++row) {
      chunk->add({Value::of_int(row->first.second), Value::of_int(-1), Value::of_int(row->second)});
    }
    world_.step();
    chunk->read_by = {world_.time(),
                      after(world_.flaw == Flaw::early_watermark ? oldest : world_.log.size())};
    return chunk;
  }

 private:
  World& world_;
};

// All of a source but its rows.
class ScriptedServer : public Source {
 public:
  ScriptedServer(World& world, std::size_t tables, std::function<void()> on_drained)
      : world_{world}, on_drained_{std::move(on_drained)}, tables_{tables} {}

  [[nodiscard]] std::string name() const override { return "the world"; }
  [[nodiscard]] std::string default_database() const override { return "db"; }
  [[nodiscard]] PositionSpec default_start() const override { return Now{}; }
  std::vector<Finding> check(TableFilter /*filter*/) override { return {}; }
  void prepare(TableFilter& /*filter*/, const Intent& /*intent*/) override { world_.step(); }
  WallTime time() override { return now()->time; }

  std::vector<TableSummary> tables(const TableFilter& filter) override {
    world_.step();
    std::vector<TableSummary> watched;
    for (std::size_t table = 0; table < tables_; ++table) {
      if (filter.watches(name_of(table))) watched.push_back({name_of(table)});
    }
    return watched;
  }

  Position resolve(const PositionSpec& /*spec*/, CoordinateMode /*mode*/) override {
    return {now()->log_end};
  }

  std::optional<Watermark> now() override {
    world_.step();
    return Watermark{world_.time(), after(world_.log.size())};
  }

 protected:
  World& world_;
  std::function<void()> on_drained_;

 private:
  std::size_t tables_;
};

class ScriptedSource final : public ScriptedServer {
 public:
  ScriptedSource(World& world, std::size_t padding, std::function<void()> on_drained)
      : ScriptedServer{world, World::tables, std::move(on_drained)}, padding_{padding} {}

  SchemaPtr schema(const TableName& table) override { return world_schema(number_of(table)); }

  std::unique_ptr<Stream> stream(const SourceCheckpoint& from,
                                 const StreamOptions& /*options*/) override {
    world_.step();
    const auto texts = [](const TableFacts& facts) {
      std::multiset<std::string> all;
      for (const auto& [key, text] : facts) all.insert(text);
      return all;
    };
    const std::size_t at = from.position.coordinate.file().offset;
    if (!from.details.empty() && texts(*from.tables) != texts(facts_at(world_, at, padding_))) {
      throw std::runtime_error{"the stored definitions are not those of the position"};
    }
    if (from.details.empty()) start = at;
    return std::make_unique<ScriptedStream>(world_, from.position, padding_, on_drained_);
  }

  std::unique_ptr<Scanner> scanner(const TableFilter& /*filter*/,
                                   std::stop_token /*stop*/) override {
    return std::make_unique<ScriptedScanner>(world_);
  }

  std::size_t start = 0;  // How many transactions came before the feed.

 private:
  std::size_t padding_;
};

}  // namespace tailrace::simulation
