#pragma once

#include <string_view>
#include <vector>

#include "format/records/record.h"
#include "format/records/value_text.h"

namespace tailrace::records {

// Writes the records of one schema as JSON, by a plan made once. Used from one thread.
class JsonRecords {
 public:
  // `table` ends each record of the funnel's dialect.
  JsonRecords(SchemaPtr schema, Dialect dialect, std::string_view table);

  // Without a newline. Throws DecodeError, naming the column; `out` may then end in part of it.
  void append(Buffer& out, const Head& head, Row row);

 private:
  struct Member {
    Literal name;  // With the punctuation around it.
    ValueText text;
    bool is_as_in_changefeeds = false;
    bool needs_point = false;
  };

  void append_member(Buffer& out, Member& member, const Value& value);

  SchemaPtr schema_;
  Dialect dialect_;
  std::vector<Literal> number_names_;
  std::vector<Literal> event_types_;
  std::vector<Member> members_;
  std::string end_;
  Buffer scratch_;
};

}  // namespace tailrace::records
