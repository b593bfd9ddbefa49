#include "connectors/mysql/source/failover_source.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text/text.h"
#include "change/gap.h"
#include "connectors/mysql/source/log/log_state.h"
#include "connectors/mysql/source/relay.h"
#include "connectors/mysql/source/server_link.h"
#include "connectors/mysql/source/server_source.h"
#include "connectors/mysql/source/shared/server_share.h"

// Why a move to another server loses nothing and repeats nothing.
//
//   1. A stream never moves. It fails, and the feed starts again from its checkpoint, as after any
//      cut. That also drops the chunks in flight.
//   2. A server opens a stream only if its log has all of the checkpoint's GTIDs, also that of a
//      transaction delivered in part; or if it wrote the checkpoint's file coordinate.
//   3. Scans and watermarks are placed by file coordinates, so they come from the stream's server.
//
// A server that takes writes is preferred, since one that has been demoted may never log anything
// again. If it lacks something, it has been promoted without it. A read-only one may yet catch up.
namespace tailrace::mysql {
namespace {

constexpr Duration shortest_probe_period = std::chrono::seconds{1};
// A silent host costs its timeout, for which the feed stands still.
constexpr int work_per_probe = 10;

class FailoverSource final : public BinlogSource {
 public:
  FailoverSource(const std::vector<ServerAddress>& addresses, const SourceOptions& options,
                 OnStream on_stream)
      : on_stream_{std::move(on_stream)} {
    for (const ServerAddress& address : addresses) {
      hosts_.push_back({open_server_source(address, options),
                        ServerLink{address, options.stop, share_of(options.share.get(), address)}});
    }
  }

  [[nodiscard]] std::string name() const override {
    std::vector<std::string> names;
    names.reserve(hosts_.size());
    for (const Host& host : hosts_) names.push_back(host.source->name());
    return join(names, ",");
  }
  [[nodiscard]] std::string default_database() const override {
    return hosts_.front().source->default_database();
  }
  [[nodiscard]] PositionSpec default_start() const override { return Now{}; }

  std::vector<Finding> check(TableFilter filter) override {
    std::vector<Finding> all;
    for (const Host& host : hosts_) {
      const std::string server = host.source->name();
      try {
        for (Finding& finding : host.source->check(filter)) {
          finding.text = server + ": " + finding.text;
          all.push_back(std::move(finding));
        }
      } catch (const Error& error) {
        all.push_back({Finding::Severity::failure, "connection", error.what(), error.fix()});
      }
    }
    return all;
  }

  void prepare(TableFilter& filter, const Intent& intent) override {
    if (intent.streams && intent.mode == CoordinateMode::file) {
      log::warn("with file coordinates, a feed cannot move between the servers of {}; use GTIDs",
                name());
      if (intent.is_new) chosen_ = &hosts_.front();
    }
    ask([&](Source& server) { server.prepare(filter, intent); });
    chosen_->is_checked |= intent.streams;
  }

  std::vector<TableSummary> tables(const TableFilter& filter) override {
    return ask([&](Source& server) { return server.tables(filter); });
  }
  SchemaPtr schema(const TableName& table) override {
    return ask([&](Source& server) { return server.schema(table); });
  }
  std::optional<TableDescription> describe_table(const TableName& table) override {
    return ask([&](Source& server) { return server.describe_table(table); });
  }
  TableTraits column_traits(const TableName& table) override {
    return ask([&](Source& server) { return server.column_traits(table); });
  }
  bool logs_cascades() override {
    return ask([&](Source& server) { return server.logs_cascades(); });
  }
  std::string evaluate(const std::string& expression) override {
    return ask([&](Source& server) { return server.evaluate(expression); });
  }
  std::string system_time_zone() override {
    return ask([](Source& server) { return server.system_time_zone(); });
  }
  WallTime time() override {
    return ask([](Source& server) { return server.time(); });
  }
  std::optional<Duration> retention() override {
    return ask([](Source& server) { return server.retention(); });
  }

