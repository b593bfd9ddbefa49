#include <fmt/core.h>

#include <random>

#include "base/crash_point.h"
#include "base/log.h"
#include "base/text/typed_text.h"
#include "change/gap.h"
#include "connectors/kafka/sink/checkpoint_log.h"
#include "connectors/kafka/sink/producer.h"
#include "format/avro/registry.h"

// Why a reader of committed records sees each message once:
//
//   1. A commit's messages and its checkpoint are one Kafka transaction.
//   2. A run first takes the job's transactional id. That settles the open transaction of any
//      earlier run, and fails all its later ones.
//   3. Only then does it look for a checkpoint that the store has missed, and it goes on from that.
//   4. A run that was overtaken before step 2 has stolen the id. So it asks the store whether the
//      job is still its own; and the rightful run, finding itself fenced, starts again at 2.
//
// A commit without messages needs no transaction, and goes to the store alone.
namespace tailrace::kafka {
namespace {

// The broker aborts a transaction after a minute.
constexpr Duration longest_transaction = std::chrono::seconds{20};
constexpr std::uint64_t messages_between_time_checks = 4096;
constexpr Duration offset_period = std::chrono::seconds{10};
constexpr int abort_ms = 1000;

class KafkaSink final : public MessageSink {
 public:
  KafkaSink(Destination destination, SinkOptions options, std::stop_token stop)
      : MessageSink{avro::with_registry(options.shape, stop,
                                        std::bind_front(&Destination::topic_of, destination)),
                    Keys::apart},
        destination_{std::move(destination)},
        options_{std::move(options)},
        stop_{std::move(stop)} {}

  // An open transaction would hold readers back until the next run, or for a minute.
  ~KafkaSink() override {
    if (!open_since_ || may_repeat()) return;
    rd_kafka_error_destroy(rd_kafka_abort_transaction(producer_->client().handle(), abort_ms));
  }

  void probe() override try {
    Client client{RD_KAFKA_PRODUCER, destination_.settings, stop_};
    std::ignore = layout_of(client);
    if (shape().registry) shape().registry->probe();
    if (options_.required_acks == 0) {
      log::warn("with RequiredAcks NONE, a broker that fails loses records unnoticed");
    }
  } catch (const TransientError& error) {
    throw Error{error.what(), error.fix()};
  }

  // A record says neither who wrote it nor of which table it is, so any record counts, even one of
  // an open or aborted transaction, which its feed will write again. The ends of a topic, unlike
  // its records, need no ACL beyond Write.
  std::optional<std::string> find_output(const NewFeed& feed) override {
    const TopicSet topics = topics_of(feed.tables, feed.has_routed_topics);
    Client client{RD_KAFKA_PRODUCER,
                  destination_.settings.with({{"isolation.level", "read_uncommitted"}}), stop_};
    std::vector<Partition> partitions;
    for (const auto& [topic, count] : layout_of(client).partition_counts) {
      if (!topics.contains(topic) || destination_.is_internal(topic)) continue;
      for (std::int32_t number = 0; number < count; ++number) partitions.push_back({topic, number});
    }
    for (const auto& [partition, span] : spans_of(client, partitions)) {
      if (span.begin == span.end) continue;
      return fmt::format("the topic {} of {} has records", partition.topic, client.name());
    }
    return std::nullopt;
  }

  std::optional<KeptCheckpoint> take_over(const SinkRun& run) override {
    checkpoints_ = run.store;
    job_id_ = run.job_id;
    producer_.emplace(destination_, options_,
                      may_repeat() ? "" : fmt::format("tailrace-{}", job_id_), stop_);
    Client& client = producer_->client();
    cluster_ = cluster_id(client);
    const auto [log_notes, place] = cut(run.notes, '\n');
    const auto [known_cluster, known_topic] = cut(place.value_or(""), '\n');
    is_another_cluster_ = place && known_cluster != cluster_;
    const std::optional<LogNotes> notes = LogNotes::parse(is_another_cluster_ ? "" : log_notes);
    notes_ = notes.value_or(LogNotes{});
    if (may_repeat()) return std::nullopt;

    crash_point("before-take-over");
    take_transactional_id(client);
    prepare_checkpoint_topic(client, log_partition().topic);
    crash_point("during-recovery");
    const Span span = span_of(client, log_partition());
    // If checkpoint_topic has been changed, what the store has missed is in the earlier one.
    const Partition last_log{std::string{known_topic.value_or(usual_checkpoint_topic)}};
    const bool has_moved = last_log != log_partition();
    std::optional<LoggedCheckpoint> missed;
    if (notes && (!has_moved || layout_of(client).partition_counts.contains(last_log.topic))) {
      missed = find_checkpoint(destination_.settings, last_log, job_id_, notes_, run.checkpoint,
                               has_moved ? span_of(client, last_log) : span, stop_);
    }
    // Unless the topic is known to have the store's parts, the first transaction writes them all.
    const bool has_parts =
        !missed && !has_moved && HeldParts{run.checkpoint}.sum() == notes_.parts_sum;
    if (has_parts) held_ = HeldParts{run.checkpoint};
    notes_ = {missed ? missed->sequence : notes_.sequence, span.end};
    note_parts(missed ? missed->checkpoint : run.checkpoint);
    if (!missed) {
      checkpoints_->save_notes(is_another_cluster_ ? run.notes : notes_text());
      return std::nullopt;
    }
    checkpoints_->save_checkpoint(missed->checkpoint, notes_text());
    return KeptCheckpoint{missed->checkpoint, notes_text()};
  }

