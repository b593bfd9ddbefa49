#include "connectors/storage/notes.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "feed/checkpoint/stored_record.h"

// Lines of fields with tabs between them. Names and tickets hold no control character.
//
//   storage-notes  1  <partition_format>
//   begun          <name>
//   pending        <name>  <ticket>
//   resolved       <name>  <contents in hex>
//   end
namespace tailrace {

StorageNotes StorageNotes::parse(Bytes bytes) {
  if (bytes.empty()) return {};
  return stored::read("record of its sink", [&] {
    const auto lines = split(bytes, '\n');
    if (!bytes.starts_with("storage-notes\t1\t") || lines.back() != "end")
      throw std::invalid_argument{"frame"};
    StorageNotes notes{std::string{split(lines.front(), '\t').at(2)}};
    for (const std::string_view line : std::span{lines}.subspan(1, lines.size() - 2)) {
      const auto fields = split(line, '\t');
      const std::string name{fields.at(1)};
      if (fields[0] == "begun") {
        notes.begun.push_back(name);
      } else if (fields[0] == "pending") {
        notes.pending.push_back({name, std::string{fields.at(2)}});
      } else if (fields[0] == "resolved") {
        notes.resolved = {name, from_hex(fields.at(2)).value()};
      } else {
        throw std::invalid_argument{"kind"};
      }
    }
    return notes;
  });
}

std::string StorageNotes::bytes() const {
  std::string text = fmt::format("storage-notes\t1\t{}\n", partition_format);
  for (const std::string& name : begun) text += fmt::format("begun\t{}\n", name);
  for (const StagedFile& file : pending) {
    text += fmt::format("pending\t{}\t{}\n", file.name, file.ticket);
  }
  if (resolved)
    text += fmt::format("resolved\t{}\t{}\n", resolved->name, to_hex(resolved->contents));
  return text + "end";
}

}  // namespace tailrace
