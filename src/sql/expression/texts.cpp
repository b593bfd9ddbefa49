// The functions of text. On binary strings they count bytes.
#include <algorithm>

#include "base/text/text.h"
#include "sql/expression/call.h"

namespace tailrace::sql {
namespace {

// Larger counts meet the servers' own ideas of a limit.
bool is_usual_count(std::int64_t count) { return count > INT32_MIN && count < INT32_MAX; }

struct Characters {
  explicit Characters(const Typed& string) : are_bytes{string.type == Type::binary} {}

  [[nodiscard]] bool starts(char byte) const { return are_bytes || (byte & 0xc0) != 0x80; }
  [[nodiscard]] std::int64_t count(Bytes text) const {
    return std::ranges::count_if(text, [&](char byte) { return starts(byte); });
  }
  [[nodiscard]] Bytes first(Bytes text, std::int64_t wanted) const {
    std::size_t end = 0;
    while (end < text.size() && (!starts(text[end]) || wanted-- > 0)) ++end;
    return text.substr(0, end);
  }
  [[nodiscard]] Bytes after(Bytes text, std::int64_t skipped) const {
    return text.substr(first(text, skipped).size());
  }

  bool are_bytes;
};

// Makes the first `count` operands strings of one kind.
Typed strings_of(Call& call, std::size_t count) {
  return unify_strings(std::span{call.operands}.first(count), call.scope);
}

// Some of these functions take their result's collation from the first operand alone.
Typed alike_strings(Call& call, std::size_t first, std::size_t second) {
  Typed pair[] = {call[first], call[second]};
  Typed own = as_string(pair[0], call.scope);
  Typed result = unify_strings(pair, call.scope);
  if (result.type != own.type || result.coercion.charset != own.coercion.charset)
    refuse(call[second].offset, "texts of different charsets here",
           "write CONVERT(... USING utf8mb4) around both");
  call[first] = pair[0];
  call[second] = pair[1];
  call[second].coercion = pair[0].coercion;  // The source, if asked, gets them as named ones.
  return result;
}

Typed bind_concat(Call& call) {
  Typed result = strings_of(call, call.operands.size());
  result.eval = [parts = call.operands, has_separator = call.name() == "concat_ws",
                 text = std::string{}, &dialect = call.scope.dialect](const Frame& frame) mutable {
    const Value separator = has_separator ? parts[0].eval(frame) : Value::of_bytes("");
    if (separator.is_null()) return separator;
    text.clear();
    bool is_first = true;
    for (const Typed& each : std::span{parts}.subspan(has_separator ? 1 : 0)) {
      const Value part = each.eval(frame);
      if (part.is_null() && has_separator) continue;
      if (part.is_null()) return part;
      if (!std::exchange(is_first, false)) text += separator.as_bytes();
      if (!dialect.fits_packet((text += part.as_bytes()).size())) return Value{};
    }
    return dialect.keep(text);
  };
  return result;
}

Typed bind_letter_case(Call& call) {
  const Typed result = strings_of(call, 1);
  if (result.type == Type::binary)
    return call.strict(result, [](Operands values) { return values[0]; });
  const auto wanted = call.name().front() == 'l' ? Collation::Case::lower : Collation::Case::upper;
  return call.strict(
      result,
      [wanted, &collation = collation_of(result, call.scope), out = std::make_shared<Buffer>(),
       &dialect = call.scope.dialect](Operands values) -> Computed {
        out->clear();
        if (!collation.append_in_case(*out, values[0].as_bytes(), wanted)) return std::nullopt;
        return dialect.keep(out->view());
      });
}

Typed bind_length(Call& call) {
  call[0] = call.name().starts_with("char") ? as_string(call[0], call.scope)
                                            : as_binary(call[0], call.scope);
  return call.strict(whole_type(10), [characters = Characters{call[0]}](Operands values) {
    return Value::of_int(characters.count(values[0].as_bytes()));
  });
}

Typed bind_part_of_text(Call& call) {
  const Typed result = strings_of(call, 1);
  for (Typed& each : std::span{call.operands}.subspan(1)) each = as_count(each, call.scope);
  return call.strict(
      result,
      [characters = Characters{result}, kind = call.name().front()](Operands values) -> Computed {
        const Bytes text = values[0].as_bytes();
        const std::int64_t number = values[1].as_int();
        if (!is_usual_count(number) || !is_usual_count(values.back().as_int())) return std::nullopt;
        if (kind == 'l') return Value::of_bytes(characters.first(text, number));
        if (kind == 'r')
          return Value::of_bytes(characters.after(text, characters.count(text) - number));
        const std::int64_t skipped = number < 0 ? characters.count(text) + number : number - 1;
        const Bytes rest = skipped < 0 ? "" : characters.after(text, skipped);
        return Value::of_bytes(values.size() == 3 ? characters.first(rest, values[2].as_int())
                                                  : rest);
      });
}

Typed bind_substring_index(Call& call) {
  const Typed result = alike_strings(call, 0, 1);
  call[2] = as_count(call[2], call.scope);
  return call.strict(result, [](Operands values) -> Computed {
    const Bytes text = values[0].as_bytes();
    const Bytes separator = values[1].as_bytes();
    const std::int64_t count = values[2].as_int();
    if (!is_usual_count(count)) return std::nullopt;
    if (count == 0 || separator.empty()) return Value::of_bytes("");
    std::vector<std::size_t> places;
    for (std::size_t at = text.find(separator); at != Bytes::npos;
         at = text.find(separator, at + 1)) {
      // From which end overlapping separators are counted depends on the charset.
      if (!places.empty() && at < places.back() + separator.size()) return std::nullopt;
      places.push_back(at);
    }
    if (std::abs(count) > std::ssize(places)) return Value::of_bytes(text);
    return Value::of_bytes(count > 0
                               ? text.substr(0, places[count - 1])
                               : text.substr(places[places.size() + count] + separator.size()));
  });
}

Typed bind_trim(Call& call) {
  const bool has_side = call.operands.size() == 3;
  const Typed result = has_side ? alike_strings(call, 0, 2) : strings_of(call, 1);
  const std::string& side = has_side ? call.word(1) : call.name();
  return call.strict(result, [has_side, at_start = side != "trailing" && side != "rtrim",
                              at_end = side != "leading" && side != "ltrim"](Operands values) {
    Bytes text = values[0].as_bytes();
    const Bytes removed = has_side ? values[2].as_bytes() : " ";
    while (at_start && !removed.empty() && text.starts_with(removed))
      text.remove_prefix(removed.size());
    while (at_end && !removed.empty() && text.ends_with(removed))
      text.remove_suffix(removed.size());
    return Value::of_bytes(text);
  });
}

Typed bind_replace(Call& call) {
  std::ignore = alike_strings(call, 0, 1);
  std::ignore = alike_strings(call, 0, 2);
  return call.strict(strings_of(call, 3), [&dialect = call.scope.dialect](Operands values) {
    Bytes rest = values[0].as_bytes();
    const Bytes sought = values[1].as_bytes();
    std::string text;
    for (std::size_t at = 0; !sought.empty() && (at = rest.find(sought)) != Bytes::npos;) {
      text.append(rest.substr(0, at)).append(values[2].as_bytes());
      rest.remove_prefix(at + sought.size());
      if (!dialect.fits_packet(text.size() + rest.size())) return Value{};
    }
    return dialect.keep(text.append(rest));
  });
}

Typed bind_pad(Call& call) {
  constexpr std::int64_t longest_usual_padding = 1 << 16;
  const Typed result = alike_strings(call, 0, 2);
  call[1] = as_count(call[1], call.scope);
  return call.strict(result,
                     [characters = Characters{result}, is_left = call.name() == "lpad",
                      &dialect = call.scope.dialect](Operands values) -> Computed {
                       const Bytes text = values[0].as_bytes();
                       const std::int64_t wanted = values[1].as_int();
                       const Bytes filler = values[2].as_bytes();
                       if (wanted <= 0 || wanted > longest_usual_padding || filler.empty())
                         return std::nullopt;
                       std::string padding;
                       const std::int64_t size = characters.count(filler);
                       for (std::int64_t missing = wanted - characters.count(text);
                            missing > 0 && size > 0; missing -= size)
                         padding += characters.first(filler, missing);
                       return dialect.keep(padding.insert(is_left ? padding.size() : 0,
                                                          characters.first(text, wanted)));
                     });
}

Typed bind_repeat(Call& call) {
  const Typed result = strings_of(call, 1);
  call[1] = as_count(call[1], call.scope);
  return call.strict(result, [&dialect = call.scope.dialect](Operands values) {
    const Bytes part = values[0].as_bytes();
    const std::size_t bytes =
        part.size() * std::clamp<std::int64_t>(values[1].as_int(), 0, INT32_MAX);
    if (!dialect.fits_packet(bytes)) return Value{};
    std::string text;
    while (text.size() < bytes) text += part;
    return dialect.keep(text);
  });
}

Typed bind_reverse(Call& call) {
  const Typed result = strings_of(call, 1);
  return call.strict(
      result, [characters = Characters{result}, &dialect = call.scope.dialect](Operands values) {
        Bytes rest = values[0].as_bytes();
        std::string text(rest.size(), '\0');
        while (!rest.empty()) {
          const Bytes character = characters.first(rest, 1);
          rest.remove_prefix(character.size());
          text.replace(rest.size(), character.size(), character);
        }
        return dialect.keep(text);
      });
}

// Outside printable ASCII, each version has its own way to search under a collation.
bool is_searched_alike(const Collation& collation, Bytes text) {
  return collation.is_exact() ||
         (collation.weighs_characters() &&
          std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }));
}

