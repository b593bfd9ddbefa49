#include <fmt/core.h>

#include "base/log.h"
#include "cli/commands.h"
#include "feed/source.h"

namespace tailrace::cli {
namespace {

std::string_view verdict(Finding::Severity severity) {
  switch (severity) {
    case Finding::Severity::ok: return "ok";
    case Finding::Severity::warning: return "warning";
    default: return "FAILED";
  }
}

}  // namespace

ExitStatus check(const CheckArguments& arguments, const std::stop_token& stop) {
  const std::unique_ptr<Source> source = open_source(arguments.source, {.stop = stop});
  ExitStatus status = done;
  for (const Finding& finding :
       source->check({tables_of(arguments.tables, source->default_database())})) {
    fmt::print("{:<8}{}\n", verdict(finding.severity), log::printable(finding.text));
    if (finding.severity == Finding::Severity::ok) continue;
    fmt::print("{:<8}fix: {}\n", "", log::printable(finding.fix.text));
    if (finding.severity == Finding::Severity::failure) status = failed;
  }
  return status;
}

}  // namespace tailrace::cli
