#include "connectors/storage/s3/credential_process.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <optional>

#include "base/error.h"
#include "base/io/child.h"

namespace tailrace {
namespace {

constexpr std::size_t max_output_bytes = 64 << 10;
constexpr std::chrono::seconds process_patience{60};
// Long enough for the process to supply the last commit before a stop.
constexpr std::chrono::seconds patience_when_stopping{3};

const Fix try_it{"run that command by hand to see what it says"};

std::string output_of(const std::string& command, const std::string& origin,
                      const std::stop_token& stop) {
  const auto start = Steady::now();
  Child child{command, Child::Errors::dropped};
  std::string output;
  std::optional<int> status;
  while (!(status = child.read_into(output))) {
    const Duration waited = Steady::now() - start;
    if (stop.stop_requested() && waited > patience_when_stopping) throw Stopped{};
    if (waited > process_patience) {
      throw TransientError{
          fmt::format("{} did not end within {}", origin, to_text(process_patience)), try_it};
    }
    if (output.size() > max_output_bytes) {
      throw Error{fmt::format("{} printed over {} KiB", origin, max_output_bytes >> 10), try_it};
    }
  }
  if (*status != 0) {
    throw TransientError{fmt::format("{} failed with status {}", origin, *status), try_it};
  }
  return output;
}

}  // namespace

Credentials run_credential_process(const std::string& command, const std::string& origin,
                                   const std::stop_token& stop) {
  const auto refuse = [&](std::string_view problem) {
    return Error{fmt::format("{} {}", origin, problem),
                 Fix{R"(make it print {"Version": 1, "AccessKeyId": "...", "SecretAccessKey": )"
                     R"("..."}, and if needed "SessionToken" and an RFC 3339 "Expiration")"}};
  };
  boost::json::error_code error;
  boost::json::value document = boost::json::parse(output_of(command, origin, stop), error);
  if (error || !document.is_object()) throw refuse("did not print a JSON object");
  boost::json::object& fields = document.get_object();
  if (fields["Version"] != 1) throw refuse("did not print Version 1");
  const auto text = [&](const char* name) {
    const boost::json::value& value = fields[name];
    if (!value.is_null() && !value.is_string())
      throw refuse(fmt::format("gave {} as no string", name));
    return value.is_null() ? std::string{} : std::string{value.get_string().c_str()};
  };

  Credentials credentials{.key_id = text("AccessKeyId"),
                          .secret = text("SecretAccessKey"),
                          .session_token = text("SessionToken"),
                          .origin = origin};
  if (credentials.key_id.empty() || credentials.secret.empty()) throw refuse("left a key out");
  if (const std::string expiration = text("Expiration"); !expiration.empty()) {
    credentials.expiration = parse_time(expiration);
    if (!credentials.expiration) throw refuse("printed an Expiration that is not a time");
  }
  return credentials;
}

}  // namespace tailrace
