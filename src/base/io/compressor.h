#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace tailrace {

enum class Compression { none, gzip, zstd };
inline constexpr std::string_view compression_names[] = {"none", "gzip", "zstd"};

// Compresses one file as a single gzip member or zstd frame. Both formats allow several in a row,
// but many readers stop after the first without a word.
class Compressor {
 public:
  virtual ~Compressor() = default;

  // All the output for `input`, valid until the next call. `last` ends the file.
  [[nodiscard]] virtual Bytes compress(Bytes input, bool last) = 0;
};

struct Codec {
  std::string_view extension;
  std::size_t memory_bytes;  // Of a Compressor that is given 256 KiB at a time.
  std::unique_ptr<Compressor> (*start)();
};

[[nodiscard]] Codec codec_for(Compression compression);

enum class DeflateWrapper { none, gzip };

// Throws DecodeError unless `packed` starts with a whole stream of at most `max_bytes`.
[[nodiscard]] std::string inflate_all(Bytes packed, DeflateWrapper wrapper, std::size_t max_bytes);

}  // namespace tailrace