  void recover(const SinkRun& run) override {
    set_job(run);
    if (!producer_) take_over(run);
    if (!is_another_cluster_) return;
    if (run.accept_loss) return checkpoints_->save_notes(notes_text());
    throw GapError{GapError::Kind::lost_output,
                   producer_->client().name() +
                       " is not the cluster that this feed has written to; "
                       "to feed both, use a store for each"};
  }

  // Outside a transaction, and all at once. A topic is made for its first message, but resolved
  // messages will go to all.
  void start(FeedControl& feed) override {
    const std::vector<TableName> tables = feed.tables();
    producer_->topics().look_ahead(topics_of(tables, false));
    if (!options_.has_resolved || options_.has_topic_column || !shape().compatible.empty()) return;
    std::vector<std::string> names;
    for (const TableName& table : tables) names.push_back(feed_topic_of(table));
    producer_->topics().prepare(std::vector<std::string_view>{names.begin(), names.end()});
  }

  [[nodiscard]] bool wants_commit() const override { return Steady::now() >= commit_due(); }
  Deadline poll() override { return commit_due(); }

  void send(const Message& message) override {
    producer_->check(message);
    if (++sent_ % messages_between_time_checks == 0 && open_since_ && !may_repeat())
      require_time_left();
    unless_replaced([&] {
      begin();
      producer_->send(message);
    });
  }

  void check_message(const Message& message) override { producer_->check(message); }

  [[nodiscard]] std::string place_of(std::string_view topic) const override {
    return destination_.topic_of(topic);
  }

  void commit_messages(const Commit& commit, Bytes resolved) override {
    if (!may_repeat()) note_parts(commit.checkpoint);
    producer_->topics().prepare(commit.topics);
    unless_replaced([&] {
      if (!resolved.empty()) begin();
      if (open_since_) may_repeat() ? finish_sending(commit, resolved) : finish_transaction(commit);
    });
    checkpoints_->save_checkpoint(commit.checkpoint, notes_text());
    producer_->topics().refresh();
  }

 private:
  [[nodiscard]] bool may_repeat() const { return options_.delivery == Delivery::at_least_once; }
  [[nodiscard]] const Partition& log_partition() const { return destination_.checkpoints; }
  [[nodiscard]] Deadline commit_due() const {
    return open_since_ ? *open_since_ + longest_transaction : Deadline::max();
  }

  [[nodiscard]] std::string feed_topic_of(const TableName& table) const {
    return options_.full_table_name ? table.text() : table.table;
  }

  [[nodiscard]] TopicSet topics_of(const std::vector<TableName>& tables, bool are_routed) const {
    TopicSet topics;
    // Without a prefix, nothing tells the topics that rows may name from all others.
    if (are_routed && !destination_.topic_prefix.empty())
      topics.add(destination_.topic_of(NewFeed::any_name));
    for (const TableName& table : tables) {
      for (const std::string& route : shape().routes_of(table, feed_topic_of(table)))
        topics.add(destination_.topic_of(route));
    }
    return topics;
  }

  // Only a keyless table's snapshot goes on long after `wants_commit`.
  void require_time_left() const {
    if (Steady::now() - open_since_.value() < destination_.learned->transaction_timeout() * 3 / 4)
      return;
    if (!destination_.learned->has_long_transactions.exchange(true)) {
      throw TransientError{"a table's snapshot needs a client for longer transactions"};
    }
    throw Error{"a table's snapshot takes longer than a Kafka transaction may",
                Fix{"give the table a primary key, or use delivery = 'at_least_once'"}};
  }

  // Without the first line, a later run that is exactly once will not go back to an old record.
  [[nodiscard]] std::string notes_text() const {
    return (may_repeat() ? "" : notes_.bytes()) + "\n" + cluster_ +
           (log_partition().topic == usual_checkpoint_topic ? "" : "\n" + log_partition().topic);
  }

