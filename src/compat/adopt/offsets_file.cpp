#include "compat/adopt/offsets_file.h"

#include <optional>

#include "base/byte_reader.h"
#include "base/error.h"

// A HashMap<byte[], byte[]> in Java's Object Serialization Stream Protocol, big-endian:
//
//   AC ED 00 05, `s`, the class         that is `r`, a name, 8 + 1 bytes, its fields, `x`, `p`
//   8                                   the load factor and the threshold
//   `w` 08, 4, 4                        the number of buckets, then of entries
//   each key and value                  `p` for null; or `u`, the class, a 4-byte length, the bytes
//   `x`
//
// A class that came before is `q` and 4 bytes. A name has a 2-byte length.
namespace tailrace::migrate {
namespace {

void expect(ByteReader& reader, Bytes wanted) {
  if (reader.bytes(wanted.size()) != wanted) throw DecodeError{"it is not a Java map of offsets"};
}

bool is_next(ByteReader reader, char tag) { return reader.rest().starts_with(tag); }

void skip_class(ByteReader& reader, Bytes name) {
  if (is_next(reader, 'q')) return reader.skip(5);
  expect(reader, "r");
  if (reader.bytes(reader.uint_be(2)) != name) throw DecodeError{"it holds another Java class"};
  reader.skip(8 + 1);
  for (std::uint64_t fields = reader.uint_be(2); fields > 0; --fields) {
    reader.skip(1);
    reader.skip(reader.uint_be(2));
  }
  expect(reader, "xp");
}

std::optional<Bytes> read_array(ByteReader& reader) {
  if (is_next(reader, 'p')) {
    reader.skip(1);
    return std::nullopt;
  }
  expect(reader, "u");
  skip_class(reader, "[B");
  return reader.bytes(reader.uint_be(4));
}

}  // namespace

std::map<std::string, std::string> parse_offsets_file(Bytes contents) {
  ByteReader reader{contents};
  expect(reader, {"\xac\xed\x00\x05s", 5});
  skip_class(reader, "java.util.HashMap");
  reader.skip(8);
  expect(reader, "w\x08");
  reader.skip(4);
  std::map<std::string, std::string> offsets;
  for (std::uint64_t entries = reader.uint_be(4); entries > 0; --entries) {
    const std::optional<Bytes> key = read_array(reader);
    const std::optional<Bytes> value = read_array(reader);
    if (key && value) offsets.emplace(*key, *value);
  }
  expect(reader, "x");
  return offsets;
}

}  // namespace tailrace::migrate
