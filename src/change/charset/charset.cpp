#include "change/charset/charset.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/text/text.h"
#include "change/charset/code_table.h"

namespace tailrace {
namespace {

enum class Encoding { binary, utf8, utf16, utf16le, fixed_width_unicode, table };

// What the servers take for well-formed, whether or not they can map it: see each charset's
// ctype-*.cc in MySQL's strings/.
constexpr CharacterForm ascii_form{1, {{{0x00, 0x7f}}}};
constexpr CharacterForm one_byte[] = {{1, {{{0x00, 0xff}}}}};
constexpr CharacterForm big5[] = {
    ascii_form,
    {2, {{{0xa1, 0xf9}, {0x40, 0x7e}}}},
    {2, {{{0xa1, 0xf9}, {0xa1, 0xfe}}}},
};
constexpr CharacterForm euc_jp[] = {
    ascii_form,
    {2, {{{0xa1, 0xfe}, {0xa1, 0xfe}}}},
    {2, {{{0x8e, 0x8e}, {0xa1, 0xdf}}}},
    {3, {{{0x8f, 0x8f}, {0xa1, 0xfe}, {0xa1, 0xfe}}}},
};
constexpr CharacterForm euc_kr[] = {
    ascii_form,
    {2, {{{0x81, 0xfe}, {0x81, 0xfe}}}},
    {2, {{{0x81, 0xfe}, {0x41, 0x5a}}}},
    {2, {{{0x81, 0xfe}, {0x61, 0x7a}}}},
};
constexpr CharacterForm gb2312[] = {
    ascii_form,
    {2, {{{0xa1, 0xf7}, {0xa1, 0xfe}}}},
};
constexpr CharacterForm gb18030[] = {
    ascii_form,
    {2, {{{0x81, 0xfe}, {0x80, 0xfe}}}},
    {2, {{{0x81, 0xfe}, {0x40, 0x7e}}}},
    {4, {{{0x81, 0xfe}, {0x30, 0x39}, {0x81, 0xfe}, {0x30, 0x39}}}},
};
constexpr auto gbk = std::span{gb18030}.first<3>();
constexpr CharacterForm shift_jis[] = {
    ascii_form,
    {2, {{{0x81, 0x9f}, {0x80, 0xfc}}}},
    {2, {{{0x81, 0x9f}, {0x40, 0x7e}}}},
    {2, {{{0xe0, 0xfc}, {0x80, 0xfc}}}},
    {2, {{{0xe0, 0xfc}, {0x40, 0x7e}}}},
    {1, {{{0xa1, 0xdf}}}},
};
// Unlike Unicode, the servers let surrogates through.
constexpr ByteRange continuation{0x80, 0xbf};
constexpr CharacterForm utf8mb4[] = {
    ascii_form,
    {2, {{{0xc2, 0xdf}, continuation}}},
    {3, {{{0xe1, 0xef}, continuation, continuation}}},
    {3, {{{0xe0, 0xe0}, {0xa0, 0xbf}, continuation}}},
    {4, {{{0xf0, 0xf0}, {0x90, 0xbf}, continuation, continuation}}},
    {4, {{{0xf1, 0xf3}, continuation, continuation, continuation}}},
    {4, {{{0xf4, 0xf4}, {0x80, 0x8f}, continuation, continuation}}},
};
constexpr auto utf8mb3 = std::span{utf8mb4}.first<4>();
constexpr ByteRange any_byte{0x00, 0xff};
constexpr CharacterForm ucs2[] = {{2, {{any_byte, any_byte}}}};
constexpr CharacterForm utf16[] = {
    {2, {{{0x00, 0xd7}, any_byte}}},
    {2, {{{0xe0, 0xff}, any_byte}}},
    {4, {{{0xd8, 0xdb}, any_byte, {0xdc, 0xdf}, any_byte}}},
};
constexpr CharacterForm utf16le[] = {
    {2, {{any_byte, {0x00, 0xd7}}}},
    {2, {{any_byte, {0xe0, 0xff}}}},
    {4, {{any_byte, {0xd8, 0xdb}, any_byte, {0xdc, 0xdf}}}},
};
constexpr CharacterForm utf32[] = {{4, {{{0x00, 0x00}, {0x00, 0x10}, any_byte, any_byte}}}};

}  // namespace

struct Charset::Definition {
  std::string_view name;
  const char* iconv_name = nullptr;
  std::span<const CharacterForm> forms = one_byte;
  Encoding encoding = Encoding::table;

