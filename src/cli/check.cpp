#include <fmt/core.h>

#include "base/log.h"
#include "base/text/typed_text.h"
#include "cli/copy_arguments.h"
#include "copy/copy_plan.h"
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

ExitStatus print_findings(const std::vector<Finding>& findings) {
  ExitStatus status = done;
  for (const Finding& finding : findings) {
    fmt::print("{:<8}{}\n", verdict(finding.severity), log::printable(finding.text));
    if (finding.severity == Finding::Severity::ok) continue;
    if (!finding.fix.text.empty())
      fmt::print("{:<8}fix: {}\n", "", log::printable(finding.fix.text));
    if (finding.severity == Finding::Severity::failure) status = failed;
  }
  return status;
}

ExitStatus check_copy(CopyArguments arguments, const std::stop_token& stop) {
  if (arguments.move.tables.empty()) arguments.move.tables = {"*"};
  const migrate::Findings findings = plan_copy(copy_options(arguments, stop), stop).findings;
  for (const std::string& change : findings.changes())
    fmt::print("{:<8}{}\n", "change", log::printable(change));
  const ExitStatus status = print_findings(findings.all());
  fmt::print("{}\n", findings.summary());
  return status;
}

}  // namespace

ExitStatus check(const CopyArguments& arguments, const std::stop_token& stop) {
  const MoveArguments& move = arguments.move;
  if (may_hold_secret(move.target)) return check_copy(arguments, stop);
  if (!move.renames.empty() || !move.options.empty() || !arguments.settings.empty())
    throw UsageError{"the flags of copy need a TARGET", Fix{"give its URL after SOURCE"}};
  std::vector<std::string> tables = move.tables;
  if (!move.target.empty()) tables.insert(tables.begin(), move.target);
  const std::unique_ptr<Source> source = open_source(move.source, {.stop = stop});
  return print_findings(source->check({tables_of(tables, source->default_database())}));
}

}  // namespace tailrace::cli
