#include "sql/expression/dialect.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace::sql {

std::string Dialect::ask(const std::string& expression) {
  constexpr std::size_t most_remembered_bytes = 8 << 20;
  if (const auto known = answers_.find(expression); known != answers_.end()) return known->second;
  std::string answer = ask_(expression);
  if ((remembered_bytes_ += expression.size() + answer.size()) > most_remembered_bytes) {
    answers_.clear();
    remembered_bytes_ = 0;
  }
  return answers_[expression] = std::move(answer);
}

std::optional<std::string> Dialect::ask_value(const std::string& expression, bool is_binary) {
  const std::string answer = ask(fmt::format("CONCAT('v', CONVERT({} USING {}))", expression,
                                             is_binary ? "binary" : "utf8mb4"));
  return answer.empty() ? std::nullopt : std::optional{answer.substr(1)};
}

Collation& Dialect::collation(const std::string& name) {
  const std::string spelled = name.empty() ? session_collation() : name;
  return collations_.try_emplace(spelled, spelled, *this).first->second;
}

bool Dialect::fits_packet(std::size_t bytes) {
  constexpr std::size_t least_usual_packet_bytes = 1 << 20;
  return bytes <= least_usual_packet_bytes ||
         bytes <= parse_number<std::size_t>(ask("@@max_allowed_packet")).value_or(0);
}

void Dialect::throw_too_large() {
  throw DecodeError{fmt::format("the query makes over {} MiB of one row", most_row_bytes >> 20)};
}

}  // namespace tailrace::sql
