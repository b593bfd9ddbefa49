#include "lake/index/row_id.h"

#include <openssl/evp.h>

#include <algorithm>

namespace tailrace::lake {

RowIdMaker::RowIdMaker(const std::vector<parquet::Field>& fields,
                       const std::vector<parquet::Field>& identifying)
    : sha256_{EVP_MD_CTX_new(), EVP_MD_CTX_free} {
  for (const parquet::Field& field : identifying)
    places_.push_back(std::ranges::find(fields, field.id, &parquet::Field::id) - fields.begin());
  cells_.resize(std::ranges::max(places_) + 1);
  for (std::size_t i = 0; i < cells_.size(); ++i) types_.push_back(fields.at(i).type);
  if (!sha256_ || EVP_DigestInit_ex2(sha256_.get(), EVP_sha256(), nullptr) != 1)
    throw std::bad_alloc{};
}

RowId RowIdMaker::of(Bytes record) {
  for (std::size_t i = 0; i < cells_.size(); ++i) cells_[i] = parquet::take_cell(record, types_[i]);
  RowId id;
  const parquet::Cell& first = cells_[places_.front()];
  std::memcpy(&id.lead, first.value.data(), std::min(first.value.size(), sizeof id.lead));
  rest_.clear();
  if (first.is_null() || parquet::width_of(types_[places_.front()]) == 0) {
    id.lead = __builtin_bswap64(id.lead);
    rest_.append(first.whole);
  } else {
    id.lead ^= std::uint64_t{1} << 63;
    rest_.append('\1');
    rest_.append(first.value.substr(sizeof id.lead));
  }
  for (std::size_t i = 1; i < places_.size(); ++i) rest_.append(cells_[places_[i]].whole);

  // Cells say where they end, so filling up with zeros makes no two equal.
  if (rest_.size() <= sizeof id.rest) {
    std::memcpy(id.rest.data(), rest_.data(), rest_.size());
    return id;
  }
  unsigned char digest[EVP_MAX_MD_SIZE];
  if (EVP_DigestInit_ex2(sha256_.get(), nullptr, nullptr) != 1 ||
      EVP_DigestUpdate(sha256_.get(), rest_.data(), rest_.size()) != 1 ||
      EVP_DigestFinal_ex(sha256_.get(), digest, nullptr) != 1)
    throw std::bad_alloc{};
  std::memcpy(id.rest.data(), digest, sizeof id.rest);
  return id;
}

}  // namespace tailrace::lake
