#include "lake/table/avro_file.h"

#include "base/digest.h"
#include "base/error.h"
#include "base/io/compressor.h"
#include "format/avro/binary.h"
#include "format/avro/record_reader.h"

namespace tailrace::lake {
namespace {

constexpr Bytes avro_magic = "Obj\1";
constexpr std::size_t marker_bytes = 16;
constexpr std::size_t largest_block_bytes = 1 << 30;

}  // namespace

std::string avro_file(const std::map<std::string, std::string>& metadata, std::size_t count,
                      Bytes records) {
  const std::string marker = random_key().substr(0, marker_bytes);
  Buffer out;
  out.append(avro_magic);
  avro::append_long(out, std::ssize(metadata) + 1);
  for (const auto& [name, value] : metadata) {
    avro::append_sized(out, name);
    avro::append_sized(out, value);
  }
  avro::append_sized(out, "avro.codec");
  avro::append_sized(out, "null");
  avro::append_long(out, 0);
  out.append(marker);
  if (count != 0) {
    avro::append_long(out, static_cast<std::int64_t>(count));
    avro::append_sized(out, records);
    out.append(marker);
  }
  return std::string{out.view()};
}

void read_avro_file(Bytes file, const std::function<void(const boost::json::object&)>& visit) {
  ByteReader in{file};
  if (in.bytes(avro_magic.size()) != avro_magic) throw DecodeError{"it is not an Avro file"};
  std::map<Bytes, Bytes> metadata{{"avro.codec", "null"}};
  while (std::int64_t count = avro::read_long(in)) {
    if (count < 0) std::ignore = avro::read_long(in);  // The block's size.
    for (; count != 0; count += count < 0 ? 1 : -1) {
      const Bytes name = avro::read_sized(in);
      metadata[name] = avro::read_sized(in);
    }
  }
  const Bytes codec = metadata["avro.codec"];
  if (codec != "null" && codec != "deflate")
    throw DecodeError{"it is compressed otherwise than by deflate"};
  const avro::RecordReader reader{metadata["avro.schema"]};
  const Bytes marker = in.bytes(marker_bytes);
  while (!in.empty()) {
    const std::int64_t count = avro::read_long(in);
    const Bytes stored = avro::read_sized(in);
    if (in.bytes(marker_bytes) != marker) throw DecodeError{"a block of it has no end"};
    const std::string block = codec == "null"
                                  ? std::string{stored}
                                  : inflate_all(stored, DeflateWrapper::none, largest_block_bytes);
    ByteReader records{block};
    if (count > std::ssize(block)) throw DecodeError{"a block of it is too short"};
    for (std::int64_t i = 0; i < count; ++i) visit(reader.take(records).as_object());
    if (!records.empty()) throw DecodeError{"a block of it has bytes left over"};
  }
}

}  // namespace tailrace::lake
