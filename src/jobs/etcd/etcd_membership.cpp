#include "jobs/etcd/etcd_membership.h"

#include <random>

#include "base/workers/retry.h"
#include "feed/checkpoint/stored_record.h"
#include "jobs/etcd/layout.h"
#include "jobs/etcd/mailbox.h"
#include "jobs/served/job_record.h"

namespace tailrace::etcd {
namespace {

constexpr int renewals_per_lease = 5;
constexpr std::size_t claims_per_txn = 32;
constexpr Duration successor_check_period = std::chrono::milliseconds{40};
constexpr Duration sweep_period = std::chrono::milliseconds{250};

ClusterView::Node node_of(const boost::json::object& record) {
  return {stored::text_of(record.at("name")),
          parse_time(stored::text_of(record.at("started"))).value(),
          record.at("is_leaving").as_bool(), record.contains("reads_parts")};
}

// False if the view does not show that key.
bool apply_change(ClusterView& view, const std::string& key, const Entry& entry) {
  const bool exists = entry.created != 0;
  if (const auto node = keys::id_in(keys::nodes, key)) {
    view.nodes.erase(*node);
    if (exists) view.nodes[*node] = stored::parse("node", entry.value, node_of);
  } else if (const auto owned = keys::id_in(keys::owners, key)) {
    view.owners.erase(*owned);
    if (exists) view.owners[*owned] = parse_number<NodeId>(entry.value).value_or(0);
  } else if (const auto job = keys::id_in(keys::jobs, key)) {
    view.jobs.erase(*job);
    if (!exists) return true;
    const auto record = served::JobRecord::parse(unpack_definition(entry.value).served);
    view.jobs[*job] = {entry.created, record.status == JobStatus::running};
  } else if (key.starts_with(keys::connections)) {
    ++view.connection_changes;
  } else {
    return false;
  }
  return true;
}

bool has_older(const ClusterView& view) {
  return std::ranges::any_of(view.nodes, [](const auto& node) { return !node.second.reads_parts; });
}

// One key that cannot be read must not stop every other job.
bool apply_changes(ClusterView& view, const Entries& changes) {
  const log::QuietRepeats quiet;
  bool has_changed = false;
  for (const auto& [key, entry] : changes) {
    try {
      has_changed |= apply_change(view, key, entry);
    } catch (const Error& error) {
      log::warn("passing over the store's key {}: {}", key, describe(error));
    }
  }
  return has_changed;
}

class EtcdMembership final : public Membership {
 public:
  EtcdMembership(Client& client, std::shared_ptr<NodeLease> node, const std::string& name)
      : client_{client},
        node_{std::move(node)},
        self_{.name = name, .started = served::wall_now()},
        mailbox_{client, *node_} {
    register_anew();
    const std::int64_t revision = read_all();
    renewer_ = std::jthread{[this](const std::stop_token& stop) { keep_lease(stop); }};
    watcher_ =
        std::jthread{[this, revision](const std::stop_token& stop) { watch(revision, stop); }};
    sweeper_ = std::jthread{[this](const std::stop_token& stop) { sweep(stop); }};
  }

  ~EtcdMembership() override {
    mailbox_.answer_with({});
    sweeper_.request_stop();
    watcher_.request_stop();  // Erasing our own key, below, wakes the watcher.
    renewer_ = {};
    try {
      client_.revoke_lease(node_->lease);
    } catch (const Error& error) {
      log::warn("this node will be listed until its lease ends: {}", error.what());
    }
  }

  [[nodiscard]] NodeId id() const override { return node_->id; }

  ClusterView next_view(Duration timeout, const std::stop_token& stop) override {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, stop, timeout, [&] { return has_changed_; });
    has_changed_ = false;
    return view_;
  }

  ClusterView read_view() override {
    ClusterView view;
    apply_changes(view, client_.run({.gets = {keys::nodes, keys::jobs, keys::owners}}).entries);
    return view;
  }

  NodeId read_owner(std::uint64_t job_id) override {
    const std::string key = keys::in(keys::owners, job_id);
    return parse_number<NodeId>(client_.run({.gets = {key}}).at(key).value).value_or(0);
  }

  void claim(const std::vector<std::uint64_t>& job_ids) override {
    Txn txn;
    for (const std::uint64_t job_id : job_ids) {
      const std::string key = keys::in(keys::owners, job_id);
      txn.if_modified[key] = 0;
      txn.leased_puts[key] = std::to_string(id());
      txn.lease = node_->lease;
      if (txn.leased_puts.size() == claims_per_txn || job_id == job_ids.back()) {
        client_.run(std::exchange(txn, {}));
      }
    }
  }

