#include "connectors/mysql/binlog/logged_transaction.h"

#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <variant>

#include "change/ddl_statement.h"
#include "connectors/mysql/binlog/notices.h"
#include "connectors/mysql/binlog/rows/whole_images.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql::binlog {
namespace {

// After a failover, another transaction may follow the same GTID set. The digest tells it from the
// transaction whose changes a position counts.
std::uint16_t digest_of(const std::optional<Gtid>& gtid) {
  if (!gtid) return 0;
  std::uint32_t crc = 0;
  const auto add = [&](const auto& part) { crc = libdeflate_crc32(crc, &part, sizeof part); };
  if (const auto* mysql = std::get_if<MysqlGtid>(&*gtid)) {
    add(mysql->source.uuid);
    for (const char letter : mysql->source.tag) add(letter);
    add(mysql->number);
  } else {
    const auto& mariadb = std::get<MariadbGtid>(*gtid);
    add(mariadb.domain);
    add(mariadb.server_id);
    add(mariadb.sequence);
  }
  return crc & 0xffff;
}

const char* utf8mb4_collation_of(const Query& query) {
  if (query.utf8mb4_collation == Query::utf8mb4_general_ci) return "utf8mb4_general_ci";
  if (query.context.flavor == Flavor::mysql) return "utf8mb4_0900_ai_ci";
  return query.utf8mb4_collation == Query::utf8mb4_uca1400_ai_ci ? "utf8mb4_uca1400_ai_ci"
                                                                 : "utf8mb4_general_ci";
}

DdlStatement statement_of(const Query& query, const GroupRecords& records) {
  const SqlContext context = context_of_parsing(query.sql, query.context);
  return {.flavor = context.flavor,
          .database = std::string{context.database},
          .sql_mode = context.sql_mode & ~(records.is_ddl_rewritten ? no_backslash_escapes : 0),
          .explicit_defaults = context.explicit_defaults || records.is_ddl_rewritten,
          .utf8mb4_collation = utf8mb4_collation_of(query),
          .time_zone = std::string{query.time_zone},
          .time = WallTime{std::chrono::seconds{records.ddl_seconds} +
                           std::chrono::microseconds{query.microseconds}},
          .has_failed = context.has_failed};
}

}  // namespace

void LoggedTransaction::open(GroupRecords& records, Delivered earlier) {
  records_ = &records;
  earlier_ = earlier;
  delivered_ = before_last_ = {};
  put_back_ = insert_due_ = false;
  is_end_unread_ = options_.reads_ends;
  table_ = nullptr;
  images_ = {};
  images_read_ = rows_handed_out_ = 0;
  if (!notices_.empty()) notices_.clear();
}

bool LoggedTransaction::finished() const {
  return !put_back_ && !is_end_unread_ && earlier_.changes == 0 && !insert_due_ &&
         images_.empty() && notices_.empty() && records_->spool.exhausted();
}

void LoggedTransaction::put_back() {
  delivered_ = before_last_;
  put_back_ = true;
}

const Change* LoggedTransaction::next() {
  try {
    if (earlier_.changes != 0) [[unlikely]] {
      show_earlier([](const Change&) {});
    }
    before_last_ = delivered_;
    if (step()) return &change_;
    is_end_unread_ = false;
    return nullptr;
  } catch (...) {
    // A record has been taken and not handed out, so an empty spool must not read as the end.
    put_back_ = true;
    throw;
  }
}

// Not every reader infers notices, so a position may count the logged changes alone.
void LoggedTransaction::show_earlier(const std::function<void(const Change&)>& use) {
  Delivered logged;
  while (delivered_ != earlier_ && logged.changes < earlier_.changes && step()) {
    const bool is_inferred = change_.kind == Change::Kind::notice && change_.notice->is_inferred;
    if (!is_inferred) logged = with_last_change(logged);
    use(change_);
  }
  if (delivered_ != earlier_ && logged != earlier_) {
    throw Error{
        fmt::format("the position counts {} changes of the transaction at {}, but it was given for "
                    "other tables or for another transaction, as after a failover",
                    earlier_.changes, info_.begin.text()),
        Fix{"resume with the tables and the server that gave the position, or leave out its part "
            "from the '/' to get the whole of the transaction that it is inside again"}};
  }
  earlier_ = {};
}

