#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <fmt/core.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "format/parquet/module/apache.h"

namespace tailrace::parquet {
namespace {

// A read of this much costs little more than the smallest one.
constexpr std::int64_t cheap_read_bytes = 1 << 20;
// Both for the window, and for the buffers of all columns together.
constexpr std::int64_t read_ahead_bytes = 16 << 20;
constexpr std::int64_t least_column_buffer_bytes = 64 << 10;

// Serves the library's reads, from a window where it can.
class WindowedInput final : public arrow::io::RandomAccessFile {
 public:
  explicit WindowedInput(Input input) : input_{std::move(input)} {}

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(input_.bytes); }

  void load_window(std::int64_t start, std::int64_t end) {
    if (start < 0 || end > size() || start >= end || has(start, end - start)) return;
    std::string{}.swap(window_);
    window_ = fetch(start, end - start);
    window_start_ = start;
  }

  // The library makes its own error of what a read throws.
  [[noreturn]] void fail(std::string_view why) const {
    if (failure_) std::rethrow_exception(failure_);
    throw DecodeError{fmt::format("cannot read the Parquet file {}: {}", input_.place, why)};
  }

  arrow::Result<std::int64_t> GetSize() override { return size(); }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return position < 0 || position > size() ? arrow::Status::IOError("it ends too soon")
                                             : arrow::Status{};
  }

  arrow::Result<std::int64_t> Read(std::int64_t count, void* out) override {
    count = std::clamp<std::int64_t>(count, 0, size() - position_);
    if (count == 0) return 0;
    if (has(position_, count)) {
      std::memcpy(out, window_.data() + (position_ - window_start_), count);
    } else {
      std::memcpy(out, fetch(position_, count).data(), count);
    }
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
    std::string bytes(std::clamp<std::int64_t>(count, 0, size() - position_), '\0');
    ARROW_RETURN_NOT_OK(Read(std::ssize(bytes), bytes.data()));
    return arrow::Buffer::FromString(std::move(bytes));
  }

 private:
  [[nodiscard]] bool has(std::int64_t start, std::int64_t count) const {
    return start >= window_start_ && start + count <= window_start_ + std::ssize(window_);
  }

  std::string fetch(std::int64_t start, std::int64_t count) try {
    std::string bytes = input_.read(start, count);
    if (std::ssize(bytes) != count) fail("it ends too soon");
    return bytes;
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }

  Input input_;
  std::string window_;
  std::int64_t window_start_ = 0;
  std::int64_t position_ = 0;
  std::exception_ptr failure_;
};

// Goes through one column of one row group.
class Cursor {
 public:
  virtual ~Cursor() = default;
  virtual void append_cell(Buffer& out) = 0;
};

template <typename Physical>
class TypedCursor final : public Cursor {
 public:
  TypedCursor(std::shared_ptr<apache::ColumnReader> column, const Field& field, bool is_optional)
      : column_{std::static_pointer_cast<apache::TypedColumnReader<Physical>>(std::move(column))},
        type_{field.type},
        present_{column_->descr()->max_definition_level()},
        is_optional_{is_optional} {}

  void append_cell(Buffer& out) override {
    if (!has_more()) throw apache::ParquetException{"a column has too few values"};
    if constexpr (std::is_same_v<Stored, float>) {
      if (type_ == Type::float_list) return append_list(out);
    }
    if (definitions_[level_++] != present_) return append_null_cell(out);
    append(out, values_[value_++]);
  }

 private:
  using Stored = typename Physical::c_type;
  static constexpr std::int64_t batch_levels = 256;

  // A batch lies in one page, to which its values point.
  bool has_more() {
    if (level_ < levels_) return true;
    std::int64_t values = 0;
    levels_ = column_->ReadBatch(batch_levels, definitions_.data(), repetitions_.data(),
                                 values_.data(), &values);
    level_ = value_ = 0;
    if (values != std::count(definitions_.begin(), definitions_.begin() + levels_, present_))
      throw apache::ParquetException{"a page has too few values"};
    return levels_ != 0;
  }

  void append_list(Buffer& out) {
    const int empty = is_optional_ ? 1 : 0;
    if (const int level = definitions_[level_]; level <= empty) {
      ++level_;
      return level < empty ? append_null_cell(out) : append_sized_cell(out, {});
    }
    list_.clear();
    do {
      if (definitions_[level_++] != present_) throw apache::ParquetException{"a list holds NULL"};
      list_.append({reinterpret_cast<const char*>(&values_[value_++]), sizeof(float)});
    } while (has_more() && repetitions_[level_] != 0);
    append_sized_cell(out, list_.view());
  }

  void append(Buffer& out, std::integral auto number) const {
    if (type_ == Type::decimal) return append_number_cell(out, Int128{number});
    append_number_cell(out, std::int64_t{number});
  }
  void append(Buffer& out, std::floating_point auto number) const {
    append_number_cell(out, double{number});
  }
  void append(Buffer& out, apache::FixedLenByteArray array) const {
    append(out, apache::ByteArray(column_->descr()->type_length(), array.ptr));
  }
  void append(Buffer& out, apache::ByteArray array) const {
    const Bytes bytes{reinterpret_cast<const char*>(array.ptr), array.len};
    if (type_ != Type::decimal) return append_sized_cell(out, bytes);
    if (bytes.empty() || bytes.size() > sizeof(Int128))
      throw apache::ParquetException{"a decimal has ", bytes.size(), " bytes"};
    append_number_cell(out, from_big_endian(bytes));
  }

