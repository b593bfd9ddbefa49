#include "feed/outlet.h"

#include "sink/table_sink.h"

#include <utility>

namespace tailrace {
namespace {

// Nothing says when a schema is out of use, so the plans are dropped once most of them must be.
constexpr std::size_t plans_per_topic = 16;

}  // namespace

void Outlet::switch_to(const SchemaPtr& schema) {
  auto found = plans_.find(schema.get());
  if (found == plans_.end()) {
    Topics::Topic& topic = topics_.claim(schema->name);
    if (plans_.size() > plans_per_topic * topics_.size()) forget_plans();
    SchemaPtr described = schema;
    // A failure there is not about this one message, and must not be skipped as if it were.
    if (shape_.envelope == Envelope::debezium) {
      use_sink([&] { described = with_unlogged_facts(*schema, source_); });
    }
    Plan plan{schema, make_row_encoder(described, topic.first, shape_), &topic,
              columns_digest(*schema)};
    found = plans_.emplace(schema.get(), std::move(plan)).first;
  }
  schema_ = schema.get();
  plan_ = &found->second;
  TopicState& topic = plan_->topic->second;
  const std::uint64_t last = std::exchange(topic.columns_digest, plan_->columns_digest);
  if (last != 0 && last != topic.columns_digest) ++topic.version;
}

void Outlet::forget_plans() {
  plans_.clear();
  schema_ = nullptr;
}

void Outlet::forget(const TableName& dropped) {
  topics_.release(dropped);
  std::erase_if(plans_, [](const auto& entry) { return !entry.second.topic->second.owner; });
  schema_ = nullptr;
}

void Outlet::write_borrowed(const Change& change, const Stamp& stamp) {
  const Routing* routing = plan_->encoder->route(change);
  if (routing == nullptr) return;
  if (!routing->is_sent) send_row(change, stamp, routing);
  if (!routing->has_tombstone || !needs_keys_) return;
  message_.clear();
  if (routing->is_sent) encode_key(change);
  send(*plan_->topic, {.key = key_.view(), .table = &schema_->name, .routing = routing});
}

void Outlet::write_ddl(const TableName& table, std::string_view statement, const Stamp& stamp) {
  const Topics::Topic& topic = topics_.claim(table);
  message_.clear();
  append_ddl(message_, statement, topic.first, stamp, shape_);
  send(topic, {.table = &table, .is_row = false});
}

void Outlet::write_gap(const Notice& notice, const Stamp& stamp) {
  if (shape_.is_borrowed()) return;
  static const Topics::Topic any{std::string{any_topic}, TopicState{}};
  const Topics::Topic& topic = notice.table ? topics_.claim(*notice.table) : any;
  message_.clear();
  append_gap(message_, notice, topic.first, stamp, shape_);
  send(topic, {.table = notice.table ? &*notice.table : nullptr, .is_row = false});
}

void Outlet::write_scan_marker(const TableName& table, ScanMarker marker, const Stamp& stamp) {
  const Topics::Topic& topic = topics_.claim(table);
  message_.clear();
  append_scan_marker(message_, marker, topic.first, stamp, shape_);
  send(topic, {.table = &table, .is_row = false});
}

void Outlet::apply_row(const Change& change, bool is_scanned) {
  use_sink([&] { tables_->apply_row(change, is_scanned); });
  has_uncommitted_ = true;
  ++written_.rows;
  for (const Value& value : change.keyed_row()) {
    written_.bytes += value.has_bytes() ? value.as_bytes().size() + 1 : sizeof(std::uint64_t);
  }
}

void Outlet::apply_ddl(const Notice& notice) {
  use_sink([&] { tables_->apply_ddl(notice); });
  const TableName& table = notice.table.value();
  if (!table.table.empty()) topics_.claim(table);
  has_uncommitted_ = true;
}

void Outlet::expect_scan(const TableName& table) {
  if (tables_ != nullptr) tables_->expect_scan(table);
}

void Outlet::begin_scan(const TableName& table, bool is_rescan) {
  if (tables_ == nullptr) return;
  use_sink([&] { tables_->begin_scan(table, is_rescan); });
  topics_.claim(table);
}

Deadline Outlet::idle() {
  use_sink([&] { sink_.idle(); });
  return sink_.idle_again();
}

void Outlet::commit(const Checkpoint& checkpoint, bool is_resolved, bool may_lag) {
  const std::string bytes = checkpoint.bytes();
  Commit commit{.checkpoint = bytes, .clock = checkpoint.clock, .may_lag = may_lag};
  if (is_resolved) {
    message_.clear();
    append_resolved(message_, checkpoint.clock, shape_);
    commit.resolved = message_.view();
    for (const auto& [name, topic] : checkpoint.topics) {
      if (topic.owner && !topic.owner->table.empty()) commit.topics.emplace_back(name);
    }
  }
  use_sink([&] { sink_.commit(commit); });
  has_uncommitted_ = false;
}

}  // namespace tailrace
