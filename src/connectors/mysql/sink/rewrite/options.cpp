#include "base/text/text.h"
#include "connectors/mysql/sink/rewrite/rewriter.h"

namespace tailrace::mysql::rewrite {
namespace {

bool is_among(std::string_view name, Keywords names) {
  return std::ranges::count(names, name) != 0;
}

// Options that only one of the two servers has, and that say how rows are stored.
bool is_of_one_flavor(std::string_view name) {
  return is_among(name,
                  {"page_checksum", "transactional", "page_compressed", "page_compression_level",
                   "encryption_key_id", "ietf_quotes", "compression", "autoextend_size",
                   "engine_attribute", "secondary_engine", "secondary_engine_attribute"});
}

// Options that mean nothing to InnoDB, or something else.
bool is_of_other_engine(std::string_view name) {
  return is_among(name, {"row_format", "key_block_size", "page_checksum", "transactional",
                         "pack_keys", "delay_key_write", "checksum", "table_checksum"});
}

std::string take_value(Phrase& rest) {
  rest.accept('=');
  return rest.take();
}

}  // namespace

// Those of a table or of a partition, with the clauses that define and change partitions.
std::string Rewriter::options(Phrase list) {
  const Phrase all = list;
  std::string sql;
  while (!list.at_end()) append(sql, option(list, all));
  return sql;
}

std::string Rewriter::option(Phrase& rest, const Phrase& all) {
  const bool is_of_partition = all.at_any({"PARTITION", "SUBPARTITION"});
  if (rest.accept(',') || rest.accept_phrase({"START", "TRANSACTION"})) return "";
  if (const auto plain = unversioned(rest)) return *plain;
  if (rest.at('(')) {
    Phrase inside = rest.take_group();
    if (!inside.at_any({"PARTITION", "SUBPARTITION"})) return "(" + expression(inside) + ")";
    std::vector<std::string> partitions;
    for (const Phrase& each : inside.take_list()) partitions.push_back(options(each));
    return "(" + join(partitions, ", ") + ")";
  }
  if (rest.at_any({"PARTITION", "SUBPARTITION"})) {
    // The name that follows may be any word.
    std::string sql = rest.take();
    append(sql, take_condition(rest));
    if (!rest.at('(') && !rest.at_end()) {
      append(sql, rest.spelling());
      rest.next();
    }
    return sql;
  }
  if (rest.accept("TABLE")) return "TABLE " + take_table(rest, input_.context.database);
  if (rest.accept_phrase({"DATA", "DIRECTORY"}) || rest.accept_phrase({"INDEX", "DIRECTORY"}) ||
      rest.accept("TABLESPACE")) {
    if (take_value(rest).find("innodb_file_per_table") == std::string::npos)
      note("its files are in the target's own place, whatever directory or tablespace it names");
    return "";
  }
  if (rest.accept("ENGINE") || rest.accept_phrase({"STORAGE", "ENGINE"})) {
    take_value(rest);
    return is_create_ || is_of_partition ? "" : "ENGINE=InnoDB";
  }
  if (rest.accept_phrase({"CHARACTER", "SET"}) || rest.accept_phrase({"CHAR", "SET"}) ||
      rest.accept("CHARSET")) {
    rest.accept('=');
    return charset(rest.take_name(),
                   all.has({"COLLATE"}) || (sets_collation_ && !all.at("CONVERT")));
  }
  if (rest.accept("COLLATE")) {
    rest.accept('=');
    return "COLLATE " + collation(rest.take_name());
  }

  Phrase ahead = rest;
  const std::string name = rest.at_string() ? "" : lower_case(ahead.take_text().value_or(""));
  if (!name.empty() && (ahead.at('=') || is_of_one_flavor(name) || is_of_other_engine(name))) {
    rest = ahead;
    return engine_option(name, take_value(rest));
  }
  // A word by itself, since a parenthesis that touches it may hold partitions.
  std::string token{rest.spelling()};
  rest.next();
  return token;
}

std::string Rewriter::engine_option(const std::string& name, const std::string& value) {
  const std::string sql = name + "=" + value;
  const bool is_foreign = to_mysql_ || to_mariadb_;
  // Rows that were encrypted at rest must not silently cease to be.
  const bool is_on = value.find_first_of("Yy") != std::string::npos;
  if (to_mysql_ && name == "encrypted") return is_on ? "ENCRYPTION='Y'" : "";
  if (to_mariadb_ && name == "encryption") return is_on ? "ENCRYPTED=YES" : "";
  if (is_foreign && is_of_one_flavor(name)) {
    if (name == "page_compressed" || name == "compression") note("its pages are not compressed");
    return "";
  }
  const bool is_not_of_innodb =
      name == "row_format" && is_among(lower_case(value), {"fixed", "page"});
  if (!engine_.empty() && is_of_other_engine(name)) {
    undone_.push_back(sql);
    return "";
  }
  // InnoDB ignores these formats, but MySQL lets only an admin say so.
  return is_not_of_innodb && dialect_.traits().flavor == Flavor::mysql ? "" : sql;
}

// The two servers, and their versions, differ in the default collations of Unicode.
std::string Rewriter::charset(const std::string& name, bool has_collation) {
  std::string known = lower_case(name);
  if (known == "utf8" && dialect_.traits().collations.contains("utf8mb3_bin")) known = "utf8mb3";
  std::string sql = "CHARACTER SET " + known;
  if (has_collation || !is_among(known, {"utf8mb4", "utf8mb3", "ucs2", "utf16", "utf32"}))
    return sql;
  const std::string& of_utf8mb4 = input_.utf8mb4_collation;
  const bool is_recent = of_utf8mb4.find("_uca1400_") != std::string::npos;
  const std::string of_others = known + (is_recent ? "_uca1400_ai_ci" : "_general_ci");
  return sql + " COLLATE " + collation(known == "utf8mb4" ? of_utf8mb4 : of_others);
}

std::string Rewriter::collation(const std::string& name) {
  std::string known = lower_case(name);
  // These take the charset that is in force.
  if (known == "default" || (known.starts_with("uca1400_") && !to_mysql_)) return known;
  std::string nearest = dialect_.collation_for(known);
  if (nearest.substr(nearest.find('_') + 1) != known.substr(known.find('_') + 1))
    note("the collation " + known + " becomes " + nearest);
  return nearest;
}

}  // namespace tailrace::mysql::rewrite
