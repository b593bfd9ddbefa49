#include "connectors/storage/file_encoder.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "format/parquet/file.h"

namespace tailrace {
namespace {

// Large enough to make a system call cheap, small enough to still be in the processor's cache.
constexpr std::size_t line_block_bytes = 256 << 10;
// The memory is for the footer, which grows with each row group.
constexpr FileEncoding record_encoding{.block_bytes = 4 << 20, .memory_bytes = 1 << 20};

class LineEncoder final : public FileEncoder {
 public:
  LineEncoder(Compression compression, std::function<void(Bytes)> output)
      : compressor_{codec_for(compression).start()}, output_{std::move(output)} {}

  void encode(Bytes rest, bool last) override {
    do {
      // Blocks end a line past their size, and that line should not need a call of its own.
      const Bytes block =
          rest.size() < 2 * line_block_bytes ? rest : rest.substr(0, line_block_bytes);
      rest.remove_prefix(block.size());
      const Bytes compressed = compressor_->compress(block, last && rest.empty());
      if (!compressed.empty()) output_(compressed);
    } while (!rest.empty());
  }

 private:
  std::unique_ptr<Compressor> compressor_;
  std::function<void(Bytes)> output_;
};

// Each record has its size before it, in 8 bytes. Each call makes a row group.
class ParquetEncoder final : public FileEncoder {
 public:
  explicit ParquetEncoder(std::unique_ptr<parquet::Writer> writer) : writer_{std::move(writer)} {}

  void encode(Bytes gathered, bool last) override {
    for (ByteReader records{gathered}; !records.empty();)
      writer_->write(records.bytes(records.u64le()));
    writer_->flush();
    if (last) std::ignore = writer_->close();
  }

 private:
  std::unique_ptr<parquet::Writer> writer_;
};

}  // namespace

std::unique_ptr<FileEncoder> make_file_encoder(const RecordLayout& layout, Compression compression,
                                               std::function<void(Bytes)> output) {
  if (!layout) return std::make_unique<LineEncoder>(compression, std::move(output));
  return std::make_unique<ParquetEncoder>(
      parquet::make_writer(*layout, compression, std::move(output)));
}

FileEncoding file_encoding(bool has_records, Compression compression) {
  return has_records ? record_encoding
                     : FileEncoding{line_block_bytes, codec_for(compression).memory_bytes};
}

bool can_hold(const RecordLayout& layout, const Message& message) {
  if (!layout || layout == *message.layout) return true;
  const std::vector<parquet::Field>& fields = **message.layout;
  if (message.is_row) return fields == *layout;
  return fields.size() <= layout->size() &&
         std::equal(fields.rbegin(), fields.rend(), layout->rbegin());
}

void gather_record(Buffer& out, const RecordLayout& layout, const Message& message) {
  const std::size_t nulls = layout->size() - (*message.layout)->size();
  const std::uint64_t size = nulls + message.value.size();
  out.append({reinterpret_cast<const char*>(&size), sizeof size});
  for (std::size_t i = 0; i < nulls; ++i) parquet::append_null_cell(out);
  out.append(message.value);
}

}  // namespace tailrace
