#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/buffer.h"
#include "base/io/compressor.h"
#include "format/message_sink.h"

namespace tailrace {

// Makes one file's bytes of its messages: lines, compressed as a whole, or records in Parquet.
// It keeps no message between calls.
class FileEncoder {
 public:
  virtual ~FileEncoder() = default;

  // `gathered` is what `gather` has appended. `last` ends the file.
  virtual void encode(Bytes gathered, bool last) = 0;
};

// `layout` is null for lines.
[[nodiscard]] std::unique_ptr<FileEncoder> make_file_encoder(const RecordLayout& layout,
                                                             Compression compression,
                                                             std::function<void(Bytes)> output);

struct FileEncoding {
  std::size_t block_bytes;   // How much is best encoded at a time.
  std::size_t memory_bytes;  // Of an encoder between calls.
};
[[nodiscard]] FileEncoding file_encoding(bool has_records, Compression compression);

// Whether a file of `layout` has all of the message's columns, as its last. An event needs no file
// of its own if so.
[[nodiscard]] bool can_hold(const RecordLayout& layout, const Message& message);

void gather_record(Buffer& out, const RecordLayout& layout, const Message& message);

inline void gather(Buffer& out, const RecordLayout& layout, const Message& message) {
  if (layout) return gather_record(out, layout, message);
  out.append(message.value);
  out.append('\n');
}

}  // namespace tailrace