  std::shared_ptr<apache::TypedColumnReader<Physical>> column_;
  Type type_;
  std::int16_t present_;  // The definition level of a value.
  bool is_optional_;
  std::array<std::int16_t, batch_levels> definitions_{};
  std::array<std::int16_t, batch_levels> repetitions_{};
  std::array<Stored, batch_levels> values_{};
  std::int64_t levels_ = 0;
  std::int64_t level_ = 0;
  std::int64_t value_ = 0;
  Buffer list_;
};

class FileReader final : public Reader {
 public:
  FileReader(std::vector<Field> fields, Input input)
      : fields_{std::move(fields)}, input_{std::make_shared<WindowedInput>(std::move(input))} {
    input_->load_window(std::max<std::int64_t>(0, input_->size() - cheap_read_bytes),
                        input_->size());
    apache::ReaderProperties properties{arrow::system_memory_pool()};
    properties.set_page_checksum_verification(true);
    properties.enable_buffered_stream();
    properties.set_buffer_size(
        std::max(read_ahead_bytes / (std::ssize(fields_) + 3), least_column_buffer_bytes));
    try {
      file_ = apache::ParquetFileReader::Open(input_, properties);
      for (const Field& field : fields_) columns_.push_back(column_of(field));
    } catch (const std::exception& error) {
      input_->fail(error.what());
    }
  }

  std::optional<Bytes> next() override try {
    for (; rows_left_ <= 0; ++next_group_) {
      cursors_.clear();
      if (next_group_ == file_->metadata()->num_row_groups()) return std::nullopt;
      start(*file_->RowGroup(next_group_));
    }
    --rows_left_;
    record_.clear();
    for (const auto& cursor : cursors_)
      cursor ? cursor->append_cell(record_) : append_null_cell(record_);
    return record_.view();
  } catch (const std::exception& error) {
    input_->fail(error.what());
  }

 private:
  static constexpr int absent = -1;

  [[nodiscard]] int column_of(const Field& field) const {
    const apache::SchemaDescriptor& schema = *file_->metadata()->schema();
    bool has_ids = false;
    for (int i = 0; i < schema.num_columns(); ++i) {
      const apache::schema::Node& node = *schema.GetColumnRoot(i);
      has_ids |= node.field_id() >= 0;
      if (field.id < 0 ? node.name() != field.name : node.field_id() != field.id) continue;
      if (can_read_as(*schema.Column(i), field)) return i;
      throw apache::ParquetException{"its column ", node.name(), " is of another type"};
    }
    // Every row would read as NULLs.
    if (field.id >= 0 && !has_ids) throw apache::ParquetException{"its columns have no ids"};
    return absent;
  }

  void start(apache::RowGroupReader& group) {
    read_ahead(*group.metadata());
    for (std::size_t i = 0; i < fields_.size(); ++i)
      cursors_.push_back(columns_[i] == absent ? nullptr : cursor_for(group, i));
    rows_left_ = group.metadata()->num_rows();
  }

  // Gets a small row group's columns in one read, unless most of that would be other columns.
  void read_ahead(const apache::RowGroupMetaData& group) {
    std::int64_t start = input_->size();
    std::int64_t end = 0;
    std::int64_t wanted = 0;
    for (const int column : columns_) {
      if (column == absent) continue;
      const auto chunk = group.ColumnChunk(column);
      const bool has_dictionary =
          chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0;
      const std::int64_t first =
          has_dictionary ? chunk->dictionary_page_offset() : chunk->data_page_offset();
      const std::int64_t bytes = chunk->total_compressed_size();
      if (first < 0 || bytes < 0 || bytes > input_->size() - first)
        throw apache::ParquetException{"a column lies outside it"};
      start = std::min(start, first);
      end = std::max(end, first + bytes);
      wanted += bytes;
    }
    if (end - start <= std::min(read_ahead_bytes, 2 * wanted + cheap_read_bytes))
      input_->load_window(start, end);
  }

  std::unique_ptr<Cursor> cursor_for(apache::RowGroupReader& group, std::size_t field) const {
    auto column = group.Column(columns_[field]);
    const bool is_optional =
        file_->metadata()->schema()->GetColumnRoot(columns_[field])->is_optional();
    const auto of = [&]<typename Physical>(Physical) -> std::unique_ptr<Cursor> {
      return std::make_unique<TypedCursor<Physical>>(column, fields_[field], is_optional);
    };
    switch (column->type()) {
      case apache::Type::INT32: return of(apache::Int32Type{});
      case apache::Type::INT64: return of(apache::Int64Type{});
      case apache::Type::FLOAT: return of(apache::FloatType{});
      case apache::Type::DOUBLE: return of(apache::DoubleType{});
      case apache::Type::BYTE_ARRAY: return of(apache::ByteArrayType{});
      default: return of(apache::FLBAType{});
    }
  }

  std::vector<Field> fields_;
  std::shared_ptr<WindowedInput> input_;
  std::unique_ptr<apache::ParquetFileReader> file_;
  std::vector<int> columns_;  // For each field.
  std::vector<std::unique_ptr<Cursor>> cursors_;
  int next_group_ = 0;
  std::int64_t rows_left_ = 0;
  Buffer record_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(std::vector<Field> fields, Input input) {
  return std::make_unique<FileReader>(std::move(fields), std::move(input));
}

}  // namespace tailrace::parquet
