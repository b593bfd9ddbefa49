#pragma once

#include "feed/feed_store.h"
#include "sink/mysql/target.h"

#include <mutex>

namespace tailrace::migrate {

// A copy keeps all that it knows on its target, so that it can go on from any machine: the sink
// has the checkpoint, and the table `tailrace.copies` the rest. Safe from any thread.
class CopyStore final : public FeedStore {
 public:
  enum class Stage { following, locking, locking_read_only, locking_admins, unlocking, done };

  // `target` outlives it. Throws Error while another process runs this copy.
  CopyStore(const mysql::Target& target, const std::string& identity, std::string source_server);

  [[nodiscard]] static std::uint64_t id_of(const std::string& identity);

  [[nodiscard]] Stage stage();
  // Whether that stage was stored by a copy from this source.
  [[nodiscard]] bool is_of_this_source();
  void save_stage(Stage stage);
  void start_anew();

  [[nodiscard]] std::uint64_t job_id() const override { return id_; }
  [[nodiscard]] StoredFeed begin_epoch() override;
  // An answer to a pause is stored with the sink's next commit, which follows at once.
  void save_notes(Bytes /*notes*/) override {}
  void save_checkpoint(Bytes /*checkpoint*/, Bytes /*notes*/) override {}
  void save_pause(Bytes pause, std::string_view message) override;
  void record_decision(std::string_view text) override;

 private:
  [[nodiscard]] mysql::Connection& connection();
  void update(const std::string& assignment);

  const mysql::Target& target_;
  std::uint64_t id_;
  std::string source_server_;
  std::mutex mutex_;
  std::unique_ptr<mysql::Connection> connection_;  // Holds the copy's lock.
};

}  // namespace tailrace::migrate
