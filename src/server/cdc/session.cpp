#include "server/cdc/session.h"

#include <algorithm>
#include <array>

#include "base/log.h"
#include "compat/maxscale/address.h"
#include "server/cdc/cdc_client.h"
#include "server/cdc/messages.h"
#include "server/cdc/users.h"
#include "server/net/listener.h"

namespace tailrace::cdc {
namespace {

using Kind = Command::Kind;
using namespace std::string_view_literals;

constexpr Duration longest_login_wait = std::chrono::seconds{5};
constexpr Duration longest_command_wait = std::chrono::minutes{5};
// cdc-funnel drops records that arrive in the same read as the schema.
constexpr Duration pause_after_schema = std::chrono::milliseconds{500};

std::string one_line(const Error& error) {
  std::string text = error.what();
  if (!error.fix().text.empty()) text += "; fix: " + error.fix().text;
  std::ranges::replace(text, '\n', ' ');
  return log::printable(text) + "\n";
}

class Session {
 public:
  Session(net::Channel& channel, const StreamSources& sources, const std::stop_token& stop)
      : channel_{channel}, sources_{sources}, stop_{stop} {}

  void run(const std::string& users_file) {
    if (!log_in(users_file)) return channel_.write("ERROR: Authentication failed\n");
    channel_.write("OK\n");
    for (bool goes_on = true; goes_on;) {
      const std::optional<std::string> message = take_message(input_);
      goes_on =
          message ? answer(parse_command(*message)) : receive(Steady::now() + longest_command_wait);
    }
  }

 private:
  // False at the deadline, and at the end of the input.
  bool receive(Deadline deadline) {
    std::array<char, max_message_bytes> bytes;
    const std::size_t size = channel_.read(bytes, deadline).value_or(0);
    input_.append(bytes.data(), size);
    return size != 0;
  }

  bool log_in(const std::string& users_file) {
    const Deadline deadline = Steady::now() + longest_login_wait;
    Login login;
    while (login.state == Login::State::incomplete && receive(deadline))
      login = parse_login(input_);
    if (login.state != Login::State::whole) return false;
    input_.erase(0, login.size);
    try {
      if (Users{users_file}.admits(login.user, login.proof)) return true;
      log::warn("the CDC listener has refused a login");
    } catch (const Error& error) {
      log::warn("the CDC listener cannot check logins: {}", describe(error));
    }
    return false;
  }

  // Returns whether the connection stays open.
  bool answer(const Command& command) {
    if (command.kind == Kind::close) return false;
    if (command.kind == Kind::register_json || command.kind == Kind::register_avro) {
      dialect_ =
          command.kind == Kind::register_json ? records::Dialect::json : records::Dialect::avro;
      uuid_ = command.uuid;
      channel_.write("OK\n");
      return true;
    }
    if (!dialect_ || command.kind == Kind::bad_register) {
      channel_.write("ERR, code 12, msg: Registration failed\n");
      return false;
    }
    if (command.kind == Kind::unknown) {
      channel_.write("ERR: Unknown command\n\0"sv);
      return true;
    }
    return request_data(command, *dialect_);
  }

  bool request_data(const Command& command, records::Dialect dialect) {
    if (command.table.empty()) {
      channel_.write("ERR REQUEST-DATA with no data.\n");
      return true;
    }
    std::optional<Follower> follower;
    unsigned version = 1;
    std::string name = command.table;
    try {
      std::unique_ptr<Source> source = sources_.open("default", stop_);
      Subscription subscription = subscribe(command, source->default_database());
      if (const auto& versions = subscription.options.first_versions; !versions.empty()) {
        name = versions.begin()->first.text();
        version = versions.begin()->second;
      }
      follower.emplace(std::move(source), std::move(subscription), sources_.streamable, stop_);
      follower->open();
    } catch (const TransientError&) {  // NOLINT(bugprone-empty-catch): `run` tries again.
    } catch (const UnknownTable&) {
      channel_.write(one_line(
          Error{fmt::format("ERR NO-FILE File '{}.{:06}.avro' not found.", name, version)}));
      return true;
    } catch (const Error& error) {
      channel_.write("ERR " + one_line(error));
      return true;
    }
    if (follower) stream(*follower, dialect, version);
    return false;
  }

  static Subscription subscribe(const Command& command, std::string_view default_database) {
    Subscription subscription{.options = {.single_images = true}};
    try {
      subscription.add_table(command.table, default_database);
    } catch (const UsageError& error) {
      throw UnknownTable{error.what()};
    }
    const std::vector<TablePattern>& tables = subscription.options.filter.tables;
    if (tables.size() != 1 || tables.front().has_wildcard()) {
      throw UsageError{"a connection has one table, since records do not name theirs",
                       Fix{"open one for each, or read them all over HTTP"}};
    }
    if (!command.gtid.empty()) subscription.start = parse_first_gtid(command.gtid);
    return subscription;
  }

  void stream(Follower& follower, records::Dialect dialect, unsigned version) {
    std::function<void()> pause;
    // Our own client needs no pause, and would take it for a quiet table when it merges several.
    if (dialect == records::Dialect::json && uuid_ != maxscale::Address{}.uuid) {
      pause = [this] { sleep_for(pause_after_schema, stop_); };
    }
    CdcClient client{channel_, dialect, version, [this] { handle_close(); }, pause};
    try {
      follower.run(client);
    } catch (const Error& error) {
      log::warn("a stream has ended: {}", describe(error));
      client.send_held({});
      channel_.write("ERR fatal error: " + one_line(error));
    }
  }

  // Other commands are ignored, as an answer would land among the records.
  void handle_close() {
    std::array<char, max_message_bytes> bytes;
    const std::optional<std::size_t> size = channel_.read_arrived(bytes);
    if (size == 0) throw Stopped{};
    input_.append(bytes.data(), size.value_or(0));
    while (const auto message = take_message(input_)) {
      if (parse_command(*message).kind == Kind::close) throw Stopped{};
    }
  }

  net::Channel& channel_;
  const StreamSources& sources_;
  const std::stop_token& stop_;
  std::string input_;
  std::string uuid_;
  std::optional<records::Dialect> dialect_;
};

}  // namespace

void serve_client(int socket, const StreamSources& sources, const std::string& users_file,
                  net::Admission admission, const std::stop_token& stop) {
  const log::QuietRepeats quiet;
  net::Channel channel{socket};
  try {
    if (admission == net::Admission::admitted) Session{channel, sources, stop}.run(users_file);
    if (admission == net::Admission::over_limit) {
      channel.write(
          fmt::format("ERROR: Too many connections; the limit is {}\n", net::max_connections));
    }
    channel.finish();
  } catch (const Stopped&) {
    // The client has gone.
  } catch (const std::exception& error) {
    log::warn("dropped a CDC connection: {}", error.what());
  }
}

}  // namespace tailrace::cdc
