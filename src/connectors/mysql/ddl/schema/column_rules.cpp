// Types that are not as they were written.
#include <algorithm>
#include <array>
#include <utility>

#include "base/text/text.h"
#include "connectors/mysql/ddl/schema/edit_rules.h"

namespace tailrace::mysql {
namespace {

constexpr std::array<std::uint64_t, 5> blob_bytes{0, 0xff, 0xffff, 0xffffff, 0xffffffff};

void size_blob(DeclaredColumn& column, std::uint64_t characters, Flavor flavor) {
  const std::uint64_t bytes = characters * column.bytes_per_character(flavor);
  if (bytes == 0)
    throw CannotFollow{"the type of " + column.name + " depends on a charset that is unknown"};
  const std::string word = column.is_text() ? "text" : "blob";
  column.type = (bytes <= blob_bytes[1]   ? "tiny"
                 : bytes <= blob_bytes[2] ? ""
                 : bytes <= blob_bytes[3] ? "medium"
                                          : "long") +
                word;
  column.length = 0;
}

// In characters.
std::uint64_t capacity_of(const DeclaredColumn& column, Flavor flavor) {
  if (column.blob_size() == 0) return column.length;
  const unsigned width = column.bytes_per_character(flavor);
  if (width == 0)
    throw CannotFollow{"the size of " + column.name + " depends on a charset that is unknown"};
  return blob_bytes.at(column.blob_size()) / width;
}

void settle_string(DeclaredColumn& column, Flavor flavor) {
  if (column.is_text() && column.charset == "binary") {
    const std::size_t stem = column.type.size() - 4;
    column.type.replace(stem, 4, column.type.ends_with("char") ? "binary" : "blob");
  }
  if (!column.is_text() && !column.has_labels()) column.charset.clear();
  column.is_json &= column.is_text();
  // A strict session would have failed.
  const std::uint64_t longest = flavor == Flavor::mariadb ? 65'532 : 65'535;
  const bool is_too_long =
      column.type.starts_with("var") &&
      std::uint64_t{column.length} * column.bytes_per_character(flavor) > longest;
  if (is_too_long || (column.blob_size() != 0 && column.length != 0))
    size_blob(column, column.length, flavor);
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

// Every character of one or two bytes, in UTF-8.
std::string repertoire_of(const Charset& charset) {
  std::string all;
  for (int first = 0x80; first <= 0xff; ++first) {
    all += charset.to_utf8(std::string{static_cast<char>(first)});
    for (int second = 0x40; second < 0xff && charset.max_bytes_per_character() > 1; ++second) {
      all += charset.to_utf8(std::string{static_cast<char>(first), static_cast<char>(second)});
    }
  }
  return all;
}

// With `?` for each character that the charset lacks, as the server stores it. Fills `repertoire`
// if it needs it.
std::string fitted(const Charset& charset, std::string_view utf8, std::string& repertoire) {
  if (is_plain_ascii(utf8) || charset.max_bytes_per_character() == 4) return std::string{utf8};
  const bool is_unicode = charset.name() == "utf8mb3" || charset.name() == "ucs2";
  if (!is_unicode && repertoire.empty()) repertoire = repertoire_of(charset);
  std::string text;
  while (!utf8.empty()) {
    const std::string_view rest = utf8;
    const std::uint32_t code = take_code_point(utf8);
    const std::string_view character = rest.substr(0, rest.size() - utf8.size());
    const bool is_held =
        code < 0x80 ||
        (is_unicode ? code < 0x10000 : repertoire.find(character) != std::string::npos);
    text += is_held ? character : "?";
  }
  return text;
}

void settle_labels(ColumnEdit& edit, const SqlContext& context) {
  DeclaredColumn& column = edit.column;
  const std::optional<Charset> charset = Charset::named(column.charset, context.flavor);
  const bool is_binary = charset && charset->is_binary();
  std::string repertoire;
  for (std::size_t i = 0; i < column.labels.size(); ++i) {
    std::string& label = column.labels[i];
    const bool is_raw = edit.raw_labels.contains(i) || context.charset.is_binary();
    bool is_sure = is_plain_ascii(label);
    if (!is_binary) {
      label = (is_raw ? charset.value_or(Charset{}) : context.charset).to_utf8(label);
      label.erase(label.find_last_not_of(' ') + 1);
    }
    is_sure |= charset && (is_binary || is_raw || charset == context.charset);
    if (!is_sure && charset) {
      const std::string typed = std::exchange(label, fitted(*charset, label, repertoire));
      // The repertoire lacks the three-byte characters of the Japanese charsets.
      is_sure = label == typed || charset->max_bytes_per_character() == 1;
    }
    const bool may_be_garbled = !charset || is_binary || charset->max_bytes_per_character() > 3;
    if (context.is_shown && may_be_garbled && label.find('?') != std::string::npos) is_sure = false;
    // The server would have written it with escapes, and a client without.
    if (context.is_shown && (context.sql_mode & no_backslash_escapes) != 0 &&
        label.find('\\') != std::string::npos)
      is_sure = false;
    if (!is_sure) column.doubtful_labels.insert(i);
  }
}

}  // namespace

void settle_column(ColumnEdit& edit, const DeclaredTable& table, const std::string& converted_to,
                   const SqlContext& context) {
  DeclaredColumn& column = edit.column;
  if (column.charset.empty() || column.charset == "default") column.charset = table.charset;
  if (!converted_to.empty() && column.charset != "binary") column.charset = converted_to;
  settle_string(column, table.flavor);
  settle_labels(edit, context);
}

void keep_blob_size(const DeclaredColumn& old, DeclaredColumn& column) {
  if (column.blob_size() == 0) return;
  if (!old.is_string() || column.default_kind == DeclaredColumn::Default::expression) {
    throw CannotFollow{"the size of " + column.name + " is unknown after CONVERT TO"};
  }
  size_blob(column, std::max<std::uint64_t>(capacity_of(old, Flavor::mysql), 1), Flavor::mysql);
}

void convert_column(DeclaredColumn& column, const std::string& charset, Flavor flavor) {
  if ((!column.is_text() && !column.has_labels()) || column.charset == "binary" ||
      column.charset == charset)
    return;
  // The server leaves the bytes of labels as they are.
  const auto is_wide = [](const std::string& name) {
    return name == "ucs2" || name.starts_with("utf16") || name == "utf32";
  };
  const bool stays_utf8 = column.charset == "utf8mb3" && charset == "utf8mb4";
  if (column.has_labels() && !stays_utf8 &&
      (is_wide(charset) || is_wide(column.charset) ||
       !std::ranges::all_of(column.labels, is_plain_ascii))) {
    throw CannotFollow{"CONVERT TO may have garbled the labels of " + column.name};
  }
  const bool may_grow = column.blob_size() != 0 && column.blob_size() != 4;
  const std::uint64_t characters = may_grow ? capacity_of(column, flavor) : 0;
  // Its bytes are kept, which we have only as text.
  if (charset == "binary" && column.default_kind == DeclaredColumn::Default::literal &&
      (is_wide(column.charset) || !is_plain_ascii(column.default_text))) {
    column.default_kind = DeclaredColumn::Default::unknown;
  }
  const bool is_unforeseen = flavor == Flavor::mysql && column.type == "varchar" &&
                             column.bytes_per_character(flavor) != 1;
  column.charset = charset;
  if (may_grow) size_blob(column, characters, flavor);
  settle_string(column, flavor);
  if (is_unforeseen && column.blob_size() != 0)
    throw CannotFollow{"the size of " + column.name + " is unknown after CONVERT TO"};
}

}  // namespace tailrace::mysql
