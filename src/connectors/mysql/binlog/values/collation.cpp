#include "connectors/mysql/binlog/values/collation.h"

#include <span>
#include <string_view>

namespace tailrace::mysql::binlog {
namespace {

// The oldest ids were given out one at a time.
// clang-format off
constexpr std::string_view charsets_by_id[] = {
    /*  0 */ "", "big5", "latin2", "dec8", "cp850",
    /*  5 */ "latin1", "hp8", "koi8r", "latin1", "latin2",
    /* 10 */ "swe7", "ascii", "ujis", "sjis", "cp1251",
    /* 15 */ "latin1", "hebrew", "", "tis620", "euckr",
    /* 20 */ "latin7", "latin2", "koi8u", "cp1251", "gb2312",
    /* 25 */ "greek", "cp1250", "latin2", "gbk", "cp1257",
    /* 30 */ "latin5", "latin1", "armscii8", "utf8mb3", "cp1250",
    /* 35 */ "ucs2", "cp866", "keybcs2", "macce", "macroman",
    /* 40 */ "cp852", "latin7", "latin7", "macce", "cp1250",
    /* 45 */ "utf8mb4", "utf8mb4", "latin1", "latin1", "latin1",
    /* 50 */ "cp1251", "cp1251", "cp1251", "macroman", "utf16",
    /* 55 */ "utf16", "utf16le", "cp1256", "cp1257", "cp1257",
    /* 60 */ "utf32", "utf32", "utf16le", "binary", "armscii8",
    /* 65 */ "ascii", "cp1250", "cp1256", "cp866", "dec8",
    /* 70 */ "greek", "hebrew", "hp8", "keybcs2", "koi8r",
    /* 75 */ "koi8u", "utf8mb3", "latin2", "latin5", "latin7",
    /* 80 */ "cp850", "cp852", "swe7", "utf8mb3", "big5",
    /* 85 */ "euckr", "gb2312", "gbk", "sjis", "tis620",
    /* 90 */ "ucs2", "ujis", "geostd8", "geostd8", "latin1",
    /* 95 */ "cp932", "cp932", "eucjpms", "eucjpms", "cp1250",
};
// clang-format on

struct IdRange {
  std::uint64_t first;
  std::uint64_t last;
  std::string_view charset;
};

// MariaDB has taken over MySQL's utf8mb4_0900 ids, from 255, since 11.4.5.
constexpr IdRange shared_ranges[] = {
    {101, 124, "utf16"},   {128, 151, "ucs2"},    {159, 159, "ucs2"},
    {160, 183, "utf32"},   {192, 215, "utf8mb3"}, {223, 223, "utf8mb3"},
    {224, 247, "utf8mb4"}, {248, 250, "gb18030"}, {255, 323, "utf8mb4"},
};

// Whole blocks that MariaDB reserves for a charset, so that collations yet to come are known too:
// MY_PAGE2_COLLATION_ID_* in its m_ctype.h, then the UCA 14 ids of its ctype-uca1400.h.
constexpr IdRange mariadb_ranges[] = {
    {0x240, 0x25f, "utf8mb3"}, {0x260, 0x27f, "utf8mb4"}, {0x280, 0x29f, "ucs2"},
    {0x2a0, 0x2bf, "utf16"},   {0x2c0, 0x2df, "utf16le"}, {0x2e0, 0x2ff, "utf32"},
    {0x800, 0x8ff, "utf8mb3"}, {0x900, 0x9ff, "utf8mb4"}, {0xa00, 0xaff, "ucs2"},
    {0xb00, 0xbff, "utf16"},   {0xc00, 0xcff, "utf32"},
};

// MariaDB adds this to a collation's id for its NO PAD twin.
constexpr std::uint64_t no_pad_offset = 0x400;

std::string_view find_charset(std::span<const IdRange> ranges, std::uint64_t id) {
  for (const IdRange& range : ranges) {
    if (id >= range.first && id <= range.last) return range.charset;
  }
  return {};
}

std::string_view charset_name(std::uint64_t id, Flavor flavor) {
  if (flavor == Flavor::mariadb) {
    if (id >= no_pad_offset && id < 2 * no_pad_offset) id -= no_pad_offset;
    if (id >= mariadb_ranges[0].first) return find_charset(mariadb_ranges, id);
  }
  return id < std::size(charsets_by_id) ? charsets_by_id[id] : find_charset(shared_ranges, id);
}

}  // namespace

std::optional<Charset> charset_of_collation(std::uint64_t id, Flavor flavor) {
  return Charset::named(charset_name(id, flavor), flavor);
}

}  // namespace tailrace::mysql::binlog
