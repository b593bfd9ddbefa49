#include "copy/objects/object_report.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text/text.h"

namespace tailrace::migrate {
namespace {

std::string action_on(const PlannedObject& object) {
  const ObjectKind kind = object.source.id.kind;
  if (!object.stays.empty()) return fmt::format("leave the {}, as {}", name_of(kind), object.stays);
  if (!object.moves()) return "blocked";
  if (kind == ObjectKind::trigger) return "create the trigger at the cutover";
  if (object.copy.status == StoredObject::Status::enabled)
    return "create the event, and enable it after the cutover";
  return "create the " + name_of(kind);
}

}  // namespace

void add_to_plan(const ObjectPlan& objects, Plan& plan) {
  for (const PlannedObject& object : objects.objects) {
    const std::string name = object.source.id.name.text();
    plan.tables.rows.push_back(
        {name, text_or_null(object.stays.empty() ? object.copy.id.name.text() : ""), Cell{},
         action_on(object)});
    for (const std::string& note : object.notes) plan.findings.change(name, note);
  }
  for (const std::string& note : objects.notes) plan.findings.warn(note, {});
  if (objects.online_change)
    plan.findings.warn(objects.online_change->what(), objects.online_change->fix());
}

void tell_notes(const ObjectPlan& plan) {
  std::vector<std::string> notes = plan.notes;
  std::map<std::string, std::vector<TableName>> staying;
  for (const PlannedObject& object : plan.objects) {
    for (const std::string& note : object.notes)
      notes.push_back(object.source.id.text() + ": " + note);
    if (!object.stays.empty() && !object.is_left)
      staying[object.stays].push_back(object.source.id.name);
  }
  for (const auto& [reason, names] : staying)
    notes.push_back(fmt::format("left on the source, as {}: {}", reason, listed(names)));
  for (const std::string& note : notes) {
    if (log::is_first_time(note)) log::warn("{}", note);
  }
}

void tell_outcome(const ObjectPlan& plan) {
  std::map<ObjectKind, std::size_t> counts;
  for (const PlannedObject& object : plan.objects) {
    if (object.moves() && object.source.id.kind != ObjectKind::package_body)
      ++counts[object.source.id.kind];
  }
  std::vector<std::string> parts;
  for (const auto& [kind, count] : counts)
    parts.push_back(fmt::format("{} {}{}", count, name_of(kind), count == 1 ? "" : "s"));
  if (!parts.empty()) log::info("the target has the source's {}", join(parts, ", "));
}

std::optional<Error> first_blocker(const ObjectPlan& plan) {
  const std::vector<Error> blockers = plan.blockers();
  if (blockers.empty()) return std::nullopt;
  for (std::size_t i = 1; i < blockers.size(); ++i) {
    if (log::is_first_time(blockers[i].what())) log::warn("{}", describe(blockers[i]));
  }
  return blockers.front();
}

}  // namespace tailrace::migrate
