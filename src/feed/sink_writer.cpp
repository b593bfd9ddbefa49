#include "feed/sink_writer.h"

#include "feed/former_names.h"

namespace tailrace {

SinkWriter::Plan SinkWriter::plan_for(const SchemaPtr& schema) {
  const Topics::Entry& topic = topics_.claim(schema->name);
  SchemaPtr described = schema;
  // The catalog's failure is not about this one row, and must not be skipped as if it were.
  if (setup_.options.sink.needs_unlogged_facts) {
    described = use_sink([&](Sink&) { return with_unlogged_facts(*schema, *setup_.source); });
  }
  if (setup_.filter.masks) described = with_former_names(*described, state_);
  Projection projection = selector_.projection_for(std::move(described));
  const std::uint64_t digest =
      columns_digest(*projection.schema(), setup_.options.sink.shows_declared_types);
  return {std::move(projection), &topic, digest};
}

void SinkWriter::write_letter(const RowEvent& row, const RowRefused& refusal) {
  if (setup_.options.dead_letters) {
    count(use_sink([&](Sink&) { return letters_.write(row, refusal); }));
    return;
  }
  std::string fix = refusal.fix().text;
  if (setup_.durable && !setup_.options.sink.applies_ddl)
    fix += (fix.empty() ? "" : "; or ") + std::string{"add dead_letters, for all such rows"};
  throw RowRefused{refusal.what(), Fix{fix}};
}

void SinkWriter::write(TableEvent event) {
  event.topic = {any_topic};
  if (event.table != nullptr) {
    const auto& [name, topic] = topics_.claim(*event.table);
    event.topic = {name, topic.version};
  }
  event.schema = event.schema && setup_.options.sink.rebuilds_tables()
                     ? sent_schema(event.schema, event.kind == TableEvent::Kind::ddl)
                     : nullptr;
  count(use_sink([&](Sink& sink) { return router_.write(sink, event); }));
}

// DDL counts as delivered by now, so a table that does not fit is left to its first row.
SchemaPtr SinkWriter::sent_schema(const SchemaPtr& schema, bool may_be_unknown) try {
  return plan_for(schema).projection.schema();
} catch (const Error&) {
  if (is_broken_ || !may_be_unknown) throw;
  return nullptr;
}

void SinkWriter::check_routing() {
  if (!router_.reads_columns()) return;
  Source& source = *setup_.source;
  if (!source.now()) {
    if (setup_.options.routing.virtual_columns == VirtualColumns::sent) return;
    throw UsageError{"virtual_columns needs a server as the source, as only its catalog tells them",
                     Fix{"name those columns in exclude_columns"}};
  }
  for (const TableSummary& table : source.tables(setup_.filter)) {
    if (const SchemaPtr schema = source.schema(table.name))
      router_.require_fit(plan_for(schema).projection.schema());
  }
}

std::vector<TableName> SinkWriter::forget(const TableName& dropped) {
  std::vector<TableName> with_rows;
  topics_.release_if([&](const TableName& table) {
    if (!table.is_within(dropped)) return false;
    if (has_sent_rows(state_, table)) with_rows.push_back(table);
    return true;
  });
  plans_.forget(dropped);
  return with_rows;
}

void SinkWriter::commit_letters(std::function<void()> commit_feed) {
  const std::uint64_t count = letters_.uncommitted();
  use_sink([&](Sink&) { letters_.commit(std::move(commit_feed)); });
  setup_.monitor->note_dead_letters(count);
}

void SinkWriter::commit(Commit commit) {
  if (commit.is_resolved) commit.topics = router_.topics();
  use_sink([&](Sink& sink) { sink.commit(commit); });
  has_uncommitted_ = false;
}

}  // namespace tailrace
