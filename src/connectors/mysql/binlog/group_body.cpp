#include "connectors/mysql/binlog/group_body.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "connectors/mysql/binlog/events/rows_event.h"
#include "connectors/mysql/binlog/events/table_map.h"

namespace tailrace::mysql::binlog {
namespace {

constexpr std::size_t max_remembered_verdicts = 100'000;
constexpr std::size_t max_tables_in_statement = 10'000;

// The id in a rows event that has no rows, and only ends a statement.
constexpr std::uint64_t no_table = 0xffffff;

}  // namespace

DecodeError too_much_ddl() {
  return DecodeError{fmt::format("a transaction holds over {} DDL statements",
                                 GroupBody::max_irreversible_records)};
}

void GroupBody::begin(const LogFormat& format) {
  records_.clear();
  cascades_ = nullptr;
  records_.format = format;
  savepoints_.clear();
  last_dml_.reset();
  irreversible_.clear();
  passed_images_ = 0;
  end_statement();
}

void GroupBody::end_statement() {
  mapped_.clear();
  descriptions_.clear();
  is_referenced_ = may_cascade_ = has_deletes_ = false;
  spooled_table_id_.reset();
}

bool GroupBody::is_watched(Bytes names) {
  if (names == last_names_) return last_verdict_;
  last_names_ = names;
  if (verdicts_.size() >= max_remembered_verdicts) verdicts_.clear();
  const auto [entry, is_new] = verdicts_.try_emplace(last_names_);
  if (is_new) {
    const TableName name = parse_table_name(names);
    entry->second = options_.filter.watches(name);
    if (options_.filter.judge(name) == TableFilter::Verdict::shadow) {
      log::info("skipping {}, the shadow table of an online schema change; name it to stream it",
                name.text());
    }
  }
  return last_verdict_ = entry->second;
}

void GroupBody::add_table_map(Bytes body) {
  const TableMapHead head = parse_table_map_head(body);
  std::erase_if(mapped_, [&](const Mapped& each) { return each.table_id == head.table_id; });
  if (mapped_.size() >= max_tables_in_statement) {
    throw DecodeError{fmt::format("a statement maps over {} tables", max_tables_in_statement)};
  }
  const bool is_wanted = options_.rows && is_watched(head.names);
  const bool is_needed = is_wanted || options_.single_images || cascades_ != nullptr;
  const Bytes kept = is_needed ? head.description : Bytes{};
  is_referenced_ |= head.is_referenced;
  mapped_.push_back({head.table_id, descriptions_.size(), kept.size(), is_wanted});
  descriptions_.append(kept);
  spooled_table_id_.reset();
}

Bytes GroupBody::description_of(const Mapped& table) const {
  return descriptions_.view().substr(table.offset, table.size);
}

void GroupBody::add_rows(const Event& event, RowOrigin::Event origin) {
  const RowsHead head = parse_rows_head(event.body, records_.format.flavor);
  const auto mapped = std::ranges::find(mapped_, head.table_id, &Mapped::table_id);
  origin.unix_seconds = event.header.timestamp;
  records_.last_event = origin;
  if (mapped != mapped_.end()) {
    mapped->has_rows = true;
    add_mapped_rows(*mapped, event, cascades_ != nullptr && head.hides_cascades);
  } else if ((head.table_id & no_table) != no_table) {
    throw DecodeError{fmt::format("rows of table id {} come without a table map", head.table_id)};
  }

  if (!head.ends_statement) return;
  if (may_cascade_) find_hinted_cascades();
  end_statement();
}

void GroupBody::add_mapped_rows(const Mapped& table, const Event& event, bool hides_cascades) {
  const auto begin_rows = [&] {
    record_passed_images();
    if (spooled_table_id_ != table.table_id) {
      records_.add_table_map(table.table_id, description_of(table));
      spooled_table_id_ = table.table_id;
    }
    if (!options_.origins) return;
    const RowOrigin::Event& origin = records_.last_event;
    records_.add(GroupRecords::origin, {reinterpret_cast<const char*>(&origin), sizeof origin});
  };
  const Change::Kind change = rows_kind(event.header.type).value().change;
  if (hides_cascades && change != Change::Kind::insert && table.size != 0) {
    may_cascade_ = true;
    has_deletes_ |= change == Change::Kind::remove;
    if (cascades_->read_rows(description_of(table), table.table_id, event, records_, begin_rows))
      return;
  }
  if (table.is_watched) {
    begin_rows();
    records_.add(event.header.type, event.body);
  } else if (options_.single_images) {
    passed_images_ += counter_.count(description_of(table), records_.format, event);
  }
}

void GroupBody::find_hinted_cascades() {
  if (records_.format.flavor == Flavor::mariadb) {
    for (const Mapped& table : mapped_) {
      if (!table.has_rows && table.size != 0)
        cascades_->read_idle_map(description_of(table), records_);
    }
  } else if (is_referenced_ && options_.foreign_keys->may_have_doubts()) {
    std::vector<Bytes> descriptions;
    for (const Mapped& table : mapped_) {
      if (table.size != 0) descriptions.push_back(description_of(table));
    }
    cascades_->read_referenced(descriptions, has_deletes_, records_);
  }
}

void GroupBody::record_passed_images() {
  if (passed_images_ == 0) return;
  records_.add(GroupRecords::images_passed,
               {reinterpret_cast<const char*>(&passed_images_), sizeof passed_images_});
  passed_images_ = 0;
}

void GroupBody::set_savepoint(std::string_view name) {
  record_passed_images();
  savepoints_.set(name, records_.spool.size());
}

void GroupBody::add_dml(const Event& event) {
  last_dml_ = records_.spool.size();
  records_.add(event.header.type, event.body);
}

void GroupBody::add_irreversible(EventType type, Bytes body) {
  if (irreversible_.size() >= max_irreversible_records) throw too_much_ddl();
  irreversible_.push_back({records_.spool.size(), type, std::string{body}});
  records_.add(type, body);
}

void GroupBody::roll_back_to(std::string_view name) {
  if (const auto size = savepoints_.roll_back_to(name)) {
    roll_back(*size);
  } else if (records_.spool.size() != 0) {
    // None of the rows so far can be trusted to have stayed.
    savepoints_.clear();
    roll_back();
    records_.add(GroupRecords::rows_unreadable,
                 "the transaction rolls back to a savepoint that the binlog does not identify");
  }
}

void GroupBody::roll_back(std::uint64_t size) {
  records_.truncate(size);
  spooled_table_id_.reset();
  passed_images_ = 0;
  for (Irreversible& record : irreversible_) {
    if (record.offset < size) continue;
    record.offset = records_.spool.size();
    records_.add(record.type, record.body);
  }
  if (last_dml_ && *last_dml_ >= size) {
    last_dml_ = records_.spool.size();
    records_.add(GroupRecords::rows_unlogged,
                 "a change was logged as a statement (binlog_format is not ROW) and rolled back, "
                 "which does not undo it in a table without transactions");
  }
}

}  // namespace tailrace::mysql::binlog
