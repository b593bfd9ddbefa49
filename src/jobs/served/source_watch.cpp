#include "jobs/served/source_watch.h"

#include <utility>

#include "base/log.h"

namespace tailrace::served {
namespace {

constexpr std::chrono::seconds period{10};

SourceReport named(const std::string& name, const Source& source) {
  return {.name = name, .address = source.name(), .database = source.default_database()};
}

}  // namespace

SourceWatch::SourceWatch(const Connections& connections)
    : connections_{connections}, thread_{[this](const std::stop_token& stop) { watch(stop); }} {}

std::vector<SourceReport> SourceWatch::reports() const {
  std::vector<SourceReport> reports;
  for (const Connections::Listed& listed : connections_.list()) {
    if (!listed.is_source) continue;
    const std::lock_guard lock{mutex_};
    const auto found = reports_.find(listed.name);
    reports.push_back(found != reports_.end()
                          ? found->second
                          : named(listed.name, *connections_.source(listed.name, {})));
  }
  return reports;
}

void SourceWatch::refresh() {
  const std::lock_guard lock{mutex_};
  is_asked_ = true;
  asked_.notify_one();
}

SourceReport SourceWatch::probe(const std::string& name, const std::stop_token& stop) const {
  SourceReport report{.name = name};
  try {
    const std::unique_ptr<Source> source = connections_.source(name, stop);
    report = named(name, *source);
    report.retention = source->retention();
    report.is_up = true;
  } catch (const std::exception& error) {
    report.error = error.what();
  }
  return report;
}

void SourceWatch::watch(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    for (const Connections::Listed& listed : connections_.list()) {
      if (!listed.is_source) continue;
      SourceReport report = probe(listed.name, stop);
      const std::lock_guard lock{mutex_};
      SourceReport& known = reports_[listed.name];
      if (!report.is_up && report.error != known.error && !stop.stop_requested()) {
        log::warn("the source {} does not answer: {}", listed.name, report.error);
      }
      // Keep the last known retention: the log also ages while its server is down.
      if (!report.is_up) report.retention = known.retention;
      known = std::move(report);
    }
    std::unique_lock lock{mutex_};
    asked_.wait_for(lock, stop, period, [&] { return is_asked_; });
    is_asked_ = false;
  }
}

}  // namespace tailrace::served