  void release(std::uint64_t job_id, Duration timeout, const std::stop_token& stop) override {
    const std::string key = keys::in(keys::owners, job_id);
    const std::string head = keys::head(job_id);
    const Outcome released =
        client_.run({.if_equal = {{key, std::to_string(id())}}, .erases = {key}, .gets = {head}});
    const std::uint64_t last_epoch = epoch_in(released.at(head).value);
    const Deadline deadline = Steady::now() + timeout;
    while (Steady::now() < deadline && !stop.stop_requested()) {
      sleep_for(successor_check_period, {});
      const std::string found = client_.run({.gets = {head}}).at(head).value;
      if (epoch_in(found) != last_epoch && found != first_head(epoch_in(found))) return;
    }
  }

  void announce_leaving() override {
    const std::lock_guard lock{self_mutex_};
    self_.is_leaving = true;
    put_self(node_->lease);
  }

  std::optional<std::string> ask(NodeId node, const std::string& question, Duration timeout,
                                 const std::stop_token& stop) override {
    const Deadline deadline = Steady::now() + timeout;
    const Deadline view_has_caught_up = Steady::now() + std::chrono::seconds{1};
    bool was_listed = false;
    const auto should_give_up = [&] {
      const Deadline now = Steady::now();
      const std::lock_guard lock{mutex_};
      const bool is_listed = view_.nodes.contains(node);
      was_listed |= is_listed;
      return now > deadline || is_cut_off_ ||
             (!is_listed && (was_listed || now > view_has_caught_up));
    };
    return mailbox_.ask(node, question, should_give_up, stop);
  }

  void answer_with(Answerer answerer) override { mailbox_.answer_with(std::move(answerer)); }

 private:
  void put_self(std::int64_t lease) {
    const boost::json::object record{{"version", stored::format_version},
                                     {"name", self_.name},
                                     {"started", to_text(self_.started)},
                                     {"is_leaving", self_.is_leaving},
                                     {"reads_parts", true}};
    client_.run({.leased_puts = {{keys::in(keys::nodes, id()), boost::json::serialize(record)}},
                 .lease = lease});
  }

  void register_anew() {
    const std::lock_guard lock{self_mutex_};
    const std::int64_t lease = client_.grant_lease();
    put_self(lease);
    node_->lease = lease;
  }

  // A new leader of etcd renews every lease, so an outage by itself moves no job.
  void keep_lease(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      try {
        sleep_for(Duration{client_.address().lease} / renewals_per_lease, stop);
        if (!client_.renew_lease(node_->lease)) {
          log::warn("this node was silent for longer than its lease, and has lost its jobs");
          register_anew();
        }
        if (is_cut_off_.exchange(false)) log::info("the store answers again");
      } catch (const Stopped&) {
        return;
      } catch (const Error& error) {
        if (!is_cut_off_.exchange(true)) log::warn("{}", describe(error));
      }
    }
  }

  std::int64_t read_all() {
    const Outcome all = client_.run({.gets = {keys::shared}});
    take(all.entries, true);
    return all.revision;
  }

  void take(const Entries& changes, bool is_whole) {
    mailbox_.take(changes, is_whole);
    const std::lock_guard lock{mutex_};
    if (is_whole) view_ = {.connection_changes = view_.connection_changes + 1};
    has_changed_ |= apply_changes(view_, changes);
    node_->has_older_peer = has_older(view_);
    changed_.notify_all();
  }

  // After any break everything is read anew, so etcd may compact its history at will.
  void watch(std::int64_t revision, const std::stop_token& stop) try {
    for (;; sleep_for(first_retry_wait, stop)) {
      try {
        if (revision == 0) revision = read_all();
        client_.watch(keys::shared, std::exchange(revision, 0), stop,
                      [this](const Entries& changes) { take(changes, false); });
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): keep_lease reports an outage.
      }
    }
  } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch)
  }

  void sweep(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      try {
        sleep_for(sweep_period, stop);
        mailbox_.sweep();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): as in `watch`.
      }
    }
  }

  Client& client_;
  const std::shared_ptr<NodeLease> node_;
  std::mutex self_mutex_;
  ClusterView::Node self_;
  std::atomic<bool> is_cut_off_ = false;
  Mailbox mailbox_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  ClusterView view_;
  bool has_changed_ = true;

  std::jthread renewer_;
  std::jthread watcher_;
  std::jthread sweeper_;
};

// Id 1 is for a server that is in no cluster.
NodeId random_node_id() {
  std::random_device random;
  return std::uniform_int_distribution<NodeId>{2, 999'999'999'999}(random);
}

}  // namespace

NodeLease::NodeLease() : id{random_node_id()} {}

bool has_older_node(Client& client) {
  ClusterView view;
  apply_changes(view, client.run({.gets = {keys::nodes}}).entries);
  return has_older(view);
}

std::unique_ptr<Membership> make_membership(Client& client, std::shared_ptr<NodeLease> node,
                                            const std::string& name) {
  return std::make_unique<EtcdMembership>(client, std::move(node), name);
}

}  // namespace tailrace::etcd
