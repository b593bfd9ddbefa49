#include "base/io/compressor.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <new>

#include "base/buffer.h"
#include "base/error.h"

namespace tailrace {
namespace {

constexpr std::size_t step_bytes = 64 << 10;
// The feed waits for the compressor, and higher levels gain little on rows.
constexpr int level = 1;
constexpr int gzip_wrapper = 16;

class Uncompressed final : public Compressor {
 public:
  Bytes compress(Bytes input, bool) override { return input; }
};

// On zlib, since libdeflate cannot continue a stream.
class Gzip final : public Compressor {
 public:
  Gzip() {
    constexpr int memory_level = 8;
    if (deflateInit2(&stream_, level, Z_DEFLATED, MAX_WBITS + gzip_wrapper, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc{};
    }
  }
  ~Gzip() override { deflateEnd(&stream_); }

  Bytes compress(Bytes input, bool last) override {
    output_.clear();
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(output_.room(step_bytes));
      stream_.avail_out = step_bytes;
      deflate(&stream_, last ? Z_FINISH : Z_SYNC_FLUSH);
      output_.advance_to(reinterpret_cast<char*>(stream_.next_out));
    } while (stream_.avail_out == 0);
    return output_.view();
  }

 private:
  z_stream stream_{};
  Buffer output_;
};

class Zstd final : public Compressor {
 public:
  Zstd() {
    if (!context_) throw std::bad_alloc{};
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  Bytes compress(Bytes input, bool last) override {
    output_.clear();
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    std::size_t left = 0;
    do {
      char* room = output_.room(step_bytes);
      ZSTD_outBuffer out{room, step_bytes, 0};
      left = ZSTD_compressStream2(context_.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_flush);
      if (ZSTD_isError(left)) throw std::bad_alloc{};  // Any input compresses.
      output_.advance_to(room + out.pos);
    } while (left != 0 || in.pos < in.size);
    return output_.view();
  }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  Buffer output_;
};

template <typename Kind>
std::unique_ptr<Compressor> start() {
  return std::make_unique<Kind>();
}

}  // namespace

Codec codec_for(Compression compression) {
  if (compression == Compression::gzip) return {".gz", 640 << 10, start<Gzip>};
  if (compression == Compression::zstd) return {".zst", 1664 << 10, start<Zstd>};
  return {"", 0, start<Uncompressed>};
}

std::string inflate_all(Bytes packed, DeflateWrapper wrapper, std::size_t max_bytes) {
  const bool is_gzip = wrapper == DeflateWrapper::gzip;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit2(&stream, is_gzip ? MAX_WBITS + gzip_wrapper : -MAX_WBITS) != Z_OK)
    throw std::bad_alloc{};
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner{&stream, inflateEnd};
  std::string text;
  int status = Z_OK;
  while (status == Z_OK && stream.total_out <= max_bytes) {
    text.resize(stream.total_out + step_bytes);
    stream.next_out = reinterpret_cast<Bytef*>(text.data() + stream.total_out);
    stream.avail_out = step_bytes;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  if (stream.total_out > max_bytes) throw DecodeError{"it is too large once unpacked"};
  if (status != Z_STREAM_END)
    throw DecodeError{std::string{"its "} + (is_gzip ? "gzip" : "deflate") +
                      " data is damaged or cut short"};
  text.resize(stream.total_out);
  return text;
}

}  // namespace tailrace
