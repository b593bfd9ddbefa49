#include "connectors/mysql/client/address.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/time_text.h"

namespace tailrace::mysql {
namespace {

const std::vector<std::string> ssl_modes{"DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA",
                                         "VERIFY_IDENTITY"};
const std::vector<std::string> parameter_names{
    "ssl-mode", "ssl-ca",     "ssl-cert",        "ssl-key",
    "socket",   "server-id",  "timeout",         "enable-cleartext-plugin",
    "auth",     "aws-region", "aws-assume-role", "rds-endpoint"};
const Fix url_form{"write it as mysql://user:password@host:3306/database"};

UsageError bad_parameter(const std::string& role, std::string_view name, std::string_view wanted) {
  return UsageError{fmt::format("{} has a wrong value for {}", role, name),
                    Fix{fmt::format("give {}", wanted)}};
}

void read_tls(Url& url, const std::string& role, ServerAddress& address) {
  address.ssl_ca = url.take("ssl-ca").value_or("");
  address.ssl_cert = url.take("ssl-cert").value_or("");
  address.ssl_key = url.take("ssl-key").value_or("");
  const auto mode = url.take("ssl-mode");
  if (!mode) {
    // As in the mysql client: whoever names a CA wants it checked.
    if (!address.ssl_ca.empty()) address.ssl_mode = SslMode::verify_ca;
    if (address.rds_login) address.ssl_mode = SslMode::verify_identity;
    return;
  }
  const auto found = std::ranges::find_if(
      ssl_modes, [&](const std::string& name) { return equal_ignoring_case(name, *mode); });
  if (found == ssl_modes.end())
    throw bad_parameter(role, "ssl-mode", "one of " + join(ssl_modes, ", "));
  address.ssl_mode = static_cast<SslMode>(found - ssl_modes.begin());
  if (address.ssl_mode == SslMode::verify_ca && address.ssl_ca.empty()) {
    throw UsageError{role + " has ssl-mode=VERIFY_CA, but no ssl-ca",
                     Fix{"add ssl-ca=FILE, the certificate of whoever signed the server's"}};
  }
}

void read_cleartext(Url& url, const std::string& role, ServerAddress& address) {
  const std::string value = lower_case(url.take("enable-cleartext-plugin").value_or("false"));
  address.allows_cleartext = value == "true";
  if (value != "true" && value != "false") {
    throw bad_parameter(role, "enable-cleartext-plugin", "true or false");
  }
}

// A token goes to the server as it is, and is good for 15 minutes to whoever has it.
void require_private_token(const std::string& role, const ServerAddress& address) {
  if (address.ssl_mode >= SslMode::required && !address.allows_cleartext && address.socket.empty())
    return;
  throw UsageError{role + " has auth=rds-iam, whose token is sent only to a host, and under TLS",
                   Fix{"leave out ssl-mode, socket and enable-cleartext-plugin"}};
}

void read_numbers(Url& url, const std::string& role, ServerAddress& address) {
  if (const auto id = url.take("server-id")) {
    address.server_id = parse_number<std::uint32_t>(*id);
    if (address.server_id.value_or(0) == 0) {
      throw bad_parameter(role, "server-id", "a number from 1 to 4294967295 that no replica has");
    }
  }
  if (const auto text = url.take("timeout")) {
    const auto timeout = parse_duration(*text);
    if (!timeout || *timeout < std::chrono::seconds{1} || *timeout > std::chrono::hours{1}) {
      throw bad_parameter(role, "timeout", "a duration from 1s to 1h");
    }
    address.timeout = *timeout;
  }
}

// A password with a `?` in it can end up as a parameter, so only near misses are quoted.
void refuse_other_parameters(const Url& url, const std::string& role) {
  if (url.parameters.empty()) return;
  const std::string& name = url.parameters.begin()->first;
  const auto meant = nearest(lower_case(name), parameter_names);
  throw UsageError{role + " has an unknown parameter" + (meant ? " " + name : ""),
                   Fix{meant ? "did you mean " + *meant + "?"
                             : "its parameters are " + join(parameter_names, ", ")}};
}

void refuse_local_files(const Url& url, const std::string& role) {
  for (const char* name : {"socket", "ssl-ca", "ssl-cert", "ssl-key"}) {
    if (!url.parameters.contains(name)) continue;
    throw UsageError{
        fmt::format("{} has {}, which names a file on the machine of tailrace serve", role, name),
        Fix{"leave it out, or name this source in that server's config file"}};
  }
}

}  // namespace

std::string ServerAddress::name() const {
  return socket.empty() ? Endpoint{host, port}.text() : socket;
}

ServerAddress parse_server_address(std::string_view text, bool is_foreign) {
  const bool has_scheme = text.find("://") != std::string_view::npos;
  Url url = has_scheme ? parse_url(text, "the source URL") : Url{};
  if (url.scheme != "mysql" && url.scheme != "mariadb") {
    throw UsageError{"the source URL does not start with mysql://, mariadb:// or maxscale://",
                     url_form};
  }
  return server_address_of(std::move(url), "the source URL", is_foreign);
}

ServerAddress server_address_of(Url url, const std::string& role, bool is_foreign) {
  if (url.scheme != "mysql" && url.scheme != "mariadb") {
    throw UsageError{role + " does not start with mysql:// or mariadb://", url_form};
  }
  if (is_foreign) refuse_local_files(url, role);
  ServerAddress address{.host = url.host,
                        .port = url.port.value_or(3306),
                        .socket = url.take("socket").value_or(""),
                        .user = url.user,
                        .password = url.password,
                        .database = url.path.empty() ? "" : url.path.substr(1)};
  if (address.database.ends_with('/')) address.database.pop_back();
  if (address.host.empty() && address.socket.empty()) {
    throw UsageError{role + " has neither a host nor socket=PATH", url_form};
  }
  const bool signs_for_another = url.parameters.contains("rds-endpoint");
  address.rds_login = RdsLogin::take(url, role);
  read_tls(url, role, address);
  read_cleartext(url, role, address);
  read_numbers(url, role, address);
  refuse_other_parameters(url, role);

  if (address.rds_login) {
    require_private_token(role, address);
    if (is_foreign && (signs_for_another || address.ssl_mode != SslMode::verify_identity)) {
      throw UsageError{role +
                           " would use this server's own AWS role, whose token goes only to the "
                           "proven host that it is for",
                       Fix{"leave out ssl-mode and rds-endpoint"}};
    }
  } else if (!address.password && !is_foreign) {
    const char* from_environment = std::getenv("MYSQL_PWD");
    address.password = from_environment != nullptr ? std::optional<std::string>{from_environment}
                                                   : password_in_option_files();
  }
  return address;
}

}  // namespace tailrace::mysql
