#include "sql/expression/collation.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/expression/dialect.h"
#include "sql/expression/syntax.h"

namespace tailrace::sql {
namespace {

constexpr std::uint32_t replacement_character = 0xfffd;

// These stand in the Unicode Collation Algorithm's own contractions: middle dots, combining marks,
// and the scripts from Arabic to Balinese and beyond.
bool may_join(std::uint32_t code) {
  return code == 0xb7 || (code >= 0x300 && code <= 0x36f) || code == 0x387 ||
         (code >= 0x653 && code <= 0x655) || (code >= 0x900 && code <= 0x1bff) ||
         (code >= 0xaa80 && code <= 0xaadf) || (code >= 0x11000 && code <= 0x16fff);
}

// `test` holds for nothing in ASCII.
bool has_code(Bytes text, auto test) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return false;
  while (!text.empty()) {
    if (test(take_code_point(text))) return true;
  }
  return false;
}

std::string utf8_of(std::uint32_t code) {
  char room[4];
  return {room, write_utf8(room, code)};
}

}  // namespace

Collation::Collation(std::string name, Dialect& dialect)
    : name_{std::move(name)}, dialect_{dialect} {
  const auto [charset, rest] = cut(name_, '_');
  const auto is_any = [rules = rest.value_or("")](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, rules) != 0;
  };
  const bool is_unicode = charset.starts_with("utf8");
  if (name_ == "binary" || (is_unicode && is_any({"bin", "nopad_bin", "0900_bin"}))) {
    method_ = Method::bytes;
    pads_ = is_any({"bin"});
    return;
  }
  if (is_any({"bin", "nopad_bin", "general_ci", "general_nopad_ci", "general_cs", "unicode_ci"}) ||
      (!is_unicode && is_any({"swedish_ci"}))) {
    method_ = Method::weights;
  } else if (is_any({"unicode_520_ci", "0900_ai_ci", "uca1400_ai_ci"})) {
    method_ = Method::weights_unless_joined;
  } else {
    method_ = Method::asked;
  }
  pads_ = dialect.ask(sql("a ") + " = 'a'") == "1";
}

std::string collated_sql(Bytes utf8, const std::string& collation) {
  return fmt::format("CONVERT({} USING {}) COLLATE {}", string_sql(utf8),
                     cut(collation, '_').before, collation);
}

std::vector<std::string> Collation::ask_each(const std::vector<std::string>& calls) const {
  const std::string answer = dialect_.ask(
      fmt::format("CONCAT_WS(',', IFNULL(HEX({}), ''))", join(calls, "), ''), IFNULL(HEX(")));
  const std::vector<std::string_view> entries = split(answer, ',');
  if (entries.size() != calls.size()) throw Error{"the source did not describe " + name_};
  std::vector<std::string> results;
  for (const Bytes entry : entries) results.push_back(from_hex(entry).value_or(""));
  return results;
}

void Collation::Table::turn_to(std::uint32_t number) {
  if (!pages_.contains(number)) {
    Page page;
    std::vector<std::string> calls;
    for (std::uint32_t i = 0; i < page.size(); ++i)
      calls.push_back(fmt::format(fmt::runtime(form_), owner_.sql(utf8_of(number << 8 | i))));
    std::ranges::move(owner_.ask_each(calls), page.begin());
    pages_.emplace(number, std::move(page));
  }
  last_ = &pages_.at(number);
  last_number_ = number;
}

bool Collation::must_ask(Bytes text) const {
  return method_ == Method::asked ||
         (method_ == Method::weights_unless_joined && has_code(text, may_join));
}

inline std::uint32_t Collation::take(Bytes& text) const {
  if (static_cast<std::uint8_t>(text.front()) >= 0x80 && name_ != "binary") [[unlikely]]
    return take_code_point(text);
  const auto byte = static_cast<std::uint8_t>(text.front());
  text.remove_prefix(1);
  return byte;
}

Bytes Collation::weigh(Buffer& out, Bytes text) {
  out.clear();
  while (!text.empty()) out.append(weights_[take(text)]);
  return out.view();
}

int Collation::compare_padded(Bytes a, Bytes b, Bytes space) const {
  if (!pads_) return a.compare(b);
  const std::size_t shared = std::min(a.size(), b.size());
  int order = a.substr(0, shared).compare(b.substr(0, shared));
  for (std::size_t i = shared; order == 0 && i < std::max(a.size(), b.size()); i += space.size())
    order = i < a.size() ? a.substr(i, space.size()).compare(space)
                         : space.compare(b.substr(i, space.size()));
  return order;
}

