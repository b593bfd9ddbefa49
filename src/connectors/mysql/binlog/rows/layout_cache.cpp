#include "connectors/mysql/binlog/rows/layout_cache.h"

#include <libdeflate.h>

namespace tailrace::mysql::binlog {
namespace {

constexpr std::size_t max_entries = 20'000;

}  // namespace

LayoutCache::Entry& LayoutCache::find(Bytes description, std::uint64_t table_id,
                                      const LogFormat& format, const std::string& file,
                                      std::uint64_t offset) {
  if (format != format_ || entries_.size() > max_entries) {
    clear();
    format_ = format;
  }
  if (last_ == nullptr || last_->description != description) last_ = &entry_of(description);
  if (!last_->decoder || (last_->table_id != table_id && !last_->has_names)) {
    refresh(*last_, {file, offset});
  }
  last_->table_id = table_id;
  return *last_;
}

LayoutCache::Entry& LayoutCache::entry_of(Bytes description) {
  if (const auto found = entries_.find(description); found != entries_.end()) return found->second;
  Entry entry{.description = std::string{description}, .table = parse_table_name(description)};
  const std::string name = entry.table.text();
  entry.name_digest = libdeflate_crc32(0, name.data(), name.size()) & 0xffff;
  return entries_.emplace(description, std::move(entry)).first->second;
}

void LayoutCache::refresh(Entry& entry, const FileCoordinate& coordinate) {
  const auto revision = [&]() -> std::uint64_t {
    if (entry.has_names || options_.definitions == nullptr) return 0;
    return options_.definitions->confirm(entry.table, coordinate);
  };
  if ((entry.decoder || entry.failure) && entry.revision == revision()) return;

  entry.decoder.reset();
  entry.failure.reset();
  try {
    const TableMap map = parse_table_map(entry.description, format_);
    entry.has_names = map.is_full;
    if (options_.definitions != nullptr) options_.definitions->check(map);
    entry.revision = revision();
    TableLayout layout = lay_out(map, options_.definitions, coordinate, options_.filter);
    if (map.flavor == Flavor::mariadb) {
      mark_dispensable(
          layout,
          options_.definitions != nullptr ? options_.definitions->latest(map.name) : nullptr,
          options_.filter, options_.computes_generated);
    }
    entry.decoder.emplace(std::move(layout));
  } catch (const DecodeError& error) {
    entry.failure = error;
  }
}

void LayoutCache::clear() {
  entries_.clear();
  last_ = nullptr;
}

void LayoutCache::forget(const TableName& table) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.table.is_within(table); });
  last_ = nullptr;
}

}  // namespace tailrace::mysql::binlog
