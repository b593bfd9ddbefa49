#include "feed/cascade/index/index_store.h"

#include <algorithm>

#include "base/crash_point.h"
#include "base/log.h"
#include "base/sorted/entry_batch.h"
#include "base/text/text.h"
#include "feed/cascade/index/row_mark.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace {
namespace {

constexpr Bytes space_zero{"\0", 1};

std::string start_of(std::uint64_t space) {
  Buffer key;
  sorted::append_ordered(key, space);
  return std::string{key.view()};
}

std::string key_of_table(const TableName& table) {
  return std::string{space_zero} + stored::json::serialize(stored::to_json(table));
}

}  // namespace

IndexStore::IndexStore(const std::filesystem::path& folder, std::uint64_t epoch, IndexState& state)
    : state_{state} {
  if (!state.key.empty()) use_key();
  try {
    map_.emplace(folder, epoch, state.files, sorted::SortedMap::Limits{});
    load();
  } catch (const sorted::Damaged& damage) {
    log::warn("the index of cascades will be built anew, as {}", damage.what());
    tables = {};
    state.files.clear();
    map_.emplace(folder, epoch, state.files, sorted::SortedMap::Limits{});
  }
  hints_.emplace(*map_);
  std::ignore = tables.take_changed();
  keep_live_spaces();
}

void IndexStore::load() {
  map_->scan(space_zero, {}, [&](Bytes key, Bytes value) {
    const Bytes name = key.substr(space_zero.size());
    if (name.empty()) {
      last_space_ = parse_number<std::uint64_t>(value).value();
    } else {
      Buffer plain;
      cipher_ ? cipher_->decrypt(plain, value) : plain.append(value);
      tables.edit(stored::table_of(stored::parse_json(name))) = IndexedTable::parse(plain.view());
    }
    return true;
  });
}

void IndexStore::use_key() {
  cipher_.emplace(from_hex(state_.key).value_or(""));
  hmac_ = Hmac{state_.key};
}

void IndexStore::start_encrypting() {
  state_.key = random_key();
  use_key();
  // Their rows are known by digests that the key changes.
  tables.erase_if([](auto&, const IndexedTable& table) { return table.key.empty(); });
  for (const auto& [name, table] : tables) encrypt_rows(tables.edit(name));
  // More than there can be, so that the files in clear go with the next merge.
  map_->note_obsolete(std::uint64_t{1} << 50);
}

void IndexStore::encrypt_rows(const IndexedTable& table) {
  Buffer encrypted;
  for (std::string from;;) {
    sorted::EntryBatch batch;
    map_->scan(start_of(table.space), from,
               [&](Bytes key, Bytes value) { return batch.add(key, value); });
    from = batch.for_each([&](const sorted::Entry& entry) {
      ByteReader in{entry.value.value()};
      std::ignore = read_mark(in, table);
      encrypted.clear();
      encrypted.append(entry.value->substr(0, entry.value->size() - in.remaining()));
      cipher_.value().encrypt(encrypted, in.rest());
      map_->put(entry.key, encrypted.view());
      return true;
    });
    if (!batch.is_full()) return;
  }
}

// A space that is given out later is live too.
void IndexStore::keep_live_spaces() {
  std::vector<std::uint64_t> live{0};
  for (const auto& [name, table] : tables) {
    live.push_back(table.space);
    for (const IndexedTable::Link& link : table.links) live.push_back(link.space);
  }
  std::ranges::sort(live);
  for (const std::uint64_t space : std::exchange(live_spaces_, live)) {
    if (!std::ranges::binary_search(live, space))
      map_->note_obsolete(map_->bytes_between(start_of(space), start_of(space + 1)));
  }
  map_->keep_only([live = std::move(live), last = last_space_](Bytes key) {
    ByteReader in{key};
    const std::uint64_t space = sorted::read_ordered(in);
    return space > last || std::ranges::binary_search(live, space);
  });
}

void IndexStore::sync() {
  hints_->flush();
  const std::set<TableName> changed = tables.take_changed();
  for (const TableName& name : changed) {
    if (!tables.contains(name)) {
      map_->erase(key_of_table(name));
      continue;
    }
    // It has the values that DDL has given to all rows.
    const std::string plain = tables.at(name).bytes();
    Buffer record;
    cipher_ ? cipher_->encrypt(record, plain) : record.append(plain);
    map_->put(key_of_table(name), record.view());
  }
  if (!changed.empty()) {
    map_->put(space_zero, std::to_string(last_space_));
    keep_live_spaces();
  }
  if (tables.empty()) map_->clear();
  if (std::vector<sorted::RunFile> files = map_->sync(); files != state_.files) {
    state_.files = std::move(files);
    crash_point("index-synced");
  }
}

}  // namespace tailrace
