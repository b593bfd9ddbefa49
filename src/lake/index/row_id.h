#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/parquet/record.h"

struct evp_md_ctx_st;

namespace tailrace::lake {

// Stands for a row's key as Iceberg has it, or for all of a row that has no key.
struct RowId {
  // The start of the first value, in its order. So rows with neighbouring keys are neighbours in
  // the index too, and a scan need not look at what it has indexed before.
  std::uint64_t lead = 0;
  std::array<std::uint64_t, 2> rest{};  // The other bytes if they fit, and else their SHA-256.

  friend auto operator<=>(const RowId&, const RowId&) = default;
};

// Ids are stored with a batch, so how they are made is part of its format.
class RowIdMaker {
 public:
  // For records of `fields`, among which are the `identifying` ones.
  RowIdMaker(const std::vector<parquet::Field>& fields,
             const std::vector<parquet::Field>& identifying);

  [[nodiscard]] RowId of(Bytes record);

 private:
  std::vector<parquet::Type> types_;  // Up to the last identifying field.
  std::vector<std::size_t> places_;
  std::vector<parquet::Cell> cells_;
  Buffer rest_;
  std::shared_ptr<evp_md_ctx_st> sha256_;
};

}  // namespace tailrace::lake
