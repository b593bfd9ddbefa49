#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <fmt/core.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/error.h"
#include "format/parquet/module/apache.h"

namespace tailrace::parquet {
namespace {

constexpr std::size_t row_group_bytes = 16 << 20;
constexpr std::size_t page_bytes = 256 << 10;
constexpr std::size_t output_block_bytes = 256 << 10;
constexpr std::size_t batch_values = 1024;

// The library writes here, and so never runs a caller's code, nor sends from a destructor.
class HeldOutput final : public arrow::io::OutputStream {
 public:
  Buffer held;
  std::int64_t written = 0;

  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    held.append({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    written += size;
    return {};
  }
  arrow::Result<std::int64_t> Tell() const override { return written; }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
};

template <typename Number>
void append_raw(Buffer& out, Number number) {
  char* at = out.room(sizeof number);
  std::memcpy(at, &number, sizeof number);
  out.advance_to(at + sizeof number);
}

template <typename Number>
Number raw_at(const char* at) {
  Number number;
  std::memcpy(&number, at, sizeof number);
  return number;
}

// One column of the row group that is being gathered.
class ColumnChunk {
 public:
  ColumnChunk(const Field& field, const apache::ColumnDescriptor& column)
      : type_{field.type},
        physical_{column.physical_type()},
        fixed_bytes_{static_cast<std::size_t>(column.type_length())},
        present_{column.max_definition_level()},
        is_required_{field.is_required} {}

  // Takes the first cell of `record`. Returns false for a NULL that the field does not allow.
  [[nodiscard]] bool take(Bytes& record) {
    const Cell cell = take_cell(record, type_);
    if (cell.is_null()) {
      ++nulls_;
      append_raw(definitions_, std::int16_t{0});
      if (type_ == Type::float_list) append_raw(repetitions_, std::int16_t{0});
      return !is_required_;
    }
    append_raw(definitions_, present_);
    // An integer's first bytes are the same at any width.
    switch (physical_) {
      case apache::Type::INT32: append_raw(values_, cell.as<std::int32_t>()); break;
      case apache::Type::INT64:
      case apache::Type::DOUBLE: append_raw(values_, cell.as<std::int64_t>()); break;
      case apache::Type::BYTE_ARRAY: values_.append(cell.whole.substr(1)); break;
      case apache::Type::FLOAT:
        type_ == Type::float_list ? add_list(cell.value)
                                  : append_raw(values_, static_cast<float>(cell.as<double>()));
        break;
      default:
        values_.advance_to(std::reverse_copy(cell.value.data(), cell.value.data() + fixed_bytes_,
                                             values_.room(fixed_bytes_)));
    }
    return true;
  }

  // `between` is called after each batch. The chunk is empty afterwards.
  void write(apache::ColumnWriter& out, const std::function<void()>& between) {
    switch (physical_) {
      case apache::Type::INT32: write_numbers<apache::Int32Type>(out); break;
      case apache::Type::INT64: write_numbers<apache::Int64Type>(out); break;
      case apache::Type::FLOAT: write_numbers<apache::FloatType>(out); break;
      case apache::Type::DOUBLE: write_numbers<apache::DoubleType>(out); break;
      case apache::Type::BYTE_ARRAY: write_arrays<apache::ByteArrayType>(out, between); break;
      default: write_arrays<apache::FLBAType>(out, between);
    }
    // The next row group may be heavy in other columns.
    last_bytes_ = values_.size();
    values_ = {};
    definitions_ = {};
    repetitions_ = {};
  }

  // Saves the copies that growing would take.
  void reserve() { std::ignore = values_.room(last_bytes_ + last_bytes_ / 8); }

  [[nodiscard]] std::uint64_t nulls() const { return nulls_; }

 private:
  static std::span<const std::int16_t> levels_in(const Buffer& buffer) {
    return {reinterpret_cast<const std::int16_t*>(buffer.view().data()), buffer.size() / 2};
  }

  // The first element's definition level is there already.
  void add_list(Bytes floats) {
    append_raw(repetitions_, std::int16_t{0});
    if (floats.empty()) {
      definitions_.truncate(definitions_.size() - sizeof present_);
      append_raw(definitions_, static_cast<std::int16_t>(is_required_ ? 0 : 1));
    }
    for (std::size_t i = 1; i < floats.size() / sizeof(float); ++i) {
      append_raw(definitions_, present_);
      append_raw(repetitions_, std::int16_t{1});
    }
    values_.append(floats);
  }

