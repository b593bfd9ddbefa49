#include "change/table_filter.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <locale>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

// Taking each middle piece at its first occurrence leaves the most for the others, so there is
// never a reason to go back.
bool matches_pieces(const std::vector<std::string>& pieces, std::string_view name) {
  if (pieces.size() == 1) return name == pieces.front();
  if (!name.starts_with(pieces.front())) return false;
  name.remove_prefix(pieces.front().size());
  for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
    const std::size_t found = name.find(pieces[i]);
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + pieces[i].size());
  }
  return name.ends_with(pieces.back());
}

bool selects_database(const NamePattern& pattern, std::string_view database, bool ignore_case) {
  return pattern.matches(database, ignore_case) &&
         !(pattern.has_wildcard() && is_internal(database, ignore_case));
}

using Verdict = TableFilter::Verdict;

Verdict select(const std::vector<TablePattern>& tables, const TableName& name, bool ignore_case) {
  Verdict verdict = Verdict::unwatched;
  for (const TablePattern& pattern : tables) {
    if (!selects_database(pattern.database, name.database, ignore_case) ||
        !pattern.table.matches(name.table, ignore_case)) {
      continue;
    }
    if (!pattern.has_wildcard()) return Verdict::named;
    verdict = is_shadow(name.table) ? Verdict::shadow : Verdict::wildcard;
  }
  return verdict;
}

// Where a working table's name is taken, the tools add underscores before the table's, or a time
// after it.
bool may_hold_excluded(const TableFilter& filter, TableName original) {
  const auto is_concerned = [&](const TableName& table) {
    return filter.excludes(table) ||
           std::ranges::any_of(filter.excluded_columns, [&](const ColumnPattern& pattern) {
             return pattern.table.matches(table, true);
           });
  };
  for (std::string& name = original.table;; name.erase(0, 1)) {
    const std::size_t end = name.find_last_not_of("0123456789");
    const bool has_time = end != std::string::npos && name[end] == '_';
    if (is_concerned(original) ||
        (has_time && is_concerned({original.database, name.substr(0, end)}))) {
      return true;
    }
    if (!name.starts_with('_')) return false;
  }
}

}  // namespace

std::string listed(const std::vector<TableName>& tables) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(most_named, tables.size()); ++i)
    names.push_back(tables[i].text());
  if (tables.size() > most_named)
    names.push_back(fmt::format("and {} more", tables.size() - most_named));
  return join(names, ", ");
}

bool is_internal(std::string_view database, bool ignore_case) {
  static constexpr std::array<std::string_view, 6> internal{
      "mysql", "sys", "information_schema", "performance_schema", "tailrace", "_vt"};
  return std::ranges::any_of(internal, [&](std::string_view name) {
    return ignore_case ? equal_ignoring_case(name, database) : name == database;
  });
}

bool is_shadow(std::string_view table) {
  if (!table.starts_with('_') && !table.starts_with("lhm")) return false;
  static const std::vector<NamePattern> patterns = [] {
    std::vector<NamePattern> all;
    for (const std::string_view text :
         split("_*_gho _*_ghc _*_ghk _*_del "  // gh-ost
               "_*_new _*_old "                // Percona's, and Spirit
               "_*_chkpnt _*_old_20*_* _spirit_sentinel _spirit_checkpoint "  // Spirit
               "lhmn_* lhma_20*_* "                                           // LHM
               "_vt_*_*_20* _*_20*_vrepl",
               ' ')) {  // Vitess
      const std::vector<std::string_view> pieces = split(text, '*');
      all.emplace_back(std::vector<std::string>{pieces.begin(), pieces.end()});
    }
    return all;
  }();
  return std::ranges::any_of(
      patterns, [&](const NamePattern& pattern) { return pattern.matches(table, false); });
}

std::string_view shadowed_name(std::string_view table) {
  if (table.starts_with("lhmn_")) return table.substr(std::string_view{"lhmn_"}.size());
  for (const std::string_view ending : {"_new", "_old", "_gho", "_del"}) {
    if (table.size() > ending.size() && table.starts_with('_') && table.ends_with(ending))
      return table.substr(1, table.size() - ending.size() - 1);
  }
  return {};
}

std::string fold_case(std::string_view name) {
  if (std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; })) return lower_case(name);
  using Codec = std::codecvt<wchar_t, char, std::mbstate_t>;
  static const std::locale unicode{"C.UTF-8"};
  const auto& codec = std::use_facet<Codec>(unicode);

  std::mbstate_t state{};
  std::wstring wide(name.size(), L'\0');
  const char* name_end = nullptr;
  wchar_t* wide_end = nullptr;
  codec.in(state, name.data(), name.data() + name.size(), name_end, wide.data(),
           wide.data() + wide.size(), wide_end);
  std::use_facet<std::ctype<wchar_t>>(unicode).tolower(wide.data(), wide_end);

  state = {};
  std::string folded(4 * name.size(), '\0');
  const wchar_t* converted_end = nullptr;
  char* folded_end = nullptr;
  codec.out(state, wide.data(), wide_end, converted_end, folded.data(),
            folded.data() + folded.size(), folded_end);
  folded.resize(folded_end - folded.data());
  return folded.append(name.substr(name_end - name.data()));
}