  // A bare file coordinate does not say whose it is, so it is always the first server's.
  Position resolve(const PositionSpec& spec, CoordinateMode mode) override {
    if (mode == CoordinateMode::file) chosen_ = &hosts_.front();
    return ask([&](Source& server) { return server.resolve(spec, mode); });
  }

  std::optional<Watermark> now() override {
    if (streamed_ == nullptr) return ask([](Source& server) { return server.now(); });
    const Watermark watermark = streamed_->source->now().value();
    if (std::exchange(last_end_, watermark.log_end) == watermark.log_end) fail_over_if_demoted();
    return watermark;
  }

  std::unique_ptr<Scanner> scanner(const TableFilter& filter, std::stop_token stop) override {
    Host& host = streamed_ != nullptr ? *streamed_ : choose([](Host&) {});
    return host.source->scanner(filter, std::move(stop));
  }

  void rest() override {
    for (const Host& host : hosts_) host.source->rest();
  }

  std::unique_ptr<Stream> stream(const SourceCheckpoint& from,
                                 const StreamOptions& options) override {
    std::unique_ptr<Stream> opened;
    const auto open = [&](Host& host) {
      require_relayed_changes(host);
      if (!host.is_checked) {
        TableFilter filter = options.filter;
        host.source->prepare(filter, {.mode = from.position.coordinate.mode(), .is_new = false});
        host.is_checked = true;
      }
      opened = host.source->stream(from, options);
    };
    if (from.position.coordinate.mode() == CoordinateMode::file &&
        LogState::of({.details = from.details}).server.empty()) {
      open(*(chosen_ = &hosts_.front()));
    } else {
      choose(open);
    }
    if (std::exchange(streamed_, chosen_) != chosen_) {
      log::info("reading {}", chosen_->source->name());
      if (on_stream_) on_stream_(chosen_->link.address());
    }
    return opened;
  }

 private:
  struct Host {
    std::unique_ptr<Source> source;
    ServerLink link;
    bool is_checked = false;  // For the settings that a stream needs.
  };

  // Why each host has been passed over.
  struct Refusals {
    std::vector<std::string> causes;
    bool may_pass = false;
    Fix fix;

    void add(const Error& error, bool is_transient) {
      causes.emplace_back(error.what());
      may_pass |= is_transient;
      if (fix.text.empty()) fix = error.fix();
    }
  };

  template <typename Question>
  std::invoke_result_t<Question, Source&> ask(Question question) {
    if (chosen_ == nullptr) choose([](Host&) {});
    try {
      return question(*chosen_->source);
    } catch (const TransientError&) {
      chosen_ = nullptr;
      throw;
    }
  }

  static bool takes_writes(Host& host) {
    const ServerLink::Visit visit{host.link};
    host.link.start_over();
    return mysql::takes_writes(host.link.control());
  }

  // If such a replica were promoted under the stream, what it had replicated would be missed.
  static void require_relayed_changes(Host& host) {
    const ServerLink::Visit visit{host.link};
    const Variables settings = read_variables(host.link.control());
    const std::string relayed = relay_setting(settings);
    if (settings["read_only"] == "OFF" || settings[relayed] == "ON") return;
    throw TransientError{
        fmt::format("{} is read-only and has {}=OFF, so what it replicates is not in its binlog",
                    host.source->name(), relayed),
        Fix{"turn that on in my.cnf, and restart the server"}};
  }

  // The log of a primary that was demoted, or of a replica that was not pointed at the new one,
  // just stops growing. So does a quiet primary's, which costs one query here.
  void fail_over_if_demoted() {
    const Deadline began = Steady::now();
    if (began < next_probe_) return;
    const auto is_primary = [](Host& host) {
      try {
        return takes_writes(host);
      } catch (const Error&) {
        return false;
      }
    };
    const auto primary =
        takes_writes(*streamed_) ? hosts_.end() : std::ranges::find_if(hosts_, is_primary);
    const Deadline done = Steady::now();
    next_probe_ = done + std::max<Duration>(shortest_probe_period, work_per_probe * (done - began));
    if (primary == hosts_.end() || &*primary == streamed_) return;
    throw TransientError{fmt::format("{} is read-only and logs nothing, while {} takes writes",
                                     streamed_->source->name(), primary->source->name())};
  }