bool LoggedTransaction::step() {
  for (;;) {
    try {
      if (insert_due_ || !images_.empty()) {
        if (!read_change()) continue;
        // Halves count differently, so their positions must not pass for any others.
        last_digest_ = table_->name_digest + (options_.single_images && insert_due_ ? 1 : 0);
      } else if (!notices_.empty()) {
        notice_ = std::move(notices_.front());
        notices_.pop_front();
        hand_out(notice_);
      } else {
        const auto record = records_->spool.next();
        if (!record) return false;
        const auto type = static_cast<EventType>(record->front());
        if (type != GroupRecords::cascade) [[likely]] {
          open_record(type, record->substr(1));
          continue;
        }
        hand_out_cascade(record->substr(1));
      }
    } catch (const DecodeError& error) {
      report_unreadable(error);
      continue;
    }
    delivered_ = with_last_change(delivered_);
    return true;
  }
}

void LoggedTransaction::hand_out(const Notice& notice) {
  change_.kind = Change::Kind::notice;
  change_.notice = &notice;
  last_digest_ = notice.is_inferred ? 1 : 0;
}

void LoggedTransaction::hand_out_cascade(Bytes record) {
  hand_out(records_->read_cascade(record));
  cascade_origin_.event = records_->last_event;
  cascade_origin_.row_in_transaction = rows_handed_out_;
  cascade_origin_.ends_transaction = records_->has_only_cascades_left();
  change_.origin = &cascade_origin_;
}

Delivered LoggedTransaction::with_last_change(Delivered so_far) const {
  const std::uint16_t digest = so_far.changes == 0 ? digest_of(info_.gtid) : so_far.digest;
  return {so_far.changes + 1, static_cast<std::uint16_t>(digest * 31 + last_digest_)};
}

void LoggedTransaction::report_unreadable(const DecodeError& error) {
  images_ = {};
  Notice notice{.kind = Notice::Kind::rows_unreadable, .cause = error.what(), .fix = error.fix()};
  if (notice.fix.text.empty()) {
    notice.fix = {
        "the event may be corrupt: read an intact copy of the binlog, start after this "
        "transaction, or leave the table out with exclude_tables"};
  }
  if (table_ != nullptr) notice.table = table_->table;
  notices_.push_back(std::move(notice));
}

void LoggedTransaction::open_record(EventType type, Bytes body) {
  event_arena_.reset();
  if (const auto kind = rows_kind(type)) {
    if (table_->failure) throw DecodeError{*table_->failure};
    kind_ = *kind;
    WholeImages whole = whole_images(kind_, body, *decoder_, event_arena_);
    images_ = ByteReader{whole.images};
    unlogged_slots_ = std::move(whole.unlogged_slots);
    change_.is_unchecked = parse_rows_head(body, records_->format.flavor).is_unchecked;
  } else if (type == GroupRecords::single_row) {
    if (table_->failure) throw DecodeError{*table_->failure};
    kind_ = rows_kind(static_cast<EventType>(body.front())).value();
    images_ = ByteReader{body.substr(1)};
    unlogged_slots_.clear();
    change_.is_unchecked = false;
  } else if (type == EventType::table_map) {
    open_table(body.substr(sizeof(std::uint64_t)), ByteReader{body}.u64le());
  } else if (type == GroupRecords::origin) {
    std::memcpy(&origin_.event, body.data(), sizeof origin_.event);
    rows_of_event_ = 0;
  } else if (type == GroupRecords::images_passed) {
    images_read_ += ByteReader{body}.uint_le(sizeof images_read_);
  } else if (type == GroupRecords::rows_unlogged) {
    notices_.push_back({.kind = Notice::Kind::rows_unlogged, .cause = std::string{body}});
  } else if (type == GroupRecords::rows_unreadable) {
    notices_.push_back(
        {.kind = Notice::Kind::rows_unreadable,
         .cause = std::string{body},
         .fix = {"start after this transaction, and read again the tables that it changed"}});
  } else {
    open_query(type, body);
  }
}