  // 0 where `text` starts with no well-formed character.
  [[nodiscard]] std::size_t character_bytes(Bytes text) const {
    for (const CharacterForm& form : forms) {
      if (form.begins(text)) return form.size;
    }
    return 0;
  }
};

namespace {

using Definition = Charset::Definition;

// scripts/generate-charsets reads the pairs of names from here. iconv has no geostd8 or keybcs2,
// which are corrections to a near relative.
constexpr Definition definitions[] = {
    {"utf8mb4", nullptr, utf8mb4, Encoding::utf8},
    {"utf8mb3", nullptr, utf8mb3, Encoding::utf8},
    {"binary", nullptr, one_byte, Encoding::binary},
    {"ucs2", nullptr, ucs2, Encoding::fixed_width_unicode},
    {"utf16", nullptr, utf16, Encoding::utf16},
    {"utf16le", nullptr, utf16le, Encoding::utf16le},
    {"utf32", nullptr, utf32, Encoding::fixed_width_unicode},
    {"armscii8", "ARMSCII-8"},
    {"ascii", "ASCII"},
    {"big5", "BIG5", big5},
    {"cp1250", "CP1250"},
    {"cp1251", "CP1251"},
    {"cp1256", "CP1256"},
    {"cp1257", "CP1257"},
    {"cp850", "CP850"},
    {"cp852", "CP852"},
    {"cp866", "CP866"},
    {"cp932", "CP932", shift_jis},
    {"dec8", "DEC-MCS"},
    {"eucjpms", "EUC-JP-MS", euc_jp},
    {"euckr", "CP949", euc_kr},
    {"gb18030", "GB18030", gb18030},
    {"gb2312", "GB2312", gb2312},
    {"gbk", "GBK", gbk},
    {"geostd8", "GEORGIAN-PS"},
    {"greek", "ISO-8859-7"},
    {"hebrew", "ISO-8859-8"},
    {"hp8", "HP-ROMAN8"},
    {"keybcs2", "CP437"},
    {"koi8r", "KOI8-R"},
    {"koi8u", "KOI8-U"},
    {"latin1", "CP1252"},
    {"latin2", "ISO-8859-2"},
    {"latin5", "ISO-8859-9"},
    {"latin7", "ISO-8859-13"},
    {"macce", "MAC-CENTRALEUROPE"},
    {"macroman", "MACINTOSH"},
    {"sjis", "SJIS", shift_jis},
    {"swe7", "SEN_850200_C"},
    {"tis620", "TIS-620"},
    {"ujis", "EUC-JP", euc_jp},
};

const CodeTable& table_of(const Definition& definition) {
  struct LazyTable {
    std::once_flag filled;
    std::optional<CodeTable> table;
  };
  // Never destroyed, as other threads may still be converting when the program exits.
  static auto* const tables = new LazyTable[std::size(definitions)];
  LazyTable& lazy = tables[&definition - definitions];
  std::call_once(lazy.filled, [&] {
    lazy.table.emplace(definition.name, definition.iconv_name, definition.forms);
  });
  return *lazy.table;
}

char32_t big_endian(Bytes bytes) {
  char32_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

char32_t utf16_code_point(Bytes character, bool little_endian) {
  const auto unit = [&](std::size_t at) {
    const char32_t number = big_endian(character.substr(at, 2));
    return little_endian ? (number & 0xff) << 8 | number >> 8 : number;
  };
  if (character.size() == 2) return unit(0);
  return 0x10000 + ((unit(0) & 0x3ff) << 10 | (unit(2) & 0x3ff));
}

std::size_t leading_ascii_bytes(Bytes text) {
  std::size_t size = 0;
  for (std::uint64_t word = 0; size + sizeof word <= text.size(); size += sizeof word) {
    std::memcpy(&word, text.data() + size, sizeof word);
    if ((word & 0x8080'8080'8080'8080) != 0) break;
  }
  while (size < text.size() && static_cast<std::uint8_t>(text[size]) < 0x80) ++size;
  return size;
}

// Hands each well-formed character to `write`, which returns the end of its UTF-8. Like the
// servers, gives `?` for a byte that starts none, and tries again at the next.
template <typename Write>
void convert(Buffer& out, Bytes text, const Definition& definition, bool extends_ascii,
             Write write) {
  while (!text.empty()) {
    if (extends_ascii && static_cast<std::uint8_t>(text.front()) < 0x80) {
      const std::size_t size = leading_ascii_bytes(text);
      out.append(text.substr(0, size));
      text.remove_prefix(size);
    } else if (const std::size_t size = definition.character_bytes(text); size != 0) {
      out.advance_to(write(out.room(4), text.substr(0, size)));
      text.remove_prefix(size);
    } else {
      out.append('?');
      text.remove_prefix(1);
    }
  }
}

}  // namespace

Charset::Charset() : definition_{definitions} {}

std::optional<Charset> Charset::named(std::string_view name, Flavor flavor) {
  const std::string wanted = equal_ignoring_case(name, "utf8") ? "utf8mb3" : lower_case(name);
  // The only difference: the charsets that both servers have, they map alike.
  if (wanted == "gb18030" && flavor == Flavor::mariadb) return std::nullopt;
  const Definition* found = std::ranges::find(definitions, wanted, &Definition::name);
  if (found == std::end(definitions)) return std::nullopt;
  return Charset{found};
}

std::string_view Charset::name() const { return definition_->name; }

bool Charset::is_binary() const { return definition_->encoding == Encoding::binary; }

bool Charset::is_utf8() const { return definition_->encoding == Encoding::utf8; }

unsigned Charset::max_bytes_per_character() const {
  return static_cast<unsigned>(std::ranges::max(definition_->forms, {}, &CharacterForm::size).size);
}

std::size_t Charset::first_character_bytes(Bytes text) const {
  return std::max<std::size_t>(definition_->character_bytes(text), 1);
}

void Charset::append_utf8(Buffer& out, Bytes text) const {
  const Definition& definition = *definition_;
  switch (definition.encoding) {
    case Encoding::binary: return out.append(text);
    case Encoding::utf8:
      return convert(out, text, definition, true, [](char* to, Bytes character) {
        return std::ranges::copy(character, to).out;
      });
    case Encoding::fixed_width_unicode:
      return convert(out, text, definition, false, [](char* to, Bytes character) {
        return write_utf8(to, big_endian(character));
      });
    case Encoding::utf16:
    case Encoding::utf16le:
      return convert(out, text, definition, false, [&](char* to, Bytes character) {
        return write_utf8(to,
                          utf16_code_point(character, definition.encoding == Encoding::utf16le));
      });
    case Encoding::table: {
      const CodeTable& table = table_of(definition);
      return convert(out, text, definition, table.extends_ascii(), [&](char* to, Bytes character) {
        return write_utf8(to, table.code_point(character));
      });
    }
  }
}

std::string Charset::to_utf8(Bytes text) const {
  Buffer out;
  append_utf8(out, text);
  return std::string{out.view()};
}

}  // namespace tailrace
