#include "format/records/json_records.h"

#include <fmt/core.h>

namespace tailrace::records {
namespace {

bool has_brace(Bytes text) {
  return text.find('{') != Bytes::npos || text.find('}') != Bytes::npos;
}

}  // namespace

JsonRecords::JsonRecords(SchemaPtr schema, Dialect dialect, std::string_view table)
    : schema_{std::move(schema)}, dialect_{dialect} {
  const std::string_view space = dialect == Dialect::funnel ? "" : " ";
  const auto member = [&](std::string_view name) {
    return fmt::format(R"(,{0}"{1}":{0})", space, name);
  };
  number_names_.emplace_back(fmt::format(R"({{"{}":{})", fixed_fields.front(), space));
  for (std::size_t i = 1; i + 1 < fixed_fields.size(); ++i) {
    number_names_.emplace_back(member(fixed_fields.at(i)));
  }
  for (const std::string_view type : event_types) {
    event_types_.emplace_back(member(fixed_fields.back()) + json_quoted(type));
  }
  for (const Field& field : fields_of(*schema_, dialect)) {
    const Column& column = schema_->columns[members_.size()];
    Member& added = members_.emplace_back(
        Member{Literal{member(field.name)}, ValueText{schema_->name, column}});
    added.is_as_in_changefeeds = added.text.is_as_in_changefeeds();
    // MaxScale's clients tell a real number by its spelling.
    added.needs_point = dialect == Dialect::json &&
                        (field.type == AvroType::float32 || field.type == AvroType::float64);
  }
  end_ = dialect == Dialect::funnel ? member("table") + json_quoted(table) + "}" : "}";
}

void JsonRecords::append(Buffer& out, const Head& head, Row row) {
  constexpr std::size_t head_room = 512;
  char* at = out.room(head_room);
  for (std::size_t i = 0; i < head.numbers.size(); ++i) {
    at = write_integer(number_names_[i].write(at), head.numbers[i]);
  }
  out.advance_to(event_types_[head.event_type].write(at));

  const std::size_t start = out.size();
  for (std::size_t i = 0; i < members_.size(); ++i) {
    try {
      append_member(out, members_[i], row[i]);
    } catch (const DecodeError& error) {
      throw_for_column(schema_->name, schema_->columns[i], error);
    }
  }
  if (dialect_ == Dialect::json && has_brace(out.view().substr(start))) {
    const std::string escaped = without_braces(out.view().substr(start));
    out.truncate(start);
    out.append(escaped);
  }
  out.append(end_);
}

void JsonRecords::append_member(Buffer& out, Member& member, const Value& value) {
  if (!member.is_as_in_changefeeds && !value.is_null()) {
    out.advance_to(member.name.write(out.room(member.name.room())));
    return member.text.append_json(out, value, scratch_);
  }
  member.text.json().append(out, member.name, value);
  if (!member.needs_point || value.is_null()) return;
  const Bytes number = out.view().substr(out.view().rfind(' ') + 1);
  if (number.find_first_not_of("-0123456789") == Bytes::npos) out.append(".0");
}

}  // namespace tailrace::records
