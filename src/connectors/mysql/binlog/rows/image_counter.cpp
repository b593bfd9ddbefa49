#include "connectors/mysql/binlog/rows/image_counter.h"

#include "connectors/mysql/binlog/rows/whole_images.h"

namespace tailrace::mysql::binlog {
namespace {

constexpr std::size_t max_decoders = 256;

// With no column in its schema, a decoder steps over every value.
TableLayout layout_for_skipping(TableMap map) {
  TableLayout layout{.schema = std::make_shared<const TableSchema>(), .flavor = map.flavor};
  for (MappedColumn& mapped : map.columns) {
    mapped.labels = {};
    layout.columns.push_back({.mapped = std::move(mapped),
                              .slot = layout.columns.size(),
                              .is_wanted = false,
                              .may_be_absent = true});
  }
  return layout;
}

}  // namespace

RowDecoder& ImageCounter::decoder_for(Bytes description, const LogFormat& format) {
  if (format != format_ || decoders_.size() > max_decoders) decoders_.clear();
  format_ = format;
  if (const auto found = decoders_.find(description); found != decoders_.end()) {
    return found->second;
  }
  TableLayout layout = layout_for_skipping(parse_table_map(description, format));
  return decoders_.try_emplace(std::string{description}, std::move(layout)).first->second;
}

std::uint64_t ImageCounter::count(Bytes description, const LogFormat& format,
                                  const Event& rows) try {
  const RowsKind kind = rows_kind(rows.header.type).value();
  RowDecoder& decoder = decoder_for(description, format);
  nulls_.resize(decoder.slots());
  Arena& arena = arena_ ? *arena_ : arena_.emplace();
  arena.reset();
  ByteReader images{whole_images(kind, rows.body, decoder, arena).images};
  std::uint64_t count = 0;
  // Images without columns would take no bytes, and never end.
  for (; !images.empty() && decoder.slots() != 0; ++count) {
    const ByteReader before = images;
    decoder.read(images, nulls_, arena);
    if (!kind.partial_json) continue;
    decoder.read_partial(before, images, nulls_, arena);
    ++count;
  }
  return count;
} catch (const DecodeError&) {
  return 0;
}

}  // namespace tailrace::mysql::binlog