NamePattern NamePattern::exactly(std::string name) {
  return NamePattern{std::vector{std::move(name)}};
}

NamePattern NamePattern::anything() { return NamePattern{std::vector<std::string>(2)}; }

bool NamePattern::matches(std::string_view name, bool ignore_case) const {
  if (!ignore_case) return matches_pieces(pieces_, name);
  std::vector<std::string> folded(pieces_.size());
  std::ranges::transform(pieces_, folded.begin(), fold_case);
  return matches_pieces(folded, fold_case(name));
}

std::string NamePattern::example(std::string_view filler) const { return join(pieces_, filler); }

TableFilter::Verdict TableFilter::judge(const TableName& name) const {
  if (middle_tables.contains(name)) return Verdict::wildcard;
  if (excludes(name)) return Verdict::unwatched;
  const Verdict verdict = select(tables, name, ignore_case);
  if (watches_shadows && verdict < Verdict::wildcard && !shadowed_name(name.table).empty()) {
    const TableName original{name.database, std::string{shadowed_name(name.table)}};
    if (watches(original) && !may_hold_excluded(*this, original)) return Verdict::wildcard;
  }
  return verdict >= Verdict::wildcard && !is_in_bounds(name) ? Verdict::unwatched : verdict;
}

bool TableFilter::is_in_bounds(const TableName& name) const {
  return !bounds || select(*bounds, name, ignore_case) >= Verdict::wildcard;
}

std::optional<TableName> TableFilter::only_table() const {
  if (tables.size() != 1 || tables.front().has_wildcard()) return std::nullopt;
  const TableName name{tables.front().database.name(), tables.front().table.name()};
  return ignore_case ? TableName{fold_case(name.database), fold_case(name.table)} : name;
}

bool TableFilter::may_watch_in(std::string_view database) const {
  const auto excludes_all = [&](const TablePattern& pattern) {
    // Only a pattern of nothing but stars matches the empty name.
    return pattern.database.matches(database, ignore_case) && pattern.table.matches("", false);
  };
  const auto selects = [&](const TablePattern& pattern) {
    return selects_database(pattern.database, database, ignore_case);
  };
  return (std::ranges::any_of(tables, selects) &&
          std::ranges::none_of(excluded_tables, excludes_all)) ||
         std::ranges::count(middle_tables, database, &TableName::database) != 0;
}

bool TableFilter::excludes(const TableName& table) const {
  return std::ranges::any_of(excluded_tables, [&](const TablePattern& pattern) {
    return pattern.matches(table, ignore_case);
  });
}

bool TableFilter::has_mask_columns() const {
  return std::ranges::any_of(excluded_columns,
                             [](const ColumnPattern& each) { return each.mask != Mask::exclude; });
}

std::optional<Mask> TableFilter::mask_of(const TableName& table, std::string_view column) const {
  std::optional<Mask> strongest;
  for (const ColumnPattern& pattern : excluded_columns) {
    if (strongest < pattern.mask && pattern.matches(table, column)) strongest = pattern.mask;
  }
  return strongest;
}

std::string NamePattern::text() const {
  std::vector<std::string> spelled;
  for (const std::string_view piece : pieces_) {
    bool is_bare = piece.find('-') == std::string_view::npos;  // In SQL, `--` starts a comment.
    std::string quoted = "`";
    for (std::size_t i = 0; i < piece.size(); ++i) {
      is_bare = is_bare && is_name_character_at(piece.substr(i));
      quoted.append(piece[i] == '`' ? 2 : 1, piece[i]);
    }
    spelled.push_back(is_bare ? std::string{piece} : quoted + "`");
  }
  return join(spelled, "*");
}

std::optional<std::size_t> TableSchema::find(std::string_view column) const {
  const auto found = std::ranges::find(columns, fold_case(column),
                                       [](const Column& each) { return fold_case(each.name); });
  return found == columns.end() ? std::nullopt
                                : std::optional<std::size_t>{found - columns.begin()};
}

void require_streamable(const std::vector<TablePattern>& tables,
                        const std::vector<TablePattern>& streamable) {
  const TableFilter allowed{.tables = streamable};
  for (const TablePattern& table : tables) {
    if (table.has_wildcard() || allowed.watches({table.database.name(), table.table.name()})) {
      continue;
    }
    throw UnknownTable{table.text() + " may not be streamed from this server",
                       Fix{"add it to the streamable tables in the server's config"}};
  }
}

}  // namespace tailrace