int Collation::compare(Bytes a, Bytes b) {
  if (a == b) return 0;
  if (method_ == Method::bytes) return compare_padded(a, b, " ");
  if (must_ask(a) || must_ask(b)) {
    const std::string order = dialect_.ask(fmt::format("STRCMP({}, {})", sql(a), sql(b)));
    if (order.empty()) throw DecodeError{"the source cannot compare this text under " + name_};
    return order == "0" ? 0 : order == "1" ? 1 : -1;
  }
  // Most texts are told apart by the first characters in which they differ.
  for (Bytes x = a, y = b; !x.empty() && !y.empty();) {
    const Bytes p = weights_[take(x)];
    const Bytes q = weights_[take(y)];
    if (p.size() != q.size()) break;
    for (std::size_t i = 0; i < p.size(); ++i) {
      if (p[i] != q[i]) return static_cast<std::uint8_t>(p[i]) - static_cast<std::uint8_t>(q[i]);
    }
  }
  const Bytes first = weigh(weighed_[0], a);
  const Bytes second = weigh(weighed_[1], b);
  return compare_padded(first, second, weights_[' ']);
}

Bytes Collation::unpadded(Bytes text) const {
  return pads_ ? text.substr(0, text.find_last_not_of(' ') + 1) : text;
}

void Collation::fetch_weights(std::span<const Bytes> texts) {
  // The answer may have a dozen times the bytes, and must fit a packet.
  constexpr std::size_t most_question_bytes = 128 << 10;
  decltype(fetched_) fetched;
  for (const Bytes text : texts) fetched.try_emplace(std::string{unpadded(text)});
  for (auto next = fetched.begin(); next != fetched.end();) {
    auto first = next;
    std::vector<std::string> calls;
    for (std::size_t bytes = 0; next != fetched.end() && bytes < most_question_bytes; ++next)
      bytes += calls.emplace_back("WEIGHT_STRING(" + sql(next->first) + ")").size();
    for (std::string& weights : ask_each(calls)) first++->second = std::move(weights);
  }
  fetched_ = std::move(fetched);
}

void Collation::append_weights(Buffer& out, Bytes text) {
  text = unpadded(text);
  if (method_ == Method::bytes) return out.append(text);
  const bool is_asked = must_ask(text);
  if (is_asked && !fetched_.contains(text)) fetch_weights({&text, 1});
  Bytes weights = is_asked ? Bytes{fetched_.find(text)->second} : weigh(weighed_[0], text);
  // Other characters may weigh as a space does.
  const Bytes space = pads_ ? weights_[' '] : Bytes{};
  while (!space.empty() && weights.ends_with(space)) weights.remove_suffix(space.size());
  out.append(weights);
}

// After a mismatch only the last `%` takes another character, so the time is at most the product
// of the lengths.
bool Collation::like(Bytes text, Bytes pattern, char escape) {
  // Characters that a collation does not know all weigh the same, but LIKE may tell them apart.
  const auto is_unknown = [](std::uint32_t code) { return code >= replacement_character; };
  if (method_ == Method::asked || (method_ != Method::bytes && has_code(pattern, is_unknown))) {
    return dialect_.ask(fmt::format("{} LIKE {} ESCAPE {}", sql(text), sql(pattern),
                                    string_sql({&escape, 1}))) == "1";
  }
  Bytes retry_text;
  std::optional<Bytes> retry_pattern;
  while (!text.empty() || !pattern.empty()) {
    const bool is_escaped = pattern.size() > 1 && pattern.front() == escape;
    if (!is_escaped && pattern.starts_with('%')) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      retry_pattern = pattern;
      retry_text = text;
      continue;
    }
    if (text.empty()) return false;
    if (!pattern.empty()) {
      pattern.remove_prefix(is_escaped ? 1 : 0);
      const std::uint32_t wanted = take(pattern);
      const std::uint32_t found = take(text);
      if (wanted == found || (wanted == '_' && !is_escaped) ||
          (method_ != Method::bytes && weights_[wanted] == weights_[found])) {
        continue;
      }
    }
    if (!retry_pattern) return false;
    std::ignore = take(retry_text);
    text = retry_text;
    pattern = *retry_pattern;
  }
  return true;
}

bool Collation::append_in_case(Buffer& out, Bytes text, Case wanted) {
  Table& table = wanted == Case::lower ? lower_ : upper_;
  char* end = out.room(text.size());
  while (!text.empty()) {
    const std::size_t before = text.size();
    const Bytes changed = table[take(text)];
    if (changed.size() != before - text.size()) return false;
    for (const char byte : changed) *end++ = byte;
  }
  out.advance_to(end);
  return true;
}

}  // namespace tailrace::sql
