#include "connectors/mysql/binlog/group_reader.h"

#include <utility>

#include "base/byte_reader.h"
#include "base/log.h"
#include "connectors/mysql/binlog/events/control_events.h"
#include "connectors/mysql/binlog/events/rows_event.h"
#include "connectors/mysql/binlog/notices.h"
#include "connectors/mysql/ddl/sql_tokens.h"

namespace tailrace::mysql::binlog {

void require_ignorable(const EventHeader& header) {
  if ((header.flags & EventHeader::ignorable) != 0) return;
  throw DecodeError{fmt::format("an event of type {} is unknown or out of place here, and may hold "
                                "changes",
                                static_cast<unsigned>(header.type)),
                    Fix{"if this server is newer than this tailrace, upgrade tailrace"}};
}

GroupReader::GroupReader(const ReadOptions& options, LayoutCache& layouts)
    : options_{options}, layouts_{layouts}, body_{options} {
  if (options.foreign_keys != nullptr) cascades_.emplace(options);
}

void GroupReader::begin(const GroupStart& start, const FileCoordinate& coordinate,
                        const LogFormat& format, bool replayed) {
  body_.begin(format);
  if (fragments_.is_unfinished()) fragments_.clear();
  ddl_.clear();
  ddl_events_.clear();
  if (cascades_) {
    // A replay does not report DDL to the finder, so the layouts that it cached may be stale.
    if (replayed_ && !replayed) cascades_->forget_all();
    cascades_->begin(coordinate);
  }
  // Of a replay, only XA transactions can still come out.
  if (!replayed || start.is_xa) find_cascades();
  has_terminator_ = start.has_terminator;
  is_tentative_ = start.is_tentative;
  replayed_ = replayed;
  thread_id_ = 0;
  origin_.number = format.flavor == Flavor::mariadb ? 1 : 0;
  end_.kind = GroupEnd::Kind::commit;
  end_.xid.reset();
  end_.taken = {};
}

void GroupReader::find_cascades() {
  if (cascades_) body_.find_cascades_with(&*cascades_);
}

const GroupEnd* GroupReader::read(const Event& event, std::uint64_t offset) {
  origin_.offset = offset;
  const bool ended = event.header.type == EventType::transaction_payload ? read_payload(event.body)
                                                                         : read_plain(event);
  if (event.header.type != EventType::annotate_rows) ++origin_.number;
  return ended ? &end_ : nullptr;
}

bool GroupReader::read_payload(Bytes body) {
  payload_.open(body);
  bool ended = false;
  while (const auto inner = payload_.next()) {
    if (ended) throw DecodeError{"a compressed transaction goes on after its commit"};
    ended = read_plain(open_event(*inner, false));
  }
  return ended;
}

bool GroupReader::read_plain(const Event& event) {
  if (fragments_.is_unfinished() && event.header.type != EventType::row_fragment)
    throw DecodeError{"a rows event lacks its last fragments"};
  switch (event.header.type) {
    case EventType::row_fragment:
      if (const std::optional<Event> rows = fragments_.add(event.body)) {
        body_.add_rows(*rows, origin_);
        fragments_.clear();
      }
      return false;
    case EventType::table_map: body_.add_table_map(event.body); return false;
    case EventType::xid: end_.xid = ByteReader{event.body}.u64le(); return true;
    case EventType::query:
    case EventType::query_compressed:
    case EventType::execute_load_query: return read_query(event);
    case EventType::xa_prepare:
      if (XaPrepare prepare = parse_xa_prepare(event.body); !prepare.one_phase) {
        end_ = {GroupEnd::Kind::xa_prepare, std::move(prepare.name)};
      }
      return true;
    case EventType::incident:
      body_.add_irreversible(
          GroupRecords::rows_unlogged,
          fmt::format("the server logged an incident, so changes are missing ({})",
                      parse_incident(event.body)));
      return !has_terminator_;
    // MariaDB makes one up here when a dump starts at a sequence number that it has left out.
    case EventType::gtid_list:
    // What goes with a statement, and comments on rows.
    case EventType::intvar:
    case EventType::rand:
    case EventType::user_var:
    case EventType::begin_load_query:
    case EventType::append_block:
    case EventType::delete_file:
    case EventType::rows_query:
    case EventType::annotate_rows:
    case EventType::ignorable:
    case EventType::transaction_context:
    case EventType::view_change: return false;
    default:
      if (rows_kind(event.header.type)) {
        body_.add_rows(event, origin_);
      } else {
        require_ignorable(event.header);
      }
      return false;
  }
}

bool GroupReader::read_query(const Event& event) {
  using enum Statement::Kind;
  arena_.reset();
  const Query query = parse_query(event.header.type, event.body, records().format.flavor, arena_);
  thread_id_ = query.thread_id;
  end_.taken = std::chrono::seconds{std::max(query.seconds_taken, 0)};
  if (query.is_plain_begin()) {
    has_terminator_ = true;
    return false;
  }
  Statement statement = classify(query, options_.filter);
  if (statement.guessed_name && !replayed_ && options_.rows) {
    log::warn(
        "a statement names {} in another letter case; files do not say whether their server "
        "ignores case, so it is taken to mean that table",
        statement.guessed_name->text());
  }
  switch (statement.kind) {
    case xa_start: find_cascades(); [[fallthrough]];
    case Statement::Kind::begin: has_terminator_ = true; break;
    case rollback: body_.roll_back(); return true;
    case commit: return true;
    case xa_commit: end_ = {GroupEnd::Kind::xa_commit, std::move(statement.name)}; return true;
    case xa_rollback: end_ = {GroupEnd::Kind::xa_rollback, std::move(statement.name)}; return true;
    case savepoint: body_.set_savepoint(statement.name); break;
    case rollback_to: body_.roll_back_to(statement.name); break;

    case dml:
      if (!notices_of(statement, options_.filter).empty()) body_.add_dml(event);
      break;
    case ddl:
    case xa_end:
    case harmless: break;
  }
  has_terminator_ |= statement.starts_transaction;
  if (statement.bears_on_definitions()) read_ddl(event, statement);
  return !has_terminator_;
}

void GroupReader::report_ddl(const FileCoordinate& end) {
  const LogFormat& format = records().format;
  for (const auto& [header, body] : ddl_events_) {
    Query query = parse_query(header.type, body, format.flavor, arena_);
    query.context.version = format.version;
    query.context.may_be_temporary = (header.flags & EventHeader::thread_specific) != 0;
    // In a transaction it is the server's own text for CREATE ... SELECT, whatever the session's
    // ways.
    if (has_terminator_) {
      query.context.sql_mode &= ~no_backslash_escapes;
      query.context.explicit_defaults = true;
    }
    options_.on_ddl(query, classify(query, options_.filter), end);
  }
}

void GroupReader::read_ddl(const Event& event, const Statement& statement) {
  if (is_tentative_ || replayed_) return;
  if (statement.kind == Statement::Kind::ddl && !notices_of(statement, options_.filter).empty()) {
    body_.add_irreversible(event.header.type, event.body);
    records().ddl_seconds = event.header.timestamp;
    records().is_ddl_rewritten = has_terminator_;
  }
  if (options_.on_ddl) {
    if (ddl_events_.size() == GroupBody::max_irreversible_records) throw too_much_ddl();
    ddl_events_.emplace_back(event.header, event.body);
  }
  if (statement.database) ddl_.push_back({{*statement.database, ""}});
  // An unwatched table may be the parent of a watched one.
  const LogFormat& format = records().format;
  for (TableEffect effect : statement.effects) {
    if (options_.filter.may_watch_in(effect.table.database)) layouts_.forget(effect.table);
    if (cascades_) cascades_->forget(effect.table);

    if (format.flavor == Flavor::mysql && format.version < 90000) {
      std::erase_if(effect.added_keys, [](const ForeignKey& key) { return key.is_inline; });
    }
    ddl_.push_back(std::move(effect));
  }
}

}  // namespace tailrace::mysql::binlog
