#include <algorithm>
#include <utility>
#include <vector>

#include "change/text/column_text.h"
#include "format/json/value_writer.h"
#include "format/message.h"

namespace tailrace {
namespace {

constexpr Bytes null_field = "NULL";

// Unicode's White_Space, which readers that trim fields would lose.
bool starts_with_space(Bytes text) {
  static constexpr Bytes wide_spaces[] = {"\u0085", "\u00a0", "\u1680", "\u2028",
                                          "\u2029", "\u202f", "\u205f", "\u3000"};
  if (text.empty() || static_cast<signed char>(text.front()) > ' ') return false;
  const Bytes start = text.substr(0, 3);
  return Bytes{" \t\v\f"}.find(text.front()) != Bytes::npos ||
         (start >= "\u2000" && start <= "\u200a") ||
         std::ranges::any_of(wide_spaces, [&](Bytes space) { return start.starts_with(space); });
}

// `\.` ends the data for PostgreSQL's COPY.
bool needs_quotes(Bytes text) {
  const auto is_syntax = [](char c) { return c == ',' || c == '"' || c == '\r' || c == '\n'; };
  return text == null_field || text == "\\." || starts_with_space(text) ||
         std::ranges::any_of(text, is_syntax);
}

void append_field(Buffer& out, Bytes text) {
  if (!needs_quotes(text)) return out.append(text);
  out.append('"');
  for (const char character : text) {
    if (character == '"') out.append('"');
    out.append(character);
  }
  out.append('"');
}

class CsvEncoder final : public RowEncoder {
 public:
  explicit CsvEncoder(SchemaPtr schema) : schema_{std::move(schema)} {
    for (std::size_t i = 0; i < schema_->columns.size(); ++i) {
      const Column& column = schema_->columns[i];
      if (!column.is_hidden) fields_.push_back({i, ColumnText{column}, {schema_->name, column}});
    }
  }

  void append_value(Buffer& out, const Change& change, const Stamp& /*stamp*/) override {
    const std::size_t start = out.size();
    for (Field& field : fields_) {
      if (&field != &fields_.front()) out.append(',');
      const Column& column = schema_->columns[field.column];
      const Value& value = change.keyed_row()[field.column];
      try {
        value.is_null() ? out.append(null_field)
                        : append_field(out, text_of(field, column.type, value));
      } catch (const DecodeError& error) {
        throw_for_column(schema_->name, column, error);
      }
    }
    // Readers skip an empty line, and the row with it.
    if (out.size() == start) out.append(R"("")");
  }

 private:
  struct Field {
    std::size_t column;
    ColumnText text;
    JsonValueWriter json;
  };

  Bytes text_of(Field& field, ColumnType type, const Value& value) {
    scratch_.clear();
    switch (type) {
      case ColumnType::text: return field.text.of_text(value.as_bytes());
      case ColumnType::enumeration: return field.text.of_enumeration(value.as_uint());
      case ColumnType::set: return field.text.of_set(value.as_uint());
      case ColumnType::datetime: return datetime(value, "");
      case ColumnType::timestamp: return datetime(value, "+00");
      case ColumnType::json: return json(field, value);
      // JSON doubles the backslash of `\x`.
      case ColumnType::binary: return unquoted(json(field, value)).substr(1);
      default: return unquoted(json(field, value));
    }
  }

  Bytes datetime(const Value& value, Bytes zone) {
    scratch_.advance_to(write_datetime(scratch_.room(max_temporal_bytes), value.as_civil(), ' '));
    scratch_.append(zone);
    return scratch_.view();
  }

  Bytes json(Field& field, const Value& value) {
    field.json.append(scratch_, no_prefix_, value);
    return scratch_.view();
  }

  static Bytes unquoted(Bytes json) {
    return json.starts_with('"') ? json.substr(1, json.size() - 2) : json;
  }

  SchemaPtr schema_;
  std::vector<Field> fields_;
  Literal no_prefix_;
  Buffer scratch_;
};

void fit_to_csv(const OptionList& given, const MessageShape& shape, FeedOptions& feed) {
  if (feed.initial_scan != InitialScan::only) {
    throw UsageError{"format = 'csv' needs initial_scan = 'only', as CSV cannot express a delete",
                     Fix{"add initial_scan = 'only', or use format = 'json'"}};
  }
  refuse_any(given, "key_in_value topic_in_value position", "format = 'csv'");
  if (shape.envelope != Envelope::wrapped) refuse_any(given, "envelope", "format = 'csv'");
}

}  // namespace

// One record for each row, in the table's column order.
FormatType csv_format_type() {
  return {.name = "csv",
          .extension = ".csv",
          .content_type = "text/csv",
          .make_encoder = [](SchemaPtr schema, std::string_view,
                             const MessageShape&) -> std::unique_ptr<RowEncoder> {
            return std::make_unique<CsvEncoder>(std::move(schema));
          },
          .fit = fit_to_csv};
}

}  // namespace tailrace
