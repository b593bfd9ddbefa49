#include "connectors/kafka/sink/record_size.h"

#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

// A batch is a header that is never compressed, and then its records (DefaultRecord.java):
//
//   length      varint, of the rest
//   attributes  1 byte
//   deltas      2 varints, of the time and the offset; zero in a batch's first record
//   key, value  each a varint length and the bytes
//   headers     a varint count; then each one's name and value, written as the key is
namespace tailrace::kafka {
namespace {

constexpr std::size_t batch_header_bytes = 61;
constexpr std::size_t gzip_beyond_zlib_bytes = 12;

void append_varint(std::string& out, std::size_t number) {
  for (number *= 2; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

std::string encoded(const RecordParts& record) {
  std::string body(3, '\0');
  const auto append = [&](Bytes bytes) {
    append_varint(body, bytes.size());
    body += bytes;
  };
  append(record.key);
  append(record.value);
  append_varint(body, record.headers.size());
  for (const auto& [name, value] : record.headers) {
    append(name);
    append(value);
  }
  std::string length;
  append_varint(length, body.size());
  return std::move(body.insert(0, length));
}

// A level of -1 is the codec's default. One that fails leaves the bytes as they are.
std::size_t compressed_bytes(Bytes plain, std::string_view codec, int level) {
  std::string out;
  if (codec == "gzip") {
    uLongf size = compressBound(plain.size());
    out.resize(size);
    const int status =
        compress2(reinterpret_cast<Bytef*>(out.data()), &size,
                  reinterpret_cast<const Bytef*>(plain.data()), plain.size(), std::min(level, 9));
    return status == Z_OK ? size + gzip_beyond_zlib_bytes : plain.size();
  }
  if (codec == "lz4") {
    LZ4F_preferences_t preferences{};
    preferences.frameInfo.blockMode = LZ4F_blockIndependent;
    preferences.compressionLevel = std::max(level, 0);
    out.resize(LZ4F_compressFrameBound(plain.size(), &preferences));
    const std::size_t size =
        LZ4F_compressFrame(out.data(), out.size(), plain.data(), plain.size(), &preferences);
    return LZ4F_isError(size) != 0 ? plain.size() : size;
  }
  if (codec == "zstd") {
    out.resize(ZSTD_compressBound(plain.size()));
    const std::size_t size =
        ZSTD_compress(out.data(), out.size(), plain.data(), plain.size(), std::max(level, 0));
    return ZSTD_isError(size) != 0 ? plain.size() : size;
  }
  return codec == "snappy" ? snappy::Compress(plain.data(), plain.size(), &out) : plain.size();
}

}  // namespace

std::size_t batch_bytes_of(const RecordParts& record, std::string_view codec,
                           std::optional<std::int64_t> level) {
  const std::string plain = encoded(record);
  // librdkafka sends a batch as it is if compressing makes it larger.
  return batch_header_bytes +
         std::min(plain.size(),
                  compressed_bytes(plain, codec, static_cast<int>(level.value_or(-1))));
}

}  // namespace tailrace::kafka
