#include "jobs/etcd/etcd_store.h"

#include "base/digest.h"
#include "base/io/paths.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "jobs/etcd/client.h"
#include "jobs/etcd/etcd_membership.h"
#include "jobs/etcd/layout.h"

// Fencing. No clock is trusted: etcd itself tests these conditions with each write to a job.
//
//   Owner  The job's owner key names this node, and that key goes with the node's lease. So a node
//          that froze and woke can neither write nor take a new epoch from its successor.
//   Head   The job's head is `EPOCH WRITE`. Each write of a feed requires the head that it knows,
//          and leaves a new one. So an earlier epoch's write fails, and so does a request of this
//          one that was given up and arrives after a later one. A request that is sent again finds
//          its own head, and thereby that it has been done.
//   Claim  A new definition requires the very claim under which it was made. So once a node has let
//          go of a job, such a request cannot land any more, even if the job comes back to it.
namespace tailrace {
namespace etcd {
namespace {

constexpr const char* store_format = "1";
constexpr const char* format_with_parts = "2";  // A job has had parts, or an index of cascades.

std::string identity_key(const JobDefinition& definition) {
  return keys::identities + sha256_hex(definition.identity);
}

// What a store and its FeedStores share.
class Access {
 public:
  explicit Access(Address address) : client{std::move(address)} {}

  [[nodiscard]] Error no_job(std::uint64_t job_id) const {
    return Error{fmt::format("the store {} has no job {}", client.address().name(), job_id)};
  }

  // Adds the condition on the owner, and throws if that is what fails. Also gets the head.
  Outcome run_as_owner(std::uint64_t job_id, Txn txn) {
    const std::string owner = keys::in(keys::owners, job_id);
    const std::string self = node ? std::to_string(node->id) : "";
    if (node) {
      txn.if_equal[owner] = self;
    } else {
      txn.if_modified[owner] = 0;
    }
    txn.gets.insert(txn.gets.end(), {owner, keys::head(job_id)});
    Outcome outcome = client.run(txn);
    if (outcome.held || outcome.at(keys::head(job_id)).created == 0) return outcome;
    if (outcome.at(owner).value == self) return outcome;
    // Transient, so that the job does not pause: the scheduler is about to stop its feed.
    if (node) throw TransientError{fmt::format("job {} is no longer this node's", job_id)};
    throw Error{fmt::format("a node has job {} of the store {}", job_id, client.address().name()),
                Fix{"stop all the nodes first"}};
  }

  std::string read_head(std::uint64_t job_id) {
    const Entry head = client.run({.gets = {keys::head(job_id)}}).at(keys::head(job_id));
    if (head.created == 0) throw no_job(job_id);
    return head.value;
  }

  // The first yes raises the store's format, which keeps releases that cannot read parts from
  // starting. An older node that was only disconnected can still return; checkpoints are then
  // stored whole until it leaves.
  bool takes_parts() {
    if (node && node->has_older_peer) return false;
    if (has_format_with_parts) return true;
    if (has_older_node(client)) return false;
    client.run(
        {.if_equal = {{keys::format, store_format}}, .puts = {{keys::format, format_with_parts}}});
    return has_format_with_parts = true;
  }

  Client client;
  std::atomic<bool> has_format_with_parts = false;
  std::shared_ptr<const NodeLease> node;  // Set before any job is touched, or never.
};

// In the working folder, where a store of this machine would be too.
std::filesystem::path cache_of(std::uint64_t job_id) {
  return std::filesystem::absolute("tailrace-cache") / std::to_string(job_id);
}

class EtcdFeedStore final : public FeedStore {
 public:
  EtcdFeedStore(Access& access, std::uint64_t id, std::filesystem::path folder)
      : access_{access}, id_{id}, folder_{std::move(folder)} {}

  [[nodiscard]] std::uint64_t job_id() const override { return id_; }
  [[nodiscard]] std::filesystem::path cache_folder() const override { return cache_of(id_); }
  [[nodiscard]] std::filesystem::path shared_folder() const override { return folder_; }

  StoredFeed begin_epoch() override {
    for (;;) {
      const std::string last = access_.read_head(id_);
      const std::string next = first_head(epoch_in(last) + 1);
      const Outcome outcome =
          access_.run_as_owner(id_, {.if_equal = {{keys::head(id_), last}},
                                     .puts = {{keys::head(id_), next}},
                                     .gets = {keys::state(id_), keys::part(id_)}});
      if (!outcome.held) continue;
      const auto field = [&](const char* name) { return outcome.at(keys::state(id_, name)).value; };
      head_ = next;
      decisions_ = unpack_texts(field("decisions"));
      const StoredCheckpoint checkpoint = checkpoint_in(outcome, id_);
      held_ = HeldParts{checkpoint};
      return {epoch_in(next), checkpoint, unpack(field("notes")), unpack(field("pause"))};
    }
  }

  void save_notes(Bytes notes) override { write(putting({{"notes", pack(notes)}})); }

