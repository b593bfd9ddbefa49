#include "feed/pause.h"

#include <algorithm>
#include <array>

#include "change/gap.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace {
namespace {

using namespace stored;

constexpr std::array<std::string_view, 13> kind_names{
    "change",     "scan",         "purged",   "foreign_log",     "damaged_log",
    "unrelayed",  "lost_output",  "exposure", "refused_in_scan", "disputed",
    "lost_index", "lost_letters", "fault"};

Pause::Kind kind_of(GapError::Kind gap) {
  switch (gap) {
    case GapError::Kind::purged: return Pause::Kind::purged;
    case GapError::Kind::foreign_log: return Pause::Kind::foreign_log;
    case GapError::Kind::damaged_log: return Pause::Kind::damaged_log;
    case GapError::Kind::unrelayed: return Pause::Kind::unrelayed;
    case GapError::Kind::lost_output: return Pause::Kind::lost_output;
  }
  return Pause::Kind::fault;
}

Pause pause_of(const json::object& record) {
  const auto* name = std::ranges::find(kind_names, text_of(record.at("kind")));
  Pause pause{.cause = text_of(record.at("cause"))};
  if (name != kind_names.end()) pause.kind = static_cast<Pause::Kind>(name - kind_names.begin());
  if (const json::value* table = record.if_contains("table")) pause.table = table_of(*table);
  if (const json::value* siblings = record.if_contains("siblings")) {
    for (const json::value& table : siblings->as_array()) pause.siblings.push_back(table_of(table));
  }
  return pause;
}

}  // namespace

Pause Pause::of(const Error& error) {
  if (const auto* known = dynamic_cast<const TableError*>(&error)) return known->pause();
  const auto* gap = dynamic_cast<const GapError*>(&error);
  return {.kind = gap != nullptr ? kind_of(gap->kind()) : Kind::fault, .cause = error.what()};
}

Pause Pause::parse(Bytes bytes) { return stored::parse("pause", bytes, pause_of); }

std::string Pause::bytes() const {
  json::object record{{"version", format_version},
                      {"kind", kind_names.at(static_cast<std::size_t>(kind))},
                      {"cause", cause}};
  if (table) record["table"] = to_json(*table);
  if (!siblings.empty()) {
    json::array& list = record["siblings"].emplace_array();
    for (const TableName& sibling : siblings) list.push_back(to_json(sibling));
  }
  return json::serialize(record);
}

Fix Pause::ways_on(const Fix& mend, const ResumeCommands& commands) const {
  const std::string rescanned =
      !table                ? "every table"
      : siblings.size() > 1 ? fmt::format("the {} tables that it may have reached", siblings.size())
                            : table->text();
  const auto either = [&](std::string_view first, std::string_view skip) {
    return Fix{fmt::format("{}{} to read {} anew, or {} to go on {}", first, commands.rescan,
                           rescanned, commands.skip, skip)};
  };
  const auto after_mending = [&](std::string_view link) {
    return mend.text.empty() ? "" : mend.text + std::string{link};
  };
  switch (kind) {
    case Kind::change:
      return either(after_mending("; then ") + (is_refusal ? commands.resume + "; or else " : ""),
                    "past that change, which tailrace then does not deliver");
    case Kind::scan:
    case Kind::refused_in_scan:
      return {
          fmt::format("{}{}, or {} to go on without {}", after_mending("; then "), commands.resume,
                      commands.skip,
                      kind == Kind::scan ? "that scan" : "the rows of that scan that are refused")};
    case Kind::purged:
      return either("give --archive a folder that holds the purged files; or ",
                    "from the earliest coordinate left");
    case Kind::foreign_log:
      return either(after_mending("; or "), "from the end of this server's log");
    case Kind::damaged_log:
      return either("give an intact copy of the log as the source; or ", "from the end of the log");
    case Kind::unrelayed: return either(after_mending("; then "), "without those changes");
    case Kind::exposure:
      return {fmt::format("{}{}, or {} to send it", after_mending("; then "), commands.resume,
                          commands.skip)};
    case Kind::lost_output: return either("", "without what is lost");
    case Kind::lost_letters: return either(after_mending("; or "), "without them");
    case Kind::lost_index: return either("", "without those changes");
    case Kind::disputed:
      return {fmt::format("{} to read {} anew, which replaces all that the sink has of it",
                          commands.rescan, rescanned)};
    case Kind::fault: break;
  }
  return {after_mending("; then ") + commands.resume + ": the feed goes on where it stopped"};
}

}  // namespace tailrace
