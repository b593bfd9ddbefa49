#include "copy/objects/leave.h"

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/statement.h"

namespace tailrace::migrate {
namespace {

const std::vector<std::string>& kinds_to_leave() {
  static const std::vector<std::string> kinds{"views",    "routines", "procedures", "functions",
                                              "packages", "triggers", "events",     "sequences"};
  return kinds;
}

}  // namespace

// An object that is called like a kind needs its database's name.
void Leave::add(std::string_view text) {
  for (TablePattern& pattern : parse_excluded_tables(text)) {
    std::string word = pattern.table.has_wildcard() ? "" : lower_case(pattern.table.name());
    if (word.ends_with('s')) word.pop_back();
    if (pattern.database.text() == "*" && std::ranges::count(kinds_to_leave(), word + "s") != 0) {
      kinds_.insert(word);
    } else {
      patterns_.push_back(std::move(pattern));
    }
  }
}

bool Leave::has(const ObjectId& object) const {
  return has_all(object.kind, object.name.database) ||
         std::ranges::any_of(patterns_, [&](const TablePattern& pattern) {
           return pattern.matches(object.name, true);
         });
}

bool Leave::has_all(ObjectKind kind, const std::string& database) const {
  if (kind == ObjectKind::package_body) kind = ObjectKind::package;
  // Only a pattern of nothing but stars matches the empty name.
  return kinds_.contains(name_of(kind)) || (is_routine(kind) && kinds_.contains("routine")) ||
         std::ranges::any_of(patterns_, [&](const TablePattern& pattern) {
           return pattern.matches({database, ""}, true);
         });
}

void Leave::require_matches(const std::vector<ObjectId>& objects) const {
  for (const TablePattern& pattern : patterns_) {
    const auto matches = [&](const ObjectId& each) { return pattern.matches(each.name, true); };
    if (!pattern.must_match || pattern.table.text() == "*" || std::ranges::any_of(objects, matches))
      continue;
    const bool is_bare = pattern.database.text() == "*";
    std::vector<std::string> names = kinds_to_leave();
    for (const ObjectId& each : objects)
      names.push_back(is_bare ? each.name.table : each.name.text());
    const std::string typed = is_bare ? pattern.table.text() : pattern.text();
    const std::optional<std::string> meant = nearest(typed, names);
    throw UsageError{
        "--leave " + quoted_excerpt(typed) +
            " matches no view, routine, trigger, event or sequence",
        Fix{meant ? "did you mean " + *meant + "?"
                  : "--dry-run lists them; end it with ? if it need not match; for a table, use "
                    "--with exclude_tables"}};
  }
}

std::string leave_flag(const ObjectId& object) {
  const std::string name = TablePattern{NamePattern::exactly(object.name.database),
                                        NamePattern::exactly(object.name.table)}
                               .text();
  if (is_made_of(name, "._")) return "--leave " + name;
  std::string quoted;
  for (const char c : name) quoted += c == '\'' ? "'\\''" : std::string{c};
  return "--leave '" + quoted + "'";
}

}  // namespace tailrace::migrate
