#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/io/compressor.h"
#include "format/parquet/record.h"

// Parquet files, through Apache's libparquet. That is in a module which the first call loads, so
// that other feeds pay nothing for it. Every call throws Error if the module cannot be loaded, and
// passes on what its callbacks throw. Each object is used from one thread.
namespace tailrace::parquet {

struct ColumnSummary {
  std::uint64_t nulls = 0;
  // Values as in a cell, that no other is below or above; NaN aside. Unset if they are unknown.
  std::optional<std::string> least;
  std::optional<std::string> greatest;
};

struct FileSummary {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::vector<std::uint64_t> row_group_offsets;
  std::vector<ColumnSummary> columns;  // For each field.
};

// Holds one row group in memory. Destroying it before `close` sends nothing more.
class Writer {
 public:
  virtual ~Writer() = default;

  virtual void write(Bytes record) = 0;
  [[nodiscard]] virtual FileSummary close() = 0;
  // Ends the row group early, and sends it. The writer then holds only what its footer needs.
  virtual void flush() = 0;
};

// Memory does not grow with the file or its row groups.
class Reader {
 public:
  virtual ~Reader() = default;

  // Valid until the next call. Throws DecodeError.
  [[nodiscard]] virtual std::optional<Bytes> next() = 0;
};

struct Input {
  std::string place;  // For messages.
  std::uint64_t bytes = 0;
  // Returns exactly `size` bytes.
  std::function<std::string(std::uint64_t offset, std::size_t size)> read;
};

// Throws now what a later call would, if the module is missing.
void require_library();

// `output` gets the file's bytes in order, in blocks that are worth a system call.
[[nodiscard]] std::unique_ptr<Writer> make_writer(std::vector<Field> fields,
                                                  Compression compression,
                                                  std::function<void(Bytes)> output);

// Reads any engine's file as records of `fields`, which are found by their ids, or without one by
// name. One that the file lacks is NULL, and one that it has in a narrower type is widened. Throws
// DecodeError.
[[nodiscard]] std::unique_ptr<Reader> make_reader(std::vector<Field> fields, Input input);

}  // namespace tailrace::parquet