  // The first host, by preference, for which `use` returns.
  Host& choose(const std::function<void(Host&)>& use) {
    Refusals refusals;
    std::optional<std::pair<Host*, GapError>> gap;
    const auto serves = [&](Host& host, bool is_writable) {
      try {
        use(host);
        chosen_ = &host;
        return true;
      } catch (const GapError& error) {
        const bool is_final = is_writable || error.kind() != GapError::Kind::foreign_log;
        if (is_final && !gap) gap.emplace(&host, error);
        refusals.add(error, true);
      } catch (const TransientError& error) {
        refusals.add(error, true);
      } catch (const UsageError&) {
        throw;
      } catch (const Error& error) {
        if (is_writable) throw;
        refusals.add(error, false);
      }
      return false;
    };

    std::vector<Host*> read_only;
    for (Host& host : hosts_) {
      try {
        if (!takes_writes(host)) {
          read_only.push_back(&host);
          continue;
        }
      } catch (const Error& error) {
        refusals.add(error, dynamic_cast<const TransientError*>(&error) != nullptr);
        continue;
      }
      if (serves(host, true)) return host;
    }
    // If the primary lacks what we delivered, a replica that has it has diverged from the primary.
    if (!gap || gap->second.kind() != GapError::Kind::foreign_log) {
      for (Host* host : read_only) {
        if (serves(*host, false)) return *host;
      }
    }
    chosen_ = gap ? gap->first : nullptr;  // An answer to the gap is about that server.
    if (gap) throw gap->second;
    if (refusals.may_pass) throw TransientError{join(refusals.causes, "; "), refusals.fix};
    throw Error{join(refusals.causes, "; "), refusals.fix};
  }

  OnStream on_stream_;
  std::vector<Host> hosts_;
  Host* chosen_ = nullptr;
  Host* streamed_ = nullptr;
  std::optional<Coordinate> last_end_;
  Deadline next_probe_;
};

}  // namespace

std::vector<ServerAddress> parse_servers(const std::string& text, bool is_foreign) {
  const std::string role = "the source URL";
  const bool has_scheme = text.find("://") != std::string::npos;
  Url url = has_scheme ? parse_url(text, role, Hosts::several) : Url{};
  if (is_foreign && url.parameters.contains("auth") &&
      !equal_ignoring_case(url.parameters["auth"], "password")) {
    throw UsageError{role + " has auth, which would log in with the AWS role of tailrace serve",
                     Fix{"give a password, or name this source in that server's config file"}};
  }
  if (url.endpoints.size() < 2) return {parse_server_address(text, is_foreign)};
  if (url.parameters.contains("rds-endpoint")) {
    throw UsageError{"the source URL has several hosts and one rds-endpoint",
                     Fix{"give RDS's own names as the hosts, or give one host"}};
  }
  if (url.parameters.contains("socket")) {
    throw UsageError{"the source URL has several hosts and a socket", Fix{"leave out the socket"}};
  }
  std::vector<ServerAddress> addresses;
  for (const Endpoint& endpoint : url.endpoints) {
    url.host = endpoint.host;
    url.port = endpoint.port;
    addresses.push_back(server_address_of(url, role, is_foreign));
  }
  return addresses;
}

std::unique_ptr<Source> open_servers(const std::vector<ServerAddress>& addresses,
                                     const SourceOptions& options, OnStream on_stream) {
  if (addresses.size() == 1) return open_server_source(addresses.front(), options);
  return std::make_unique<FailoverSource>(addresses, options, std::move(on_stream));
}

bool takes_writes(Connection& server) {
  return server
      .query(
          "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'innodb_read_only') AND "
          "Value <> 'OFF'")
      .empty();
}

}  // namespace tailrace::mysql
