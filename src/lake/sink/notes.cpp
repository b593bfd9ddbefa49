#include "lake/sink/notes.h"

#include "feed/checkpoint/stored_record.h"

// {"version": 1, "position": "...", "exclusions": "...",
//  "tables": [[[database, table], token, step, flags], ...]}
namespace tailrace::lake {
namespace {

constexpr std::pair<char, bool TableNotes::*> note_flags[] = {{'r', &TableNotes::is_ready},
                                                              {'s', &TableNotes::is_scanning},
                                                              {'t', &TableNotes::is_stale},
                                                              {'d', &TableNotes::is_dropped},
                                                              {'p', &TableNotes::is_disputed}};

}  // namespace

LakeNotes LakeNotes::parse(Bytes bytes) {
  if (bytes.empty()) return {};
  return stored::parse("record of its sink", bytes, [](const boost::json::object& record) {
    LakeNotes notes{.position = stored::text_of(record.at("position")),
                    .exclusions = stored::text_of(record.at("exclusions"))};
    for (const boost::json::value& each : record.at("tables").as_array()) {
      TableNotes& table = notes.tables[stored::table_of(each.at(0))];
      table = {stored::text_of(each.at(1)), stored::text_of(each.at(2))};
      for (const auto& [letter, flag] : note_flags)
        table.*flag = each.at(3).as_string().find(letter) != boost::json::string::npos;
    }
    return notes;
  });
}

std::string LakeNotes::bytes() const {
  boost::json::array list;
  for (const auto& [name, table] : tables) {
    if (table == TableNotes{}) continue;
    std::string flags;
    for (const auto& [letter, flag] : note_flags) flags.append(table.*flag ? 1 : 0, letter);
    list.push_back(boost::json::array{stored::to_json(name), table.token, table.step, flags});
  }
  return boost::json::serialize(boost::json::object{{"version", stored::format_version},
                                                    {"position", position},
                                                    {"exclusions", exclusions},
                                                    {"tables", std::move(list)}});
}

}  // namespace tailrace::lake