  void save_checkpoint(const StoredCheckpoint& checkpoint, Bytes notes) override {
    held_.update(checkpoint, [&](const HeldParts::Difference& difference) {
      write_with_parts(id_,
                       putting({{"checkpoint", pack(checkpoint.record)}, {"notes", pack(notes)}}),
                       difference, std::bind_front(&EtcdFeedStore::write, this));
    });
  }

  bool takes_parts() override { return access_.takes_parts(); }

  void save_pause(Bytes pause, std::string_view message) override {
    write(putting({{"pause", pack(pause)}, {"pause_message", pack(pause.empty() ? "" : message)}}));
  }

  void record_decision(std::string_view text) override {
    std::vector<std::string> decisions = decisions_;
    decisions.emplace_back(text);
    write(putting({{"decisions", pack_texts(decisions)}}));
    decisions_ = std::move(decisions);
  }

 private:
  [[nodiscard]] Txn putting(const std::map<std::string, std::string>& state) const {
    Txn txn;
    for (const auto& [name, value] : state) txn.puts[keys::state(id_, name)] = value;
    return txn;
  }

  void write(Txn txn) {
    const std::string key = keys::head(id_);
    const std::string next = fmt::format("{} {}", epoch_in(head_), ++writes_);
    txn.puts[key] = next;
    while (head_ != next) {
      txn.if_equal[key] = head_;
      const Entry found = access_.run_as_owner(id_, txn).at(key);
      if (found.created == 0) throw access_.no_job(id_);
      if (head_.empty() || epoch_in(found.value) != epoch_in(head_)) {
        throw Error{fmt::format("job {} in the store {} belongs to another run (epoch {})", id_,
                                access_.client.address().name(), epoch_in(found.value)),
                    Fix{"let that run carry on"}};
      }
      head_ = found.value;
    }
  }

  Access& access_;
  std::uint64_t id_;
  std::filesystem::path folder_;
  std::string head_;
  std::uint64_t writes_ = 0;
  std::vector<std::string> decisions_;
  HeldParts held_;
};

class EtcdStore final : public JobStore {
 public:
  EtcdStore(Address address, const std::filesystem::path& external_io_dir)
      : access_{std::move(address)} {
    const Outcome read = client().run({.if_modified = {{keys::format, 0}},
                                       .puts = {{keys::format, store_format}},
                                       .gets = {keys::format}});
    const std::string format = read.at(keys::format).value;
    if (format != store_format && format != format_with_parts) {
      throw Error{fmt::format("the store {} has format {}, and this tailrace knows only up to {}",
                              client().address().name(), quoted_excerpt(format), format_with_parts),
                  Fix{"use the newer tailrace that wrote it"}};
    }
    // Several clusters may share the folder, and each removes what is not of its jobs.
    if (!external_io_dir.empty()) files_folder_ = private_folder_in(external_io_dir) / store_id();
  }

  std::vector<Job> jobs() override {
    const Outcome all = client().run({.gets = {keys::jobs, keys::states, keys::parts}});
    std::map<std::int64_t, std::uint64_t> by_age;
    for (const auto& [key, entry] : all.entries) {
      if (const auto id = keys::id_in(keys::jobs, key)) by_age[entry.created] = *id;
    }
    std::vector<Job> result;
    result.reserve(by_age.size());
    for (const auto& [created, id] : by_age) result.push_back(job_in(all, id));
    return result;
  }

  Job job(std::uint64_t job_id) override {
    return job_in(client().run({.gets = {keys::in(keys::jobs, job_id), keys::state(job_id),
                                         keys::part(job_id)}}),
                  job_id);
  }

  std::uint64_t define(const JobDefinition& definition) override {
    const Job fresh{.id = random_job_id(), .definition = definition};
    const std::uint64_t id = insert(fresh, {});
    if (id != fresh.id) revise(id, definition, {});
    return id;
  }

  void restore(const Job& job, const StoredFeed& state) override {
    add_parts(job.id, {}, state.checkpoint);
    if (insert(job, state) != job.id) throw same_identity(job);
  }

  void revise(std::uint64_t job_id, const JobDefinition& definition,
              const JobRevision& revision) override {
    const std::string key = keys::in(keys::jobs, job_id);
    const std::string head = keys::head(job_id);
    const std::string owner = keys::in(keys::owners, job_id);
    if (revision.checkpoint) add_parts(job_id, job(job_id).checkpoint, *revision.checkpoint);
    for (bool is_done = false; !is_done;) {
      const Outcome before = client().run({.gets = {key, head, owner}});
      if (before.at(key).created == 0) throw access_.no_job(job_id);
      Txn txn{.if_modified = {{key, before.at(key).modified}, {owner, before.at(owner).modified}},
              .puts = {{key, pack_definition(definition)}}};
      if (const auto old = unpack_definition(before.at(key).value);
          old.identity != definition.identity) {
        txn.erases.push_back(identity_key(old));
        txn.puts[identity_key(definition)] = std::to_string(job_id);
      }
      if (revision.checkpoint) {
        txn.if_equal[head] = before.at(head).value;
        txn.puts[head] = first_head(epoch_in(before.at(head).value) + 1);
        txn.puts[keys::state(job_id, "checkpoint")] = pack(revision.checkpoint->record);
      }
      if (revision.forgets_sink_notes) txn.puts[keys::state(job_id, "notes")] = "";
      is_done = access_.run_as_owner(job_id, txn).held;
    }
  }

