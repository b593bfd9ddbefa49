#pragma once

#include <string>
#include <vector>

#include "format/parquet/file.h"

// Cells and whole files in memory.
namespace tailrace::parquet {

inline const std::string null_cell(1, '\0');

template <typename Number>
std::string number_cell(Number number) {
  Buffer out;
  append_number_cell(out, number);
  return std::string{out.view()};
}

inline std::string integer_cell(std::int64_t number) { return number_cell(number); }

inline std::string sized_cell(Bytes bytes) {
  Buffer out;
  append_sized_cell(out, bytes);
  return std::string{out.view()};
}

inline std::vector<std::string> records_in(const std::string& file, std::vector<Field> fields,
                                           int* reads = nullptr) {
  const auto reader = make_reader(
      std::move(fields), {"a.parquet", file.size(), [&](std::uint64_t offset, std::size_t size) {
                            if (reads != nullptr) ++*reads;
                            return file.substr(offset, size);
                          }});
  std::vector<std::string> records;
  while (const auto record = reader->next()) records.emplace_back(*record);
  return records;
}

}  // namespace tailrace::parquet
