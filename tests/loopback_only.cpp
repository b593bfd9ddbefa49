// Keeps a program under test on this machine: it connects only to loopback, and looks up no other
// name. So a missing override cannot take a test to a cloud's metadata address.
//
// The end-to-end harness preloads this, and fails a test that leaves a line in $TAILRACE_STRAYS.
// The unit tests link it, and abort.

#include <arpa/inet.h>
#include <dlfcn.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

void report(const char* host) {
  const char* path = std::getenv("TAILRACE_STRAYS");
  std::FILE* out = path == nullptr ? stderr : std::fopen(path, "ae");
  if (out != nullptr) std::fprintf(out, "tried to reach %s\n", host);
  if (out == nullptr || out == stderr) std::abort();
  std::fclose(out);
}

// These are set aside for tests and examples, or have no domain. Tests use them as unknown hosts.
bool is_nobodys(std::string_view name) {
  constexpr std::array domains{".invalid", ".example", ".test", "example.com"};
  return name.find('.') == std::string_view::npos ||
         std::ranges::any_of(domains, [&](const char* domain) { return name.ends_with(domain); });
}

bool is_address(const char* name) {
  in_addr v4{};
  in6_addr v6{};
  return inet_aton(name, &v4) != 0 || inet_pton(AF_INET6, name, &v6) == 1;
}

bool is_local(std::string_view address) {
  return address.starts_with("127.") || address.starts_with("::ffff:127.") || address == "::1" ||
         address == "0.0.0.0" || address == "::";
}

template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int connect(int socket, const sockaddr* to, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  const bool is_ip = to->sa_family == AF_INET || to->sa_family == AF_INET6;
  if (is_ip) getnameinfo(to, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  if (!is_ip || is_local(host.data())) return next<decltype(connect)>("connect")(socket, to, size);
  report(host.data());
  errno = ENETUNREACH;
  return -1;
}

extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found) {
  if (name == nullptr || is_address(name) || std::string_view{name} == "localhost") {
    return next<decltype(getaddrinfo)>("getaddrinfo")(name, service, hints, found);
  }
  if (!is_nobodys(name)) report(name);
  return EAI_NONAME;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
