#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/text/text.h"
#include "format/debezium/column_rules.h"
#include "format/java/java_text.h"

namespace tailrace::debezium {
namespace {

constexpr std::size_t max_stars = 65'535;
constexpr std::string_view before_salt = ".with.salt.";
constexpr std::string_view hash_algorithms =
    "md5 sha-1 sha-224 sha-256 sha-384 sha-512 sha-512/224 sha-512/256 sha3-224 sha3-256 sha3-384 "
    "sha3-512";

std::optional<std::string_view> between(std::string_view text, std::string_view start,
                                        std::string_view end) {
  if (!text.starts_with(start)) return std::nullopt;
  text.remove_prefix(start.size());
  if (!text.ends_with(end)) return std::nullopt;
  return text.substr(0, text.size() - end.size());
}

bool has_labels(const Column& column) {
  return column.type == ColumnType::enumeration || column.type == ColumnType::set;
}

// As Debezium's parser of DDL has it. Zero if there is none.
std::size_t length_of(const Column& column) {
  if (column.type == ColumnType::enumeration) return 1;
  if (column.type == ColumnType::set) return 2 * column.labels.size() - 1;
  return column.declared.unlogged.length;
}

bool is_within(const Column& column, std::size_t length) {
  return length_of(column) != 0 && length_of(column) <= length;
}

std::size_t count_characters(Bytes utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

// What ObjectOutputStream writes for a String: AC ED 00 05, then 74 and a length of 2 bytes or 7C
// and one of 8, then each UTF-16 unit in the form of UTF-8, with two bytes for a zero.
std::string serialized(Bytes utf8) {
  std::string text;
  for (const unsigned unit : java::to_utf16(utf8)) {
    const auto add = [&](unsigned byte) { text += static_cast<char>(byte); };
    if (unit != 0 && unit < 0x80) {
      add(unit);
      continue;
    }
    if (unit >= 0x800) add(0xe0 | unit >> 12);
    add(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6);
    add(0x80 | (unit & 0x3f));
  }
  const bool is_long = text.size() > 0xffff;
  return from_hex(is_long ? fmt::format("aced00057c{:016x}", text.size())
                          : fmt::format("aced000574{:04x}", text.size()))
             .value() +
         text;
}

// Java counts UTF-16 units.
Bytes first_units(Bytes utf8, std::size_t units, std::string& room, char16_t& half_pair) {
  Bytes rest = utf8;
  while (units != 0 && !rest.empty()) {
    const Bytes from = rest;
    const std::size_t size = take_code_point(rest) > 0xffff ? 2 : 1;
    if (size > units) {
      half_pair = java::to_utf16(from.substr(0, 4)).front();
      return room.assign(utf8.data(), from.data()).append("?");
    }
    units -= size;
  }
  return utf8.substr(0, utf8.size() - rest.size());
}

}  // namespace

std::size_t salt_position(std::string_view name) {
  const std::size_t at = lower_case(name).find(before_salt);
  return at == std::string::npos ? at : at + before_salt.size();
}

std::optional<Mask> Mask::read(const std::string& name, Settings& settings,
                               const Properties& secrets) {
  Mask mask;
  const auto kept = between(name, "column.truncate.to.", ".chars");
  const auto stars = between(name, "column.mask.with.", ".chars");
  if (const std::size_t at = salt_position(name); at != std::string::npos) {
    const std::string start = name.substr(0, at);
    const auto second = between(start, "column.mask.hash.v2.", before_salt);
    mask.kind_ = second ? Kind::hash_of_text : Kind::hash_of_object;
    mask.algorithm_ =
        lower_case(second.value_or(between(start, "column.mask.hash.", before_salt).value_or("")));
    if (std::ranges::count(split(hash_algorithms, ' '), mask.algorithm_) == 0) {
      throw UsageError{fmt::format("tailrace cannot reproduce {}redacted", start),
                       Fix{"write it like column.mask.hash.v2.SHA-256.with.salt.${salt}"}};
    }
    const auto secret = between(name, start + "${", "}");
    if (!secret) {
      throw UsageError{"envelope_config holds a salt, which job descriptions would show",
                       Fix{fmt::format(R"(end the name in {}${{salt}}, and add )"
                                       R"(envelope_secrets = '{{"salt": "..."}}')",
                                       before_salt)}};
    }
    if (const auto found = secrets.find(*secret); found != secrets.end())
      mask.salt_ = found->second;
  } else if (lower_case(name).starts_with("column.mask.hash")) {
    throw UsageError{"a setting that starts with column.mask.hash names no algorithm and salt",
                     Fix{"write it like column.mask.hash.v2.SHA-256.with.salt.${salt}"}};
  } else if (const auto length = parse_number<unsigned>(kept.value_or(stars.value_or("")));
             length && (kept || *length <= max_stars)) {
    mask.kind_ = kept ? Kind::truncate : Kind::stars;
    mask.length_ = *length;
  } else {
    return std::nullopt;
  }
  mask.name_ = name;
  mask.columns_ = {java::take_expressions(settings, name), name};
  return mask;
}

void Mask::fit(const std::string& full_name, const Column& column, bool has_schemas,
               Node& node) const {
  const bool is_text = column.type == ColumnType::text || has_labels(column) ||
                       (column.type == ColumnType::json && node.name.empty());
  const auto misfit = [&](std::string_view why) {
    return Error{fmt::format("{} matches {}, {}", name_, full_name, why),
                 Fix{"narrow it, or leave the column out with column.exclude.list"}};
  };
  if (kind_ != Kind::truncate) {
    if (!is_text) throw misfit("which is not text, so that Debezium would send it unmasked");
    if (!algorithm_.empty() && !salt_) {
      throw Error{fmt::format("envelope_secrets lacks the salt of {}", name_),
                  Fix{R"(add it, like envelope_secrets = '{"salt": "..."}')"}};
    }
    node.parameters.emplace_back("masked", "true");
  } else if (is_text || column.type == ColumnType::json || column.type == ColumnType::binary) {
    if (!is_within(column, length_)) {
      node.parameters.emplace_back("truncateLength", std::to_string(length_));
    } else if (has_labels(column)) {
      return;
    }
  } else if (has_schemas || node.type == Type::string) {
    throw misfit("whose type tailrace cannot truncate as Debezium does");
  } else {
    return;
  }
  node.origin.mask = this;
}

Value Mask::apply(const Column& column, const Value& value, std::string& room,
                  char16_t& half_pair) const {
  if (kind_ == Kind::stars) return Value::of_bytes(room.assign(length_, '*'));
  if (value.is_null()) return value;
  const Bytes bytes = value.as_bytes();
  if (kind_ == Kind::truncate) {
    if (column.type == ColumnType::binary) return Value::of_bytes(bytes.substr(0, length_));
    // Debezium leaves a short column alone, but the row may be from when it was longer.
    if (is_within(column, length_) && count_characters(bytes) <= length_) return value;
    return Value::of_bytes(first_units(bytes, length_, room, half_pair));
  }
  const std::string text = kind_ == Kind::hash_of_text ? std::string{bytes} : serialized(bytes);
  room = to_hex(digest_by(algorithm_, salt_.value() + text));
  return Value::of_bytes(
      Bytes{room}.substr(0, length_of(column) != 0 ? length_of(column) : Bytes::npos));
}

}  // namespace tailrace::debezium
