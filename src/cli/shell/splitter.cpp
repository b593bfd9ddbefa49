#include "cli/shell/splitter.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/statement.h"

namespace tailrace::shell {
namespace {

constexpr char in_comment = '*';
constexpr std::string_view byte_order_mark = "\uFEFF";

std::optional<std::string> command_in_words(std::string_view line) {
  const std::string word = lower_case(trim(line.substr(0, line.find_last_not_of("; \t") + 1)));
  if (word == "quit" || word == "exit") return "\\q";
  if (word == "help") return "\\?";
  return std::nullopt;
}

}  // namespace

std::vector<Entry> Splitter::add_line(std::string_view line) {
  ++line_;
  if (!unfinished()) {
    // Not only on the first line: scripts get joined with cat.
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    if (auto command = command_in_words(line)) return {{.text = *command, .line = line_}};
  }
  if (inside_ != 0) {
    const std::string opening = inside_ == in_comment ? "/*" : std::string{inside_};
    line.remove_prefix(take_token(sql::first_token(opening + std::string{line}), opening.size()));
  }
  std::vector<Entry> entries;
  while (!line.empty()) line.remove_prefix(step(line, entries));
  if (inside_ == 0 || inside_ == in_comment) {
    take_gap("\n");
  } else {
    take_text("\n");
  }
  if (pending_.text.size() > max_statement_bytes) {
    const std::size_t first_line = finish()->line;
    throw Error{fmt::format("the statement that starts on line {} is over 1 MiB long", first_line),
                Fix{"look for a quote that is never closed, or a missing semicolon"}};
  }
  return entries;
}

std::optional<Entry> Splitter::finish() {
  // Let the server refuse an unclosed comment: dropping it would silently skip what it swallowed.
  if (std::exchange(inside_, 0) == in_comment && pending_.text.empty()) pending_.text = "/*";
  Entry entry = std::exchange(pending_, {});
  if (entry.text.empty()) return std::nullopt;
  entry.one_line = std::string{trim(entry.one_line)};
  return entry;
}

std::optional<char> Splitter::unfinished() const {
  if (inside_ != 0) return inside_;
  if (pending_.text.empty()) return std::nullopt;
  return '-';
}

std::size_t Splitter::step(std::string_view rest, std::vector<Entry>& entries) {
  const std::string_view one = rest.substr(0, 1);
  const std::string_view two = rest.substr(0, 2);
  if (pending_.text.empty()) pending_.line = line_;
  if (one == ";" || two == "\\g" || two == "\\G") {
    pending_.ends_in_capital_g = two == "\\G";
    if (std::optional<Entry> entry = finish()) entries.push_back(std::move(*entry));
    return one == ";" ? 1 : 2;
  }
  if (two == "\\c" && trim(rest) == two) {
    pending_ = {};
    return rest.size();
  }
  // In the middle of a statement's line, a backslash is left for the server to refuse.
  if (one == "\\" && (pending_.text.empty() || pending_.text.ends_with('\n'))) {
    entries.push_back({.text = std::string{trim(cut(rest, ';').before)}, .line = line_});
    return std::min(rest.find(';'), rest.size() - 1) + 1;
  }
  return take_token(sql::first_token(rest));
}

// The token's first `skipped` bytes stand for what an earlier line has opened.
std::size_t Splitter::take_token(const sql::Token& token, std::size_t skipped) {
  using enum sql::Token::Kind;
  inside_ = token.is_closed ? '\0' : token.kind == quoted ? token.text.front() : in_comment;
  const std::string_view text = token.text.substr(skipped);
  return token.kind == space || token.kind == comment ? take_gap(text) : take_text(text);
}

std::size_t Splitter::take_text(std::string_view text) {
  pending_.text += text;
  pending_.one_line += text;
  return text.size();
}

std::size_t Splitter::take_gap(std::string_view gap) {
  if (pending_.text.empty()) return gap.size();
  pending_.text += gap;
  if (!pending_.one_line.ends_with(' ')) pending_.one_line += ' ';
  return gap.size();
}

}  // namespace tailrace::shell
