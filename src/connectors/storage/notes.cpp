#include "connectors/storage/notes.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text/text.h"

// Lines of fields with tabs between them. Names and tickets hold no control character.
//
//   storage-notes  1  <partition_format>
//   begun          <name>
//   pending        <name>  <ticket>
//   resolved       <name>  <contents in hex>
//   end
namespace tailrace {
namespace {

[[noreturn]] void throw_unreadable(std::size_t line) {
  throw Error{fmt::format("line {} of the sink's notes in the job store is unreadable", line),
              Fix{"use the version of tailrace that wrote the store, or restore the store"}};
}

}  // namespace

StorageNotes StorageNotes::parse(Bytes bytes) {
  StorageNotes notes;
  if (bytes.empty()) return notes;
  const auto lines = split(bytes, '\n');
  const auto head = split(lines.front(), '\t');
  if (head.size() != 3 || head[0] != "storage-notes" || head[1] != "1") throw_unreadable(1);
  if (lines.back() != "end") throw_unreadable(lines.size());
  notes.partition_format = head[2];
  for (std::size_t i = 1; i + 1 < lines.size(); ++i) {
    const auto fields = split(lines[i], '\t');
    if (fields[0] == "begun" && fields.size() == 2) {
      notes.begun.emplace_back(fields[1]);
    } else if (fields[0] == "pending" && fields.size() == 3) {
      notes.pending.push_back({std::string{fields[1]}, std::string{fields[2]}});
    } else if (fields[0] == "resolved" && fields.size() == 3) {
      const auto contents = from_hex(fields[2]);
      if (!contents) throw_unreadable(i + 1);
      notes.resolved = {std::string{fields[1]}, *contents};
    } else {
      throw_unreadable(i + 1);
    }
  }
  return notes;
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
