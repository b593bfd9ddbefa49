// Input: a collation id in one byte, a byte of switches, then the text.

#include <cstdint>
#include <cstdlib>

#include "connectors/mysql/binlog/values/collation.h"
#include "connectors/mysql/ddl/ddl_passwords.h"
#include "connectors/mysql/ddl/sql_tokens.h"
#include "connectors/mysql/ddl/statement.h"

namespace tailrace::mysql::binlog {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void check_conversion(const Charset& charset, Bytes text) {
  const std::string utf8 = charset.to_utf8(text);
  require(charset.is_binary() || Charset{}.to_utf8(utf8) == utf8);

  // Cutting between characters changes nothing.
  std::string in_pieces;
  while (!text.empty()) {
    const std::size_t size = charset.first_character_bytes(text);
    require(size >= 1 && size <= text.size() && size <= charset.max_bytes_per_character());
    in_pieces += charset.to_utf8(text.substr(0, size));
    text.remove_prefix(size);
  }
  require(in_pieces == utf8);
}

void check_classification(Bytes text, const SqlContext& context) {
  const Statement statement = classify(text, context);
  require((statement.kind == Statement::Kind::ddl) == !statement.effects.empty());
  require(statement.targets.empty() || statement.kind == Statement::Kind::dml ||
          statement.targets == std::vector{statement.effects.at(0).table});
  for (const TableName& target : statement.targets) require(!target.table.empty());
  for (const TableEffect& effect : statement.effects) {
    require(effect.kind != Notice::Kind::created || !effect.redefines);
    require(effect.kind == Notice::Kind::dropped || !effect.table.table.empty());
  }
}

void check_redaction(Bytes text, const SqlContext& context) {
  const std::string shown = without_passwords(text, context);
  require(shown == text || shown.find("redacted") != std::string::npos);
}

void check(Bytes input) {
  if (input.size() < 2) return;
  const auto switches = static_cast<std::uint8_t>(input[1]);
  const Flavor flavor = (switches & 1) != 0 ? Flavor::mariadb : Flavor::mysql;
  const SqlContext context{
      .database = "d",
      .charset =
          charset_of_collation(static_cast<std::uint8_t>(input[0]), flavor).value_or(Charset{}),
      .sql_mode = (switches & ansi_quotes) | ((switches & 2) != 0 ? no_backslash_escapes : 0),
      .flavor = flavor};
  check_conversion(context.charset, input.substr(2));
  check_classification(input.substr(2), context);
  check_redaction(input.substr(2), {.sql_mode = context.sql_mode, .flavor = flavor});
}

}  // namespace
}  // namespace tailrace::mysql::binlog

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tailrace::mysql::binlog::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
