#pragma once

#include <memory>
#include <optional>

#include "feed/pause.h"
#include "feed/pump.h"

namespace tailrace {

// Takes a feed from what its store holds to a Pump that is ready to run, as often as need be.
class Launcher {
 public:
  // One attempt. Its parts are destroyed from the last to the first.
  struct Run {
    std::unique_ptr<Sink> sink;
    std::unique_ptr<Stream> stream;
    std::unique_ptr<Pump> pump;
  };

  // `setup` outlives the launcher, which clears `setup.answer` once the answer is stored.
  explicit Launcher(FeedSetup& setup) : setup_{setup} {}

  // Takes a new epoch. A new feed has its first checkpoint when this returns.
  [[nodiscard]] Run launch();
  // Stores the answer, and clears the pause that it answers.
  void answer_only();

  [[nodiscard]] bool has_checkpoint() const { return has_checkpoint_; }

 private:
  [[nodiscard]] std::unique_ptr<Stream> start(const StoredFeed& stored, Sink& sink);
  [[nodiscard]] std::unique_ptr<Stream> open_first_stream();
  [[nodiscard]] std::unique_ptr<Stream> resume(StoredFeed& stored, Sink& sink);

  void load(StoredFeed& stored, Sink& sink);
  [[nodiscard]] SinkRun run_of(const StoredFeed& stored);
  [[nodiscard]] Derive derive();
  void answer(const StoredFeed& stored);
  [[nodiscard]] std::optional<Pause> pause_to_answer(const StoredFeed& stored);
  void recover(const StoredFeed& stored, Sink& sink);
  void recover_letters(const StoredFeed& stored);
  void probe(Sink& sink) const;
  void warn_unless_writable(Sink& sink) const;
  void prepare(const Checkpoint* stored);
  [[nodiscard]] FeedEnd end() const;
  std::unique_ptr<Stream> open_stream();

  FeedSetup& setup_;
  FeedEnd until_;
  Checkpoint state_;
  // For the stream, which is opened before the pump that knows.
  std::function<bool(const TableName&)> is_indexed_ = [](const TableName&) { return false; };
  bool has_checkpoint_ = false;
  bool is_prepared_ = false;
  bool is_probed_ = false;
  bool accepts_loss_ = false;
  bool accepts_lost_letters_ = false;
};

}  // namespace tailrace
