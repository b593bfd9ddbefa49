#include "jobs/served/job_record.h"

#include <algorithm>
#include <array>

#include "feed/checkpoint/stored_record.h"
#include "jobs/job_store.h"

namespace tailrace {
namespace {

using namespace stored;

constexpr std::array<std::string_view, 7> status_names{
    "running", "pause-requested", "paused", "cancel-requested", "canceled", "failed", "succeeded"};

JobStatus status_of(const json::value& name) {
  const auto* found = std::ranges::find(status_names, text_of(name));
  if (found == status_names.end()) throw std::invalid_argument{"no status has that name"};
  return static_cast<JobStatus>(found - status_names.begin());
}

WallTime time_of(const json::value& text) { return parse_time(text_of(text)).value(); }

served::JobRecord record_of(const json::object& record) {
  const json::value& finished = record.at("finished");
  const json::value* folder_id = record.if_contains("folder_id");
  return {.status = status_of(record.at("status")),
          .reason = text_of(record.at("reason")),
          .source = text_of(record.at("source")),
          .tables = text_of(record.at("tables")),
          .sink_uri = text_of(record.at("sink_uri")),
          .shown_sink_uri = without_webhook_path(text_of(record.at("shown_sink_uri"))),
          .created = time_of(record.at("created")),
          .modified = time_of(record.at("modified")),
          .finished = finished.is_null() ? std::nullopt : std::optional{time_of(finished)},
          .error = text_of(record.at("error")),
          .fix = text_of(record.at("fix")),
          .awaits_answer = record.at("awaits_answer").as_bool(),
          .folder_id = folder_id != nullptr ? text_of(*folder_id) : ""};
}

}  // namespace

std::string_view to_text(JobStatus status) {
  return status_names.at(static_cast<std::size_t>(status));
}

namespace served {

JobRecord JobRecord::parse(Bytes bytes) { return stored::parse("record", bytes, record_of); }

std::string JobRecord::bytes() const {
  json::object record{{"version", format_version},
                      {"status", to_text(status)},
                      {"reason", reason},
                      {"source", source},
                      {"tables", tables},
                      {"sink_uri", sink_uri},
                      {"shown_sink_uri", shown_sink_uri},
                      {"created", to_text(created)},
                      {"modified", to_text(modified)},
                      {"finished", nullptr},
                      {"error", error},
                      {"fix", fix},
                      {"awaits_answer", awaits_answer}};
  if (finished) record["finished"] = to_text(*finished);
  if (!folder_id.empty()) record["folder_id"] = folder_id;
  return json::serialize(record);
}

void JobRecord::move_to(JobStatus next) {
  status = next;
  modified = wall_now();
  reason = error = fix = "";
  awaits_answer = false;
  if (!has_ended(next)) return;
  finished = modified;
  if (next == JobStatus::succeeded) sink_uri.clear();
}

}  // namespace served
}  // namespace tailrace
