#include "connectors/mysql/source/server_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text/text.h"
#include "change/gap.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/source/dump.h"
#include "connectors/mysql/source/files/file_log.h"
#include "connectors/mysql/source/shared/server_share.h"

namespace tailrace::mysql {
namespace {

// Without gtid_strict_mode a domain's sequence can fall. The state has each server id's last GTID.
bool is_in_binlog_state(const MariadbGtid& gtid, std::string_view state) {
  const std::string prefix = fmt::format("{}-{}-", gtid.domain, gtid.server_id);
  return std::ranges::any_of(split(state, ','), [&](std::string_view last) {
    return last.starts_with(prefix) &&
           parse_number<std::uint64_t>(last.substr(prefix.size())) >= gtid.sequence;
  });
}

GapError lacks(Connection& server, const GtidSet& lacking) {
  // A MariaDB GTID stands for all before it, so only both ends say what is missing.
  const std::string had =
      lacking.mariadb().empty()
          ? ""
          : fmt::format(" (it has up to '{}')", server.value("SELECT @@GLOBAL.gtid_binlog_state"));
  return GapError{GapError::Kind::foreign_log,
                  fmt::format("the start is ahead of the binlog of {}, which lacks {}{}",
                              server.name(), lacking.text(), had),
                  Fix{"check that the coordinate is from this server or its primary, that a "
                      "replica has caught up, and that the binlog has not been reset"}};
}

}  // namespace

std::vector<LogFile> ServerLog::files() {
  const ServerLink::Visit visit{link_};
  std::vector<LogFile> files;
  for (const auto& row : link_.control().query("SHOW BINARY LOGS")) {
    files.push_back({row.at(0), parse_number<std::uint64_t>(row.at(1)).value()});
  }
  // One that was deleted behind the server's back is still listed, with no size.
  files.erase(files.begin(), std::ranges::find_if(files, &LogFile::size));
  if (files.empty()) throw TransientError{link_.address().name() + " lists no binlog files"};
  return files;
}

GtidSet ServerLog::logged_gtids() {
  Connection& server = link_.control();
  return GtidSet::parse(server.value(server.is_mariadb() ? "SELECT @@GLOBAL.gtid_binlog_pos"
                                                         : "SELECT @@GLOBAL.gtid_executed"));
}

GtidSet ServerLog::purged_gtids() {
  if (!link_.control().is_mariadb()) {
    return GtidSet::parse(link_.control().value("SELECT @@GLOBAL.gtid_purged"));
  }
  const std::string oldest = quote_text(files().front().name);
  const Rows rows = link_.control().query(
      "SELECT gtids, gtids IS NULL FROM (SELECT BINLOG_GTID_POS(" + oldest + ", 4) AS gtids) AS t");
  if (rows.at(0).at(1) == "1") throw TransientError{"the oldest binlog file was just purged"};
  return GtidSet::parse(rows[0][0]);
}

void ServerLog::require(const Coordinate& from) {
  const ServerLink::Visit visit{link_};
  if (from.mode() == CoordinateMode::gtid) {
    require_gtids(from.gtids());
  } else {
    require_within(files(), from.file(), link_.address().name());
  }
}

GtidSet ServerLog::never_logged(const GtidSet& from) {
  Connection& server = link_.control();
  // A stream sees a transaction before it counts as executed. Read in this order, none is missed.
  GtidSet logged = server.is_mariadb() ? GtidSet{} : owned_gtids(server);
  logged.add(logged_gtids());
  if (from.mariadb().empty()) return from.without(logged);

  // A replica that was promoted too early gives the sequences that it missed to other transactions.
  // One that was made from a backup knows where it began only as a replica.
  const std::string state = server.value("SELECT @@GLOBAL.gtid_binlog_state");
  const GtidSet replicated = GtidSet::parse(server.value("SELECT @@GLOBAL.gtid_slave_pos"));
  GtidSet ahead;
  GtidSet unknown;
  for (const auto& [domain, gtid] : from.mariadb()) {
    const auto last = replicated.mariadb().find(domain);
    if (logged.contains(gtid) && last != replicated.mariadb().end() && last->second == gtid)
      continue;
    if (!logged.mariadb().contains(domain)) {
      unknown.add(gtid);
    } else if (!is_in_binlog_state(gtid, state)) {
      ahead.add(gtid);
    }
  }
  // A deleted domain leaves no trace, so only the others can show that this is the right log.
  if (unknown.mariadb().size() == from.mariadb().size()) return unknown;
  if (ahead.empty() && !unknown.empty() && !std::exchange(warned_of_domains_, true)) {
    log::warn(
        "the binlog of {} has nothing in the domain of {}; going on, as that domain may have been "
        "deleted (DELETE_DOMAIN_ID)",
        server.name(), unknown.text());
  }
  return ahead;
}

void ServerLog::require_delivered(const GtidSet& delivered) {
  const ServerLink::Visit visit{link_};
  GtidSet missed = never_logged(delivered);
  if (link_.control().is_mariadb()) {
    const GtidSet logged = logged_gtids();
    const GtidSet replicated =
        GtidSet::parse(link_.control().value("SELECT @@GLOBAL.gtid_slave_pos"));
    for (const auto& [domain, gtid] : delivered.mariadb()) {
      const auto last = replicated.mariadb().find(domain);
      const bool ended_there = last != replicated.mariadb().end() && last->second == gtid;
      if (!logged.mariadb().contains(domain) && !ended_there) missed.add(gtid);
    }
  }
  if (!missed.empty()) throw lacks(link_.control(), missed);
}

void ServerLog::require_gtids(const GtidSet& from) {
  const std::string server = link_.address().name();
  if (const GtidSet lacking = never_logged(from); !lacking.empty()) {
    throw lacks(link_.control(), lacking);
  }
  const GtidSet purged = purged_gtids();
  if (from.contains(purged)) return;
  throw GapError{GapError::Kind::purged,
                 fmt::format("transactions after the start have been purged from {} ({}); the "
                             "earliest coordinate left is {}",
                             server, purged.without(from).text(), purged.text()),
                 purged_fix()};
}

std::unique_ptr<EventSource> ServerLog::open(const Coordinate& from, bool follow) {
  std::optional<ServerLink::Visit> visit{link_};
  try {
    require(from);
  } catch (const GapError& gap) {
    if (gap.kind() != GapError::Kind::purged) throw;
    if (archive_) {
      FileLog archive{*archive_};
      if (!archive.end_before({files().front(), purged_gtids()})) throw;
      if (follow) log::info("catching up from the binlog files in {}", archive_->string());
      return archive.open(from, follow);
    }
    // Sequences that are out of order only look purged. MariaDB knows, and refuses if they are.
    if (from.mode() != CoordinateMode::gtid || !link_.control().is_mariadb()) throw;
  }
  const auto explain = [this, from] { require(from); };
  if (!follow) return std::make_unique<Dump>(link_, from, std::nullopt, explain);
  visit.reset();
  if (link_.share() != nullptr) return follow_shared(*this, link_, from, explain);
  return std::make_unique<Dump>(link_, from, replica_id(link_.address()), explain);
}

}  // namespace tailrace::mysql