  template <typename Physical>
  void write_numbers(apache::ColumnWriter& out) {
    const auto levels = levels_in(definitions_);
    static_cast<apache::TypedColumnWriter<Physical>&>(out).WriteBatch(
        std::ssize(levels), levels.data(), levels_in(repetitions_).data(),
        reinterpret_cast<const typename Physical::c_type*>(values_.room(0) - values_.size()));
  }

  // A page ends only between batches, so those of long values are short.
  template <typename Physical>
  void write_arrays(apache::ColumnWriter& out, const std::function<void()>& between) {
    std::array<typename Physical::c_type, batch_values> batch;
    const char* at = values_.data();
    for (auto levels = levels_in(definitions_); !levels.empty(); between()) {
      const char* start = at;
      std::size_t rows = 0;
      auto* value = batch.data();
      while (rows < std::min(levels.size(), batch_values) && std::size_t(at - start) < page_bytes) {
        if (levels[rows++] != present_) continue;
        std::size_t size = fixed_bytes_;
        if constexpr (std::is_same_v<Physical, apache::ByteArrayType>) {
          size = value->len = raw_at<std::uint32_t>(at);
          at += sizeof value->len;
        }
        value++->ptr = reinterpret_cast<const std::uint8_t*>(at);
        at += size;
      }
      static_cast<apache::TypedColumnWriter<Physical>&>(out).WriteBatch(
          static_cast<std::int64_t>(rows), levels.data(), nullptr, batch.data());
      levels = levels.subspan(rows);
    }
  }

  Type type_;
  apache::Type::type physical_;
  std::size_t fixed_bytes_;
  std::int16_t present_;  // The definition level of a value.
  bool is_required_;
  std::uint64_t nulls_ = 0;
  std::size_t last_bytes_ = 0;
  Buffer values_;  // In Parquet's plain encoding.
  Buffer definitions_;
  Buffer repetitions_;
};

template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// A bound of the footer, as a cell's value.
std::string bound_of(const std::string& plain, apache::Type::type physical, Type type) {
  const auto integer = [&](std::int64_t number) {
    return type == Type::decimal ? bytes_of(Int128{number}) : bytes_of(number);
  };
  switch (physical) {
    case apache::Type::INT32: return integer(raw_at<std::int32_t>(plain.data()));
    case apache::Type::INT64: return integer(raw_at<std::int64_t>(plain.data()));
    case apache::Type::FLOAT: return bytes_of(double{raw_at<float>(plain.data())});
    case apache::Type::FIXED_LEN_BYTE_ARRAY: return bytes_of(from_big_endian(plain));
    default: return plain;
  }
}

bool is_below(const std::string& a, const std::string& b, Type type) {
  const auto as = [&]<typename Number>(Number) {
    return raw_at<Number>(a.data()) < raw_at<Number>(b.data());
  };
  switch (type) {
    case Type::uint64: return as(std::uint64_t{});
    case Type::decimal: return as(Int128{});
    case Type::float32:
    case Type::float64: {
      const double x = raw_at<double>(a.data());
      const double y = raw_at<double>(b.data());
      return x < y || (x == y && std::signbit(x) && !std::signbit(y));
    }
    default: return width_of(type) == 0 ? a < b : as(std::int64_t{});
  }
}

void find_bounds(ColumnSummary& summary, const apache::FileMetaData& footer, int column,
                 Type type) {
  for (int group = 0; group < footer.num_row_groups(); ++group) {
    const auto chunk = footer.RowGroup(group)->ColumnChunk(column);
    const auto stated = chunk->encoded_statistics();
    if (stated && stated->has_null_count && stated->null_count == chunk->num_values()) continue;
    if (!stated || !stated->has_min || !stated->has_max) {
      summary.least = summary.greatest = std::nullopt;
      return;
    }
    std::string least = bound_of(stated->min(), chunk->type(), type);
    std::string greatest = bound_of(stated->max(), chunk->type(), type);
    if (!summary.least || is_below(least, *summary.least, type)) summary.least = std::move(least);
    if (!summary.greatest || is_below(*summary.greatest, greatest, type))
      summary.greatest = std::move(greatest);
  }
}

std::shared_ptr<apache::WriterProperties> properties_for(const std::vector<Field>& fields,
                                                         Compression compression) {
  apache::WriterProperties::Builder builder;
  // The library's own allocator and its page index make memory grow with the file.
  builder.memory_pool(arrow::system_memory_pool())
      ->disable_write_page_index()
      ->set_size_statistics_level(apache::SizeStatisticsLevel::None)
      ->data_pagesize(page_bytes)
      ->disable_dictionary();
  for (const Field& field : fields) {
    if (field.has_few_values) builder.enable_dictionary(field.name);
    // A table's files are read back and rewritten, which would spread any damage.
    if (field.id >= 0) builder.enable_page_checksum();
  }
  if (compression != Compression::none) {
    builder.compression(compression == Compression::zstd ? arrow::Compression::ZSTD
                                                         : arrow::Compression::GZIP);
    builder.compression_level(1);
  }
  return builder.build();
}

[[noreturn]] void throw_unwritten(const apache::ParquetException& error) {
  throw Error{fmt::format("cannot write a Parquet file: {}", error.what())};
}

class FileWriter final : public Writer {
 public:
  FileWriter(std::vector<Field> fields, Compression compression, std::function<void(Bytes)> output)
      : fields_{std::move(fields)}, output_{std::move(output)} {
    using apache::schema::GroupNode;
    apache::schema::NodeVector nodes;
    for (const Field& field : fields_) nodes.push_back(node_for(field));
    file_ = apache::ParquetFileWriter::Open(stream_,
                                            std::static_pointer_cast<GroupNode>(GroupNode::Make(
                                                "schema", apache::Repetition::REQUIRED, nodes)),
                                            properties_for(fields_, compression));
    for (const Field& field : fields_)
      chunks_.emplace_back(field, *file_->descr(static_cast<int>(chunks_.size())));
  }