  void remove(std::uint64_t job_id) override {
    const std::string key = keys::in(keys::jobs, job_id);
    const Entry entry = client().run({.gets = {key}}).at(key);
    if (entry.created == 0) return;
    access_.run_as_owner(job_id, {.erases = {key, keys::state(job_id), keys::part(job_id),
                                             keys::in(keys::owners, job_id),
                                             identity_key(unpack_definition(entry.value))}});
    remove_files(job_id);
  }

  [[nodiscard]] std::filesystem::path files_folder() const override { return files_folder_; }

  void remove_files(std::uint64_t job_id) override {
    JobStore::remove_files(job_id);
    std::error_code ignored;
    std::filesystem::remove_all(cache_of(job_id), ignored);
  }

  std::unique_ptr<FeedStore> feed_store(std::uint64_t job_id) override {
    access_.read_head(job_id);
    return std::make_unique<EtcdFeedStore>(access_, job_id, folder_of(job_id));
  }

  std::map<std::string, std::string> connections() override {
    const std::string_view folder = keys::connections;
    std::map<std::string, std::string> uris;
    const Outcome all = client().run({.gets = {keys::connections}});
    for (const auto& [key, entry] : all.entries)
      uris[key.substr(folder.size())] = unpack(entry.value);
    return uris;
  }
  void put_connection(const std::string& name, const std::string& uri) override {
    client().run({.puts = {{keys::connections + name, pack(uri)}}});
  }
  void remove_connection(const std::string& name) override {
    client().run({.erases = {keys::connections + name}});
  }

  bool takes_parts() override { return access_.takes_parts(); }
  [[nodiscard]] bool is_shared() const override { return true; }

  std::unique_ptr<Membership> enrol(const std::string& name) override {
    const auto node = std::make_shared<NodeLease>();
    access_.node = node;
    return make_membership(client(), node, name);
  }

 private:
  Client& client() { return access_.client; }

  // Random, and made by whoever asks first.
  std::string store_id() {
    const Outcome read = client().run({.if_modified = {{keys::store_id, 0}},
                                       .puts = {{keys::store_id, std::to_string(random_job_id())}},
                                       .gets = {keys::store_id}});
    return std::to_string(parse_number<std::uint64_t>(read.at(keys::store_id).value).value_or(0));
  }

  // A part that no record needs is harmless, and the job's feed erases it.
  void add_parts(std::uint64_t job_id, const StoredCheckpoint& held, const StoredCheckpoint& next) {
    HeldParts{held}.update(next, [&](HeldParts::Difference difference) {
      write_with_parts(job_id, {}, {std::move(difference.added)}, [&](const Txn& txn) {
        if (!txn.puts.empty()) client().run(txn);
      });
    });
  }

  // Returns the id of the job that has this identity now. A node owns what it creates.
  std::uint64_t insert(const Job& job, const StoredFeed& state) {
    const std::string identity = identity_key(job.definition);
    const auto field = [&](const char* name) { return keys::state(job.id, name); };
    Txn txn{.if_modified = {{identity, 0}, {keys::head(job.id), 0}},
            .puts = {{identity, std::to_string(job.id)},
                     {keys::in(keys::jobs, job.id), pack_definition(job.definition)},
                     {keys::head(job.id), first_head(state.epoch)},
                     {field("checkpoint"), pack(state.checkpoint.record)},
                     {field("notes"), pack(state.sink_notes)},
                     {field("pause"), pack(state.pause)},
                     {field("pause_message"), pack(job.pause_message)},
                     {field("decisions"), pack_texts(job.decisions)}},
            .gets = {identity}};
    if (access_.node) {
      txn.leased_puts[keys::in(keys::owners, job.id)] = std::to_string(access_.node->id);
      txn.lease = access_.node->lease;
    }
    return parse_number<std::uint64_t>(client().run(txn).at(identity).value).value_or(0);
  }

  [[nodiscard]] Job job_in(const Outcome& read, std::uint64_t id) const {
    const Entry definition = read.at(keys::in(keys::jobs, id));
    if (definition.created == 0) throw access_.no_job(id);
    const auto field = [&](const char* name) { return read.at(keys::state(id, name)).value; };
    return {.id = id,
            .definition = unpack_definition(definition.value),
            .checkpoint = checkpoint_in(read, id),
            .pause_message = unpack(field("pause_message")),
            .decisions = unpack_texts(field("decisions"))};
  }

  Access access_;
  std::filesystem::path files_folder_;
};

}  // namespace
}  // namespace etcd

std::unique_ptr<JobStore> open_etcd_store(etcd::Address address,
                                          const std::filesystem::path& external_io_dir) {
  return std::make_unique<etcd::EtcdStore>(std::move(address), external_io_dir);
}

}  // namespace tailrace
