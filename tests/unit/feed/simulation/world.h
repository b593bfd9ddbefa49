#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "feed/feed_setup.h"

namespace tailrace::simulation {

// As after `kill -9`: nothing that the feed does has any effect until it is started again.
struct Killed : std::exception {};

enum class Fault { kill, outage };

// What a run can be made to get wrong, to show that the checks notice.
enum class Flaw { none, stale_snapshot, early_watermark, lost_commit, repeated_commit, lost_part };

struct Write {
  enum class Kind { put, remove, ddl };

  Kind kind = Kind::put;
  std::size_t table = 0;
  std::int64_t key = 0;
  std::int64_t version = 0;  // Counts all writes.
};

struct Logged {
  WallTime time;
  std::vector<Write> writes;
};

using Rows = std::map<std::pair<std::size_t, std::int64_t>, std::int64_t>;  // Versions by key.

// A database with its application, a clock and the threads, all driven by one seed. Whatever the
// feed asks of its source, its sink or its store is a step, at which any of them may move.
class World {
 public:
  static constexpr std::size_t tables = 3;

  // `application` makes the transactions in place of the World, whose log then has only times.
  World(std::uint32_t seed, std::map<int, Fault> faults, Flaw its_flaw,
        std::function<void()> application = {})
      : flaw{its_flaw},
        random_{seed},
        faults_{std::move(faults)},
        application_{std::move(application)} {
    while (log.size() < 8) commit();
  }

  [[nodiscard]] std::size_t below(std::size_t bound) { return random_() % bound; }

  // Throws Killed or TransientError.
  void step() {
    if (is_killed) throw Killed{};
    if (++steps > most_steps) throw std::runtime_error{"the feed does not catch up"};
    pass(std::chrono::milliseconds{below(30)});
    if (!is_quiet() && below(4) == 0) commit();
    const auto fault = faults_.find(steps);
    if (fault == faults_.end()) return;
    if (fault->second == Fault::outage) throw TransientError{"an outage"};
    is_killed = true;
    throw Killed{};
  }

  void pass(Duration time) { now_ += time; }
  [[nodiscard]] WallTime time() const { return WallTime{std::chrono::hours{400'000} + now_}; }
  [[nodiscard]] bool is_quiet() const { return log.size() >= (application_ ? 48 : 24); }

  [[nodiscard]] Runtime runtime() {
    return {.now = [this] { return Deadline{now_}; },
            .sleep =
                [this](Duration, const std::stop_token&) {
                  pass(std::chrono::seconds{1});
                  run_task();
                },
            .scheduler = [this](std::function<void()> task) { tasks_.push_back(std::move(task)); }};
  }

  // Lets one of the feed's other threads finish, not always the oldest.
  bool run_task() {
    if (tasks_.empty()) return false;
    const auto chosen = tasks_.begin() + static_cast<std::ptrdiff_t>(below(tasks_.size()));
    const std::function<void()> task = std::move(*chosen);
    tasks_.erase(chosen);
    task();
    return true;
  }

  // As a SELECT sees them after that many transactions.
  [[nodiscard]] Rows rows_at(std::size_t transactions) const {
    Rows rows;
    for (const Logged& logged : std::span{log}.first(transactions)) {
      for (const Write& write : logged.writes) {
        if (write.kind == Write::Kind::put) rows[{write.table, write.key}] = write.version;
        if (write.kind == Write::Kind::remove) rows.erase({write.table, write.key});
      }
    }
    return rows;
  }

  const Flaw flaw;
  std::vector<Logged> log;
  int steps = 0;
  bool is_killed = false;

 private:
  static constexpr int most_steps = 5000;

  // Like MySQL's binlog, it has whole seconds.
  void commit() {
    Logged& logged = log.emplace_back(Logged{std::chrono::floor<std::chrono::seconds>(time())});
    if (application_) return application_();
    if (below(8) == 0)
      return logged.writes.push_back({Write::Kind::ddl, below(tables), 0, ++versions_});
    for (std::size_t left = below(5); left > 0; --left) {
      logged.writes.push_back({below(4) == 0 ? Write::Kind::remove : Write::Kind::put,
                               below(tables), static_cast<std::int64_t>(below(6)), ++versions_});
    }
  }

  std::mt19937 random_;
  std::map<int, Fault> faults_;
  std::function<void()> application_;
  Duration now_ = std::chrono::hours{1};
  std::int64_t versions_ = 0;
  std::deque<std::function<void()>> tasks_;
};

inline TableName name_of(std::size_t table) { return {"db", fmt::format("t{}", table)}; }
inline std::size_t number_of(const TableName& table) { return table.table.at(1) - '0'; }

}  // namespace tailrace::simulation