  // Each change to the store's parts reaches the topic with the next transaction. So any older
  // store and the records after its notes make up every part of the topic's last checkpoint.
  void note_parts(const StoredCheckpoint& checkpoint) {
    held_.update(checkpoint, [&](const HeldParts::Difference& difference) {
      for (const auto& [digest, content] : difference.added) unsent_[digest] = content;
      for (const std::string& digest : difference.dropped) unsent_[digest] = "";
    });
    notes_.parts_sum = unsent_.empty() ? held_.sum() : 0;
  }

  void take_transactional_id(Client& client) {
    try {
      client.await_step("begin transactions", rd_kafka_init_transactions);
    } catch (const TransientError& error) {
      throw TransientError{error.what(), without_transactions()};
    } catch (const Refusal& refusal) {
      if (!destination_.is_event_hubs || refusal.code == RD_KAFKA_RESP_ERR__AUTHENTICATION) throw;
      throw Error{refusal.what(), without_transactions()};
    }
  }

  [[nodiscard]] Fix without_transactions() const {
    const char* need = destination_.is_event_hubs
                           ? "Event Hubs has transactions only in its Premium and Dedicated tiers"
                           : "with under three brokers, lower their "
                             "transaction.state.log.replication.factor and "
                             "transaction.state.log.min.isr";
    return {fmt::format("{}; or use delivery = 'at_least_once'", need)};
  }

  void begin() {
    if (open_since_) return;
    if (!may_repeat()) {
      producer_->client().await_step("begin a transaction", [](rd_kafka_t* client, int) {
        return rd_kafka_begin_transaction(client);
      });
    }
    open_since_ = Steady::now();
  }

  void send_resolved(const Commit& commit) {
    producer_->send_everywhere(commit.topics,
                               [&](std::string_view topic) { return resolved_for(topic, commit); });
  }

  void finish_sending(const Commit& commit, Bytes resolved) {
    producer_->flush();
    if (!resolved.empty()) {
      send_resolved(commit);
      producer_->flush();
    }
    open_since_.reset();
  }

  // The checkpoint goes last: while it is uncommitted, other jobs cannot read past it.
  void finish_transaction(const Commit& commit) {
    Client& client = producer_->client();
    send_resolved(commit);
    producer_->flush();
    for (const auto& [digest, content] : unsent_) {
      producer_->send_plain(log_partition(), fmt::format("{}/{}", job_id_, digest), content);
    }
    const LoggedCheckpoint record{notes_.sequence + 1, writer_, commit.checkpoint};
    producer_->send_plain(log_partition(), std::to_string(job_id_), record.bytes());
    producer_->flush();
    crash_point("before-checkpoint");
    client.await_step("commit a transaction", rd_kafka_commit_transaction);
    crash_point("after-checkpoint");
    open_since_.reset();
    notes_.sequence = record.sequence;
    unsent_.clear();
    notes_.parts_sum = held_.sum();
    if (Steady::now() < next_offset_) return;
    notes_.offset = span_of(client, log_partition()).end;
    next_offset_ = Steady::now() + offset_period;
  }

  // A transaction that took too long fences us too, and then the next run is ours to start. But two
  // processes with copies of one store must not take the job from each other for ever.
  void unless_replaced(auto work) {
    try {
      work();
    } catch (const TransientError&) {
      Client& client = producer_->client();
      const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(client.handle(), nullptr, 0);
      if (fatal != RD_KAFKA_RESP_ERR__FENCED && fatal != RD_KAFKA_RESP_ERR_PRODUCER_FENCED) throw;
      Client observer{RD_KAFKA_PRODUCER, destination_.settings, stop_};
      const auto later = find_checkpoint(destination_.settings, log_partition(), job_id_, notes_,
                                         {}, span_of(observer, log_partition()), stop_);
      if (!later || later->writer == writer_) throw;
      throw Error{"another process has taken over this job, and Kafka has fenced this one",
                  Fix{"run a job from one store only"}};
    }
  }

  Destination destination_;
  SinkOptions options_;
  std::stop_token stop_;
  std::uint64_t writer_ = std::random_device{}();
  std::uint64_t job_id_ = 0;
  CheckpointStore* checkpoints_ = nullptr;
  std::optional<Producer> producer_;
  LogNotes notes_;
  HeldParts held_;                             // By the store.
  std::map<std::string, std::string> unsent_;  // Parts by digest. An empty one is to be erased.
  std::string cluster_;
  bool is_another_cluster_ = false;
  std::optional<Deadline> open_since_;
  std::uint64_t sent_ = 0;
  Deadline next_offset_ = Steady::now() + offset_period;
};

}  // namespace

std::unique_ptr<Sink> make_sink(const Destination& destination, const SinkOptions& options,
                                const std::stop_token& stop) {
  return std::make_unique<KafkaSink>(destination, options, stop);
}

}  // namespace tailrace::kafka
