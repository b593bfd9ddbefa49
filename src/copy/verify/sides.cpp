#include "copy/verify/sides.h"

#include "connectors/mysql/source/server_source.h"

namespace tailrace::migrate {
namespace {

constexpr Duration longest_checksum = std::chrono::minutes{10};

}  // namespace

mysql::Connection& Sides::use(std::unique_ptr<mysql::Connection>& slot,
                              const std::function<std::unique_ptr<mysql::Connection>()>& connect) {
  std::unique_ptr<mysql::Connection> fresh;
  if (!is_cut_off_ && (!slot || !slot->is_usable() || !slot->is_quiet())) fresh = connect();
  const std::lock_guard lock{mutex_};
  if (is_cut_off_) throw TransientError{"the time for it has run out"};
  if (fresh) slot = std::move(fresh);
  return *slot;
}

mysql::Connection& Sides::source() {
  return use(source_connection_, [&] {
    return std::make_unique<mysql::Connection>(
        source_address_, std::min(source_address_.timeout * 6, longest_checksum), stop_);
  });
}

mysql::Connection& Sides::target() {
  return use(target_connection_,
             [&] { return target_.connect(stop_, mysql::Connection::Statements::many); });
}

void Sides::use_reader(const std::function<void(Source&, const std::stop_token&)>& work) try {
  {
    const std::lock_guard lock{mutex_};
    if (is_cut_off_) throw Stopped{};
    if (reader_stop_.stop_requested()) {
      reader_.reset();
      reader_stop_ = {};
    }
  }
  const std::stop_callback pass_on{stop_, [&] { reader_stop_.request_stop(); }};
  if (!reader_) {
    // A second reader under the feed's server id would end the feed's dump.
    mysql::ServerAddress address = source_address_;
    address.server_id.reset();
    reader_ = mysql::open_server_source(address, {.stop = reader_stop_.get_token()});
  }
  work(*reader_, reader_stop_.get_token());
} catch (const Stopped&) {
  if (stop_.stop_requested()) throw;
  throw TransientError{"the time for it has run out"};
}

// DDL on a predicate's columns pauses a copy, so one binding does for a whole run.
TenantFilter& Sides::tenant(const TableName& table) {
  if (shares(table) && !tenants_.contains(table)) {
    if (!predicates_source_)
      predicates_source_ = mysql::open_server_source(source_address_, {.stop = stop_});
    std::optional<Predicate> predicate =
        bind_predicate(*target_.tenant, table, *predicates_source_);
    if (!predicate) throw Error{source_address_.name() + " has no table " + table.text()};
    tenants_.emplace(table, TenantFilter{std::move(*predicate)});
  }
  return tenants_[table];
}

void Sides::cut_off() {
  const std::lock_guard lock{mutex_};
  is_cut_off_ = true;
  reader_stop_.request_stop();
  if (source_connection_) source_connection_->interrupt();
  if (target_connection_) target_connection_->interrupt();
}

}  // namespace tailrace::migrate
