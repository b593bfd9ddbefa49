#include "feed/cascade/origin_counter.h"

#include "change/packed_row.h"

namespace tailrace {
namespace {

Row copy_of_row(Row row, std::string& packed, std::vector<Value>& values) {
  packed = pack(row);
  values.resize(row.size());
  unpack(packed, values);
  return values;
}

}  // namespace

const Change& OriginCounter::count(const Change& row, bool is_derived) {
  counted_ = row;
  counted_origin_ = *row.origin;
  counted_origin_.row_in_transaction += derived_rows_;
  counted_.origin = &counted_origin_;
  const bool is_first_half = row.is_half_of_update && row.kind == Change::Kind::remove;
  if (is_derived && !is_first_half) ++derived_rows_;
  return counted_;
}

// An image that the change does not have may point to an earlier row's bytes.
void OriginCounter::hold(const Change& row, const Stamp& stamp) {
  const auto image = [&](Row values, Change::Kind without) {
    return row.kind != without || row.is_half_of_update ? values : Row{};
  };
  origin_ = *row.origin;
  position_ = stamp.position;
  held_ = {row, {stamp.updated, position_}};
  held_.row.origin = &origin_;
  held_.row.before = copy_of_row(image(row.before, Change::Kind::insert), packed_before_, before_);
  held_.row.after = copy_of_row(image(row.after, Change::Kind::remove), packed_after_, after_);
  holds_ = true;
}

const OriginCounter::Held& OriginCounter::release(bool is_last) {
  holds_ = false;
  origin_.ends_transaction = is_last;
  return held_;
}

}  // namespace tailrace