Typed bind_locate(Call& call) {
  const std::size_t haystack = call.name() == "instr" ? 0 : 1;
  const Typed type = alike_strings(call, haystack, 1 - haystack);
  if (type.coercion.collation != call[haystack].coercion.collation)
    refuse(call.expr.offset, "texts of different collations here",
           "put COLLATE after the text that is searched");
  return call.strict(
      whole_type(10),
      [=, characters = Characters{type},
       &collation = collation_of(type, call.scope)](Operands values) -> Computed {
        const Bytes text = values[haystack].as_bytes();
        const Bytes sought = values[1 - haystack].as_bytes();
        if (!is_searched_alike(collation, text) || !is_searched_alike(collation, sought))
          return std::nullopt;
        for (std::size_t at = 0; at + sought.size() <= text.size(); ++at) {
          const Bytes here = text.substr(at, sought.size());
          if (collation.is_exact() ? here == sought : collation.compare(here, sought) == 0)
            return Value::of_int(characters.count(text.substr(0, at)) + 1);
        }
        return Value::of_int(0);
      });
}

// From 1; or 0.
std::int64_t place_among(const std::vector<Bytes>& members, Bytes sought, Collation& collation) {
  const auto found = std::ranges::find_if(
      members, [&](Bytes each) { return collation.compare(each, sought) == 0; });
  return found == members.end() ? 0 : found - members.begin() + 1;
}

