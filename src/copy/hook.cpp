#include <fmt/core.h>

#include "base/error.h"
#include "base/io/child.h"
#include "base/net/http_client.h"
#include "copy/copy_options.h"
#include "format/json/value_writer.h"

namespace tailrace::migrate {

void Hook::run(std::string_view flag, const std::string& step, Deadline deadline) const {
  if (!is_callable()) return;
  const auto failed = [&](std::string_view how) {
    return Error{fmt::format("the hook of {} {}", flag, how), Fix{"try it by hand"}};
  };
  if (is_url()) {
    const std::string body = R"({"Payload":)" + json_quoted(payload) + "}";
    int status = 0;
    try {
      status = HttpClient{{}}
                   .send({.method = "POST",
                          .url = text,
                          .headers = {{"content-type", "application/json"},
                                      {"x-tailrace-cutover", step}},
                          .body = body,
                          .timeout = std::max<Duration>(deadline - Steady::now(), Duration{1}),
                          .wants_body = false})
                   .status;
    } catch (const Error& error) {
      throw failed(std::string{"could not be called: "} + error.what());
    }
    if (status != 200 && status != 204) throw failed(fmt::format("answered {}", status));
    return;
  }
  Child child{text, Child::Errors::shown, "TAILRACE_CUTOVER=" + step};
  for (std::string output;; output.clear()) {
    const std::optional<int> status = child.read_into(output);
    std::fputs(output.c_str(), stderr);
    if (status == 0) return;
    if (status) throw failed(fmt::format("ended with status {}", *status));
    if (Steady::now() >= deadline) throw failed("did not end in time");
  }
}

}  // namespace tailrace::migrate
