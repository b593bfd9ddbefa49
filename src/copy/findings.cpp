#include "copy/findings.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text/text.h"

namespace tailrace::migrate {
namespace {

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return count == 0 ? fmt::format("no {}", many)
                    : fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace

void Findings::add(Finding finding) {
  if (std::ranges::count(findings_, finding.text, &Finding::text) == 0)
    findings_.push_back(std::move(finding));
}

void Findings::block(const Error& error) {
  add({.severity = Finding::Severity::failure, .text = error.what(), .fix = error.fix()});
}

void Findings::warn(std::string text, Fix fix) {
  add({.severity = Finding::Severity::warning, .text = std::move(text), .fix = std::move(fix)});
}

void Findings::change(const std::string& subject, const std::string& text) {
  auto found = std::ranges::find(changes_, text, &Change::text);
  if (found == changes_.end()) found = changes_.insert(found, {text});
  if (std::ranges::count(found->subjects, subject) == 0) found->subjects.push_back(subject);
}

bool Findings::attempt(const std::function<void()>& check) try {
  check();
  return true;
} catch (const TransientError&) {
  throw;
} catch (const UsageError&) {
  throw;
} catch (const Error& error) {
  block(error);
  return false;
}

std::vector<std::string> Findings::changes() const {
  std::vector<std::string> lines;
  for (const Change& change : changes_)
    lines.push_back(fmt::format("{} ({})", change.text, join(change.subjects, ", ")));
  return lines;
}

std::size_t Findings::count(Finding::Severity severity) const {
  return static_cast<std::size_t>(std::ranges::count(findings_, severity, &Finding::severity));
}

std::string Findings::summary() const {
  return fmt::format("{}: {}, {}, {}; nothing was written",
                     is_blocked() ? "the copy cannot begin" : "all checks have passed",
                     counted(count(Finding::Severity::failure), "blocker", "blockers"),
                     counted(count(Finding::Severity::warning), "warning", "warnings"),
                     counted(changes_.size(), "change of meaning", "changes of meaning"));
}

void Findings::report() const {
  for (const auto severity : {Finding::Severity::warning, Finding::Severity::failure}) {
    for (const Finding& finding : findings_) {
      if (finding.severity != severity) continue;
      log::write(severity == Finding::Severity::warning ? log::Level::warning : log::Level::error,
                 describe(Error{finding.text, finding.fix}));
    }
  }
  if (is_blocked()) throw Error{summary()};
}

}  // namespace tailrace::migrate
