#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "jobs/etcd/etcd_membership.h"

namespace tailrace::etcd {

// Questions between nodes, as keys. The asker puts `questions/NODE/NUMBER`, that node puts
// `answers/NUMBER`, and the asker erases both. Both also expire with the asker's lease.
class Mailbox {
 public:
  Mailbox(Client& client, const NodeLease& self) : client_{client}, self_{self} {}

  // What the watch has seen. If `is_whole`, any other key is gone.
  void take(const Entries& changes, bool is_whole);

  // As Membership's. `should_give_up` is called a few times a second.
  [[nodiscard]] std::optional<std::string> ask(NodeId node, const std::string& question,
                                               const std::function<bool()>& should_give_up,
                                               const std::stop_token& stop);
  void answer_with(Membership::Answerer answerer);

  // Erases the keys of questions that are over. For one thread at a time.
  void sweep();

 private:
  struct Asked {
    Entry question;
    bool is_withdrawn = false;
    std::atomic<bool> is_answered = false;
    std::jthread answerer;
  };

  void start_answerers();
  void answer(const std::string& key, const Entry& question, const Membership::Answerer& answerer,
              const std::stop_token& stop);

  Client& client_;
  const NodeLease& self_;

  std::mutex mutex_;
  std::condition_variable_any answered_;
  std::map<std::string, std::optional<std::string>> awaited_;  // By the answer's key.
  std::vector<std::string> stale_keys_;
  Membership::Answerer answerer_;
  std::map<std::string, Asked> asked_;
};

}  // namespace tailrace::etcd
