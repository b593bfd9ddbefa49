#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/digest.h"
#include "copy/verify/lake/row_log.h"
#include "lake/table/layout.h"

namespace tailrace::migrate {

// Why a table in the lake cannot hold the source's rows, or nothing. The order of its columns does
// not count.
[[nodiscard]] std::string misfit_of(const lake::Layout& source, const lake::Layout& lake);

// Gives the key and the hash of a record, the same in any order of its fields.
class RecordHasher {
 public:
  struct Hashed {
    Bytes key;  // Valid until the next call.
    RowHash hash = 0;
  };

  // Records are of `given`, which has the fields of `source`. `hmac` outlives this.
  RecordHasher(const lake::Layout& source, const lake::Layout& given, const Hmac& hmac);

  [[nodiscard]] Hashed of(Bytes record);

 private:
  const Hmac* hmac_;
  std::vector<parquet::Type> types_;    // Of `given`.
  std::vector<std::size_t> row_order_;  // These two are indexes into that.
  std::vector<std::size_t> key_order_;
  std::vector<Bytes> cells_;
  Buffer joined_;
};

// A RecordHasher's key as a JSON array. The values of `redacted` fields are left out.
[[nodiscard]] std::string shown_key(const lake::Layout& source, Bytes key,
                                    const std::set<std::string>& redacted = {});

}  // namespace tailrace::migrate
