#include "connectors/mysql/sink/rewrite/phrase.h"

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace::mysql::rewrite {

std::string without_comments(Bytes sql, const SqlContext& context) {
  std::string plain;
  const char* last_end = sql.data();
  for (SqlTokens tokens{sql, context}; !tokens.at_end() && !tokens.at(';'); tokens.next()) {
    if (tokens.at_unclosed_quote()) cannot("a quote in the statement is not closed");
    const Bytes token = tokens.spelling();
    if (token.data() != last_end && !plain.empty()) plain += ' ';
    plain += token;
    last_end = token.data() + token.size();
  }
  return plain;
}

std::string Phrase::text() const { return std::string{trim({spelling().data(), end_})}; }

bool Phrase::has(Keywords any) const {
  Phrase ahead = *this;
  while (!ahead.at_end() && !ahead.at_any(any)) ahead.skip();
  return !ahead.at_end();
}

std::string Phrase::take() {
  const Bytes first = spelling();
  const bool is_word = at_word();
  skip();
  if (is_word && at('(') && spelling().data() == first.data() + first.size()) skip();
  return since(first.data()).text();
}

std::string Phrase::take_name() {
  std::optional<std::string> name = take_text();
  if (!name) cannot("a name is missing in the statement");
  return std::move(*name);
}

Phrase Phrase::take_group() {
  if (!accept('(')) cannot("a parenthesis is missing in the statement");
  const char* begin = spelling().data();
  while (!at_end() && !at(')')) skip();
  const Phrase inside = since(begin);
  if (!accept(')')) cannot("a parenthesis in the statement is not closed");
  return inside;
}

Phrase Phrase::take_until(Keywords stops) {
  const char* begin = spelling().data();
  skip();
  while (!at_end() && !at_any(stops)) skip();
  return since(begin);
}

std::vector<Phrase> Phrase::take_list() {
  std::vector<Phrase> items;
  while (!at_end()) {
    const char* begin = spelling().data();
    while (!at_end() && !at(',')) skip();
    items.push_back(since(begin));
    next();
  }
  return items;
}

Phrase Phrase::since(const char* begin) const { return {{begin, spelling().data()}, context()}; }

void append(std::string& sql, std::string_view words) {
  if (!sql.empty() && !words.empty()) sql += ' ';
  sql += words;
}

void cannot(const std::string& why) { throw Error{why}; }

}  // namespace tailrace::mysql::rewrite
