#include "connectors/mysql/client/login.h"

#include <errmsg.h>
#include <mysql.h>
#include <mysql/plugin_auth.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <array>
#include <mutex>

#include "base/error.h"
#include "base/io/file.h"

namespace tailrace::mysql {
namespace {

thread_local bool is_in_unverified_login = false;

// From libmariadb's mysql/client_plugin.h, which needs a header that Debian does not ship.
struct AuthenticationPlugin {
  st_mysql_client_plugin header;
  int (*authenticate_user)(MYSQL_PLUGIN_VIO*, MYSQL*);
  void* hash_password = nullptr;  // Since 3.4.
};
constexpr int authentication_plugin_type = 2;
constexpr unsigned authentication_interface_version = 0x0100;

constexpr const char* own_plugin = "tailrace_login";
// These send a proof of the password, or encrypt it with the server's RSA key.
constexpr const char* plugins_that_hide_the_password =
    "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec,"
    "auth_gssapi_client";
constexpr std::array plugins_in_files{
    "caching_sha2_password", "sha256_password",      "client_ed25519", "parsec",
    "auth_gssapi_client",    "mysql_clear_password", "dialog"};

// A socket file is private already, so only an explicit wish encrypts it.
bool wants_tls(const ServerAddress& address) {
  return address.ssl_mode >= (address.socket.empty() ? SslMode::preferred : SslMode::required);
}

std::string authority_file(const ServerAddress& address) {
  return address.ssl_mode >= SslMode::verify_ca ? address.ssl_ca : "";
}

void verify_server(MYSQL* handle, bool is_wanted) {
  const my_bool value = is_wanted ? 1 : 0;
  mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &value);
}

void set_tls_options(MYSQL* handle, const ServerAddress& address) {
  const my_bool yes = 1;
  mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &yes);
  const auto set_file = [&](mysql_option option, const std::string& path) {
    if (!path.empty()) mysql_options(handle, option, path.c_str());
  };
  set_file(MYSQL_OPT_SSL_CERT, address.ssl_cert);
  set_file(MYSQL_OPT_SSL_KEY, address.ssl_key);
  if (address.ssl_mode >= SslMode::verify_ca) set_file(MYSQL_OPT_SSL_CA, address.ssl_ca);
  // From 3.4 on, the library checks the authority only together with the name.
  const bool checks_both_or_none = mysql_get_client_version() >= 30400;
  verify_server(handle, address.ssl_mode >=
                            (checks_both_or_none ? SslMode::verify_ca : SslMode::verify_identity));
}

}  // namespace

struct LoginPlugin {
  static int authenticate(MYSQL_PLUGIN_VIO* channel, MYSQL* handle) {
    void* guard_pointer = nullptr;
    mysql_get_optionv(handle, MARIADB_OPT_USERDATA, const_cast<char*>(own_plugin), &guard_pointer);
    LoginGuard& guard = *static_cast<LoginGuard*>(guard_pointer);
    const ServerAddress& address = guard.address_;

    const bool offers_tls = (handle->server_capabilities & CLIENT_SSL) != 0;
    if (!offers_tls && address.ssl_mode >= SslMode::required) {
      guard.lacks_tls_ = true;
      return CR_ERROR;
    }
    if (offers_tls && wants_tls(address)) set_tls_options(handle, address);

    // The first read starts TLS and sends the user's name. No server knows this plugin, so it
    // answers with the name of the account's own. That fails the read, and the library switches.
    unsigned char* packet = nullptr;
    const bool is_answered = channel->read_packet(channel, &packet) >= 0;
    const bool may_send_password = mysql_get_ssl_cipher(handle) != nullptr ||
                                   !address.socket.empty() || address.allows_cleartext;
    mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH,
                  may_send_password ? nullptr : plugins_that_hide_the_password);
    return is_answered ? CR_OK_HANDSHAKE_COMPLETE : CR_ERROR;
  }

  static void add_to_library(MYSQL* handle) {
    static AuthenticationPlugin plugin{{.type = authentication_plugin_type,
                                        .interface_version = authentication_interface_version,
                                        .name = own_plugin},
                                       authenticate};
    if (mysql_client_register_plugin(handle, &plugin.header) == nullptr) {
      throw Error{std::string{"libmariadb refuses our login plugin: "} + mysql_error(handle)};
    }
    // The library loads a plugin at its first use, and fails all but one of the logins that need it
    // at that time. A plugin that is not installed fails only the login that asks for it.
    for (const char* name : plugins_in_files) {
      mysql_client_find_plugin(handle, name, authentication_plugin_type);
    }
  }
};

LoginGuard::LoginGuard(st_mysql* handle, const ServerAddress& address)
    : handle_{handle}, address_{address} {
  static std::once_flag added;
  std::call_once(added, LoginPlugin::add_to_library, handle);
  for (const std::string& path : {address.ssl_cert, address.ssl_key, authority_file(address)}) {
    if (wants_tls(address) && !path.empty() && access(path.c_str(), R_OK) != 0) {
      throw_errno("read " + path);
    }
  }
  verify_server(handle, false);  // Since 3.4 it is on by default, and that turns on TLS.
  mysql_optionsv(handle, MARIADB_OPT_USERDATA, own_plugin, this);
  mysql_options(handle, MYSQL_DEFAULT_AUTH, own_plugin);
  // Without this, a server that claims to know no plugins would get past ours.
  mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH, own_plugin);
  is_in_unverified_login = address.ssl_mode < SslMode::verify_ca;
}

LoginGuard::~LoginGuard() { is_in_unverified_login = false; }

void LoginGuard::throw_if_refused() const {
  if (lacks_tls_) {
    throw Error{address_.name() + " does not offer TLS, which ssl-mode requires",
                Fix{std::string{"give the server a certificate (ssl_cert, ssl_key)"} +
                    (address_.rds_login ? "" : ", or use ssl-mode=PREFERRED")}};
  }
  // The library gives this the number of a network error.
  if (const std::string_view words = mysql_error(handle_);
      words.starts_with("Plugin ") && words.find(" could not be loaded") != words.npos) {
    throw Error{"cannot log in to " + address_.name() + ": " + std::string{words},
                Fix{"install that plugin of libmariadb (parsec needs 3.4), or use an account with "
                    "the server's default plugin"}};
  }
  if (mysql_errno(handle_) != CR_PLUGIN_NOT_ALLOWED) return;
  throw Error{address_.name() +
                  " asks for a kind of login that could show the password on the network, so "
                  "it was not sent",
              Fix{"give the server a certificate and use TLS, or use an account with the server's "
                  "default plugin; inside a tunnel, add enable-cleartext-plugin=true to the URL"}};
}

}  // namespace tailrace::mysql

// This takes the place of OpenSSL's own. libmariadb has it parse all of the system's certificates
// at each login, also one that verifies nothing, and that is nine tenths of the login's time.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int SSL_CTX_set_default_verify_paths(SSL_CTX* ctx) {
  if (tailrace::mysql::is_in_unverified_login) return 1;
  return X509_STORE_set_default_paths(SSL_CTX_get_cert_store(ctx));
}