void LoggedTransaction::open_query(EventType type, Bytes body) {
  const Query query = parse_query(type, body, records_->format.flavor, event_arena_);
  const Statement statement = classify(query, options_.filter);
  ddl_ = statement.kind == Statement::Kind::ddl ? ddl_text(query) : "";
  std::vector<Notice> notices = notices_of(statement, options_.filter);
  for (Notice& notice : notices) {
    if (notice.is_ddl() && options_.definitions != nullptr) options_.definitions->describe(notice);
  }
  if (options_.repeats_changes && !notices.empty() && notices.front().is_ddl()) {
    DdlStatement whole = statement_of(query, *records_);
    whole.text = ddl_;
    whole.place = info_.name();
    std::ranges::copy_if(notices, std::back_inserter(whole.notices), [](const Notice& notice) {
      return notice.is_ddl() && !notice.renaming.is_planned;
    });
    notices.front().ddl = std::make_shared<const DdlStatement>(std::move(whole));
  }
  for (Notice& notice : notices) {
    notice.statement = ddl_;
    notices_.push_back(std::move(notice));
  }
}

void LoggedTransaction::open_table(Bytes description, std::uint64_t table_id) {
  table_ =
      &layouts_.find(description, table_id, records_->format, info_.begin.file, info_.end_offset);
  decoder_ = table_->decoder ? &*table_->decoder : nullptr;
  reads_before_images_ = options_.before_images || (options_.needs_before_images &&
                                                    options_.needs_before_images(table_->table));
  if (decoder_ == nullptr || change_.schema == decoder_->layout().schema) return;
  change_.schema = decoder_->layout().schema;
  before_.resize(decoder_->slots());
  after_.resize(decoder_->slots());
  change_.before = Row{before_}.first(change_.schema->columns.size());
  change_.after = Row{after_}.first(change_.schema->columns.size());
}

// False for a row that is only a versioned table's history.
bool LoggedTransaction::read_change() {
  using enum Change::Kind;
  if (std::exchange(insert_due_, false)) {
    change_.kind = insert;
    change_.image_number = images_read_;
    return true;
  }
  const ByteReader row_start = images_;
  try {
    read_images();
  } catch (const DoubtfulLabel& label) {
    const TableName table = table_->table;
    if (!options_.definitions->learn_labels(table, label.column, label.value)) throw;
    const std::string description = table_->description;
    const std::uint64_t table_id = table_->table_id;
    layouts_.forget(table);
    open_table(description, table_id);
    if (table_->failure) throw DecodeError{*table_->failure};
    images_ = row_start;
    return false;
  }

  const auto counts = [&](Row row) {
    return decoder_->layout().is_current(row) || options_.filter.keeps_history;
  };
  const bool was = kind_.change != insert && counts(before_);
  const bool is = kind_.change != remove && counts(after_);
  insert_due_ = was && is && (options_.single_images || key_changed());
  change_.is_half_of_update = insert_due_;
  images_read_ += kind_.change == update ? 2 : 1;
  change_.image_number = images_read_ - (was && kind_.change == update ? 1 : 0);
  change_.kind = !was ? insert : !is || insert_due_ ? remove : update;
  change_.origin = nullptr;
  if (options_.origins) note_origin(was || is);
  return was || is;
}

void LoggedTransaction::note_origin(bool is_handed_out) {
  origin_.row_in_event = rows_of_event_++;
  origin_.row_in_transaction = rows_handed_out_;
  if (is_handed_out) ++rows_handed_out_;
  origin_.ends_transaction = images_.empty() && records_->has_only_cascades_left();
  change_.origin = &origin_;
}

void LoggedTransaction::read_images() {
  row_arena_.reset();
  const ByteReader before_image = images_;
  if (kind_.change != Change::Kind::insert) {
    if (reads_before_images_) {
      decoder_->read(images_, before_, row_arena_);
    } else {
      decoder_->read_key(images_, before_, row_arena_);
    }
  }
  if (kind_.partial_json) {
    decoder_->read_partial(before_image, images_, after_, row_arena_);
  } else if (kind_.change != Change::Kind::remove) {
    decoder_->read(images_, after_, row_arena_);
  }
  for (const std::size_t slot : unlogged_slots_) before_[slot] = after_[slot] = Value::unlogged();
}

bool LoggedTransaction::key_changed() const {
  return std::ranges::any_of(change_.schema->key,
                             [&](std::size_t i) { return before_[i] != after_[i]; });
}

}  // namespace tailrace::mysql::binlog
