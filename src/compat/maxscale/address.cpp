#include "compat/maxscale/address.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/time_text.h"
#include "base/text/typed_text.h"

namespace tailrace::maxscale {
namespace {

void read_duration(Url& url, const char* name, Duration least, Duration& into) {
  constexpr Duration most = std::chrono::minutes{1};
  const auto text = url.take(name);
  if (!text) return;
  const auto duration = parse_duration(*text);
  if (!duration || *duration < least || *duration > most) {
    throw UsageError{fmt::format("the source has a wrong value for {}", name),
                     Fix{fmt::format("give a duration from {} to {}, such as 2s", to_text(least),
                                     to_text(most))}};
  }
  into = *duration;
}

}  // namespace

bool is_url(std::string_view text) {
  return equal_ignoring_case(cut(trim_typed(text), ':').before, "maxscale") &&
         text.find("://") != std::string_view::npos;
}

Address Address::parse(std::string_view text) {
  Url url = parse_url(text, "the source URL");
  if (url.host.empty() || url.user.empty() || url.user.find(':') != std::string::npos) {
    throw UsageError{"a MaxScale source needs a host, and a user without a colon in its name",
                     Fix{"write it as maxscale://user:password@host:4001"}};
  }
  Address address{.host = url.host, .user = url.user, .password = url.password.value_or("")};
  address.port = url.port.value_or(address.port);
  address.database = url.path.empty() ? "" : url.path.substr(1);
  address.uuid = url.take("uuid").value_or(address.uuid);
  if (address.uuid.empty() || address.uuid.find_first_of(",\r\n") != std::string::npos) {
    throw UsageError{"the source's uuid is empty, or holds a comma or a line break",
                     Fix{"give any word, or leave it out"}};
  }
  read_duration(url, "merge-wait", {}, address.merge_wait);
  read_duration(url, "timeout", std::chrono::seconds{1}, address.timeout);
  if (!url.parameters.empty()) {
    throw UsageError{"the source URL has an unknown parameter",
                     Fix{"those of maxscale:// are uuid, merge-wait and timeout"}};
  }
  return address;
}

std::string Address::name() const { return Endpoint{host, port}.text(); }

}  // namespace tailrace::maxscale
