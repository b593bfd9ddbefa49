#include "source/binlog/layout_cache.h"

#include <libdeflate.h>

namespace tailrace::binlog {
namespace {

constexpr std::size_t max_entries = 20'000;

}  // namespace

LayoutCache::Entry& LayoutCache::find(Bytes description, const LogFormat& format,
                                      const TransactionInfo& in) {
  if (format != format_ || entries_.size() > max_entries) {
    entries_.clear();
    last_ = nullptr;
    format_ = format;
  }
  if (last_ != nullptr && last_->description == description) return *last_;

  auto found = entries_.find(description);
  if (found == entries_.end()) {
    Entry entry{.description = std::string{description}, .table = parse_table_name(description)};
    const std::string name = entry.table.text();
    entry.name_digest = libdeflate_crc32(0, name.data(), name.size()) & 0xffff;
    try {
      entry.decoder.emplace(lay_out(parse_table_map(description, format), options_.definitions,
                                    {in.begin.file, in.end_offset}, options_.filter));
    } catch (const DecodeError& error) {
      entry.failure = error;
    }
    found = entries_.emplace(description, std::move(entry)).first;
  }
  return *(last_ = &found->second);
}

void LayoutCache::forget(const TableName& table) {
  std::erase_if(entries_, [&](const auto& entry) { return within(entry.second.table, table); });
  last_ = nullptr;
}

}  // namespace tailrace::binlog
