#include "connectors/mysql/binlog/events/compression.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "base/byte_reader.h"
#include "base/error.h"
#include "connectors/mysql/binlog/events/event.h"

namespace tailrace::mysql::binlog {
namespace {

constexpr std::size_t max_deflate_ratio = 1032;
constexpr std::size_t unpack_step_bytes = 1 << 20;

libdeflate_decompressor* decompressor() {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      instance{libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  if (!instance) throw std::bad_alloc{};
  return instance.get();
}

}  // namespace

// One byte: 0x80, plus 8 for raw deflate rather than zlib, plus the size of the next field. Then
// the original length, big-endian, and the stream (MariaDB's field_comp.cc and log_event.cc).
Bytes inflate_mariadb(Bytes stored, Arena& arena) {
  ByteReader reader{stored};
  const unsigned first = reader.u8();
  if ((first & 0xf0) != 0x80) {
    throw DecodeError{fmt::format("unknown compression method {:#x}", first)};
  }
  const std::uint64_t size = reader.uint_be(first & 7);
  const Bytes input = reader.rest();
  if (size > max_event_bytes || size > input.size() * max_deflate_ratio) {
    throw DecodeError{fmt::format("{} compressed bytes claim to hold {}; the limit is 1 GiB",
                                  input.size(), size)};
  }
  char* output = arena.allocate(size);
  const auto inflate =
      (first & 8) != 0 ? libdeflate_deflate_decompress : libdeflate_zlib_decompress;
  if (inflate(decompressor(), input.data(), input.size(), output, size, nullptr) !=
      LIBDEFLATE_SUCCESS) {
    throw DecodeError{"compressed data is corrupt"};
  }
  return {output, size};
}

Bytes inflate_column(Bytes stored, Arena& arena) {
  if (stored.empty()) return stored;
  return stored.front() == 0 ? stored.substr(1) : inflate_mariadb(stored, arena);
}

void PayloadReader::FreeContext::operator()(ZSTD_DCtx_s* context) const { ZSTD_freeDCtx(context); }

// TRANSACTION_PAYLOAD_EVENT body (MySQL's codecs/binary.cpp): packed (type, length, value) up to
// type 0, where 2 is the method (0 zstd, 255 none) and 3 the original size; then the payload.
void PayloadReader::open(Bytes body) {
  ByteReader reader{body};
  std::uint64_t method = 0;
  bytes_due_ = 0;
  while (const std::uint64_t type = reader.packed()) {
    ByteReader value{reader.packed_bytes()};
    if (type == 2) method = value.packed();
    if (type == 3) bytes_due_ = value.packed();
  }
  if (method != 0 && method != 255) {
    throw DecodeError{fmt::format("unknown transaction compression method {}", method)};
  }
  compressed_ = method == 0;
  input_ = reader.rest();
  if (!compressed_) bytes_due_ = input_.size();
  if (!context_) context_.reset(ZSTD_createDCtx());
  if (!context_) throw std::bad_alloc{};
  ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
}

std::optional<Bytes> PayloadReader::next() {
  event_.clear();
  fill(header_bytes);
  if (event_.empty() && bytes_due_ == 0) return std::nullopt;
  const std::size_t size = parse_header(event_.view()).size;
  if (size > max_event_bytes || size > bytes_due_) {
    throw DecodeError{fmt::format(
        "a compressed event claims {} bytes, past its transaction's end or the limit of 1 GiB",
        size)};
  }
  fill(size);
  bytes_due_ -= size;
  return event_.view();
}

void PayloadReader::fill(std::size_t size) {
  if (!compressed_) {
    const Bytes part = input_.substr(0, size - std::min(size, event_.size()));
    event_.append(part);
    input_.remove_prefix(part.size());
    return;
  }
  while (event_.size() < size) {
    const std::size_t step = std::min(size - event_.size(), unpack_step_bytes);
    char* room = event_.room(step);
    ZSTD_outBuffer output{room, step, 0};
    ZSTD_inBuffer input{input_.data(), input_.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_isError(result) != 0) {
      throw DecodeError{
          fmt::format("a compressed transaction is corrupt: {}", ZSTD_getErrorName(result))};
    }
    event_.advance_to(room + output.pos);
    input_.remove_prefix(input.pos);
    if (output.pos == 0 && input.pos == 0) return;
  }
}

}  // namespace tailrace::mysql::binlog
