#pragma once

#include "base/workers/worker_pool.h"
#include "connectors/mysql/sink/batch.h"
#include "connectors/mysql/sink/progress_table.h"
#include "connectors/mysql/sink/target.h"

namespace tailrace::mysql {

// Runs the target's transactions, each on one of a few connections with a thread of its own. They
// commit in order, each with its checkpoint. Only scanned rows and early inserts are written before
// their turn. Used from one thread. Once a worker has failed, calls throw its error.
class ApplyWorkers {
 public:
  // `target` outlives this.
  ApplyWorkers(const Target& target, unsigned count, std::uint64_t job_id,
               const std::stop_token& stop);

  // What a batch waits for.
  enum class Turn {
    early,    // Nothing: EarlyInserts has allowed its rows.
    scanned,  // The earlier transactions that have anything but scanned rows.
    ordered,  // All earlier transactions.
  };

  // These two add to the open transaction.
  void apply(Batch batch, Turn turn);
  void run(std::function<void(Connection&)> work, std::size_t bytes);
  // Waits until all that has been added has run.
  void drain();
  // Ends the open transaction. Without `may_lag`, waits until all transactions are committed.
  void commit(Progress progress, HeldParts::Difference parts, bool may_lag);
  // How many ended transactions are yet to be committed.
  [[nodiscard]] std::size_t lagging();

 private:
  struct Work {
    std::size_t bytes = 0;
    std::function<void(Connection&)> run;
    bool commits = false;
  };

  struct Session {
    std::unique_ptr<Connection> connection;
    bool is_registered = false;
  };

  void connect(unsigned worker);
  void submit(Work work, Turn turn);
  [[nodiscard]] bool may_pass(unsigned worker);
  void await(const std::function<bool()>& condition);
  [[nodiscard]] Connection& connection_of(unsigned worker);

  const Target& target_;
  std::uint64_t job_id_;
  std::stop_token feed_stop_;
  std::vector<Session> sessions_;
  unsigned current_ = 0;
  std::uint64_t open_ = 1;
  std::uint64_t last_ordered_ = 0;

  // Under the pool's lock.
  std::uint64_t committed_ = 0;
  std::size_t queued_bytes_ = 0;
  std::size_t queued_ = 0;

  WorkerPool pool_;
};

}  // namespace tailrace::mysql