Typed bind_find_in_set(Call& call) {
  const Typed type = strings_of(call, 2);
  const bool is_in_labels = call[1].is_from(ColumnType::set) && call[0].is_constant;
  if (is_in_labels && !call[0].coercion.is_ascii)
    refuse(call[0].offset, "a SET's label that is not ASCII",
           "write CONCAT(...) around the column");
  for (Typed& each : call.operands) each.coercion = type.coercion;
  Collation& collation = collation_of(type, call.scope);
  Typed place = call.strict(whole_type(10), [&collation](Operands values) -> Computed {
    const Bytes sought = values[0].as_bytes();
    const Bytes list = values[1].as_bytes();
    if (sought.empty() || sought.ends_with(' ') || list.ends_with(' ') ||
        list.find(" ,") != Bytes::npos || !is_searched_alike(collation, sought) ||
        !is_searched_alike(collation, list)) {
      return std::nullopt;
    }
    return Value::of_int(place_among(split(list, ','), sought, collation));
  });
  if (!is_in_labels || call[0].value().is_null()) return place;
  // The servers give the label's place in the column's definition.
  std::vector<std::string> labels;
  for (const std::string& label : call[1].column->labels)
    labels.push_back(call[1].column->charset.to_utf8(label));
  const std::int64_t number =
      place_among({labels.begin(), labels.end()}, call[0].value().as_bytes(), collation);
  return converted(place, place, [number](const Value& found) {
    return found.as_int() == 0 ? found : Value::of_int(number);
  });
}

}  // namespace

std::span<const Function> text_functions() {
  static constexpr Function all[] = {
      {"concat", 1, many, bind_concat},
      {"concat_ws", 2, many, bind_concat},
      {"lower,lcase,upper,ucase", 1, 1, bind_letter_case},
      {"length,octet_length,char_length,character_length", 1, 1, bind_length},
      {"left,right", 2, 2, bind_part_of_text},
      {"substring,substr", 2, 3, bind_part_of_text},
      {"mid", 3, 3, bind_part_of_text},
      {"substring_index", 3, 3, bind_substring_index},
      {"trim", 3, 3, bind_trim},
      {"ltrim,rtrim", 1, 1, bind_trim},
      {"replace", 3, 3, bind_replace},
      {"lpad,rpad", 3, 3, bind_pad},
      {"repeat", 2, 2, bind_repeat},
      {"reverse", 1, 1, bind_reverse},
      {"locate,instr", 2, 2, bind_locate},
      {"find_in_set", 2, 2, bind_find_in_set}};
  return all;
}

}  // namespace tailrace::sql