  void write(Bytes record) override {
    if (gathered_bytes_ == 0) std::ranges::for_each(chunks_, &ColumnChunk::reserve);
    gathered_bytes_ += record.size() + chunks_.size();
    for (ColumnChunk& chunk : chunks_) {
      if (chunk.take(record)) continue;
      throw Error{fmt::format("cannot write NULL into the required Parquet column {}",
                              fields_[&chunk - chunks_.data()].name)};
    }
    if (gathered_bytes_ >= row_group_bytes) end_row_group();
  }

  FileSummary close() override try {
    end_row_group();
    file_->Close();
    send(1);
    const apache::FileMetaData& footer = *file_->metadata();
    FileSummary summary{static_cast<std::uint64_t>(footer.num_rows()),
                        static_cast<std::uint64_t>(stream_->written), std::move(offsets_)};
    for (int i = 0; i < std::ssize(fields_); ++i) {
      ColumnSummary& column = summary.columns.emplace_back(ColumnSummary{chunks_[i].nulls()});
      if (fields_[i].type != Type::float_list) find_bounds(column, footer, i, fields_[i].type);
    }
    return summary;
  } catch (const apache::ParquetException& error) {
    throw_unwritten(error);
  }

  void flush() override {
    end_row_group();
    send(1);
    stream_->held = {};
  }

 private:
  void end_row_group() try {
    if (std::exchange(gathered_bytes_, 0) == 0) return;
    offsets_.push_back(stream_->written);
    const std::function<void()> send_block = [this] { send(output_block_bytes); };
    apache::RowGroupWriter& group = *file_->AppendRowGroup();
    for (ColumnChunk& chunk : chunks_) {
      chunk.write(*group.NextColumn(), send_block);
      send_block();
    }
    group.Close();
    send_block();
  } catch (const apache::ParquetException& error) {
    throw_unwritten(error);
  }

  void send(std::size_t least_bytes) {
    if (stream_->held.size() < least_bytes) return;
    output_(stream_->held.view());
    stream_->held.clear();
  }

  std::vector<Field> fields_;
  std::function<void(Bytes)> output_;
  std::shared_ptr<HeldOutput> stream_ = std::make_shared<HeldOutput>();
  std::unique_ptr<apache::ParquetFileWriter> file_;
  std::vector<ColumnChunk> chunks_;
  std::size_t gathered_bytes_ = 0;
  std::vector<std::uint64_t> offsets_;
};

}  // namespace

std::unique_ptr<Writer> open_writer(std::vector<Field> fields, Compression compression,
                                    std::function<void(Bytes)> output) try {
  return std::make_unique<FileWriter>(std::move(fields), compression, std::move(output));
} catch (const apache::ParquetException& error) {
  throw_unwritten(error);
}

}  // namespace tailrace::parquet
