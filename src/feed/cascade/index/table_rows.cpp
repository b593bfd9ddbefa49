#include "feed/cascade/index/table_rows.h"

#include <algorithm>

#include "base/sorted/entry_batch.h"
#include "feed/cascade/cascade.h"
#include "feed/cascade/index/stored_value.h"

namespace tailrace {

TableRows::TableRows(IndexStore& store, const IndexedTable& table, SchemaPtr schema,
                     sql::Dialect& dialect)
    : store_{&store}, table_{&table}, schema_{std::move(schema)} {
  for (const IndexedTable::Slot& slot : table.slots)
    columns_.push_back(slot.column.empty() ? no_column : schema_->find(slot.column).value());
  for (const IndexedTable::Link& link : table.links) {
    Finder& finder = finders_.emplace_back(Finder{link.space});
    for (const std::size_t slot : link.slots) finder.columns.push_back(columns_[slot]);
    for (const std::string& name : link.collations)
      finder.collations.push_back(name.empty() ? nullptr : &dialect.collation(name));
  }
  sorted::append_ordered(key_, table.space);
  space_bytes_ = key_.size();
}

bool TableRows::keeps(std::size_t column) const {
  return std::ranges::count(columns_, column) != 0;
}

bool TableRows::are_equal(Row a, Row b, const std::set<std::size_t>& ignored) const {
  return std::ranges::all_of(columns_, [&](std::size_t column) {
    return column == no_column || a[column] == b[column] || ignored.contains(column);
  });
}

bool TableRows::have_same_key(Row a, Row b) const {
  return std::ranges::all_of(schema_->key, [&](std::size_t i) { return a[i] == b[i]; });
}

const TableRows::Finder& TableRows::finder_of(const IndexedTable::Link& link) const {
  return *std::ranges::find(finders_, link.space, &Finder::space);
}

// Without a key, NULLs are left out: so a new column of them changes no row's digest.
Bytes TableRows::key_of(Row row) {
  key_.truncate(space_bytes_);
  for (const std::size_t column : schema_->key) append_indexed_key(key_, row[column]);
  if (!schema_->key.empty()) return key_.view();
  scratch_.clear();
  for (std::size_t slot = 0; slot < columns_.size(); ++slot) {
    if (columns_[slot] == no_column || row[columns_[slot]].is_null()) continue;
    sorted::append_packed(scratch_, slot);
    append_indexed_key(scratch_, row[columns_[slot]]);
  }
  key_.append(store_->digest_of(scratch_.view()));
  return key_.view();
}

Bytes TableRows::utf8_of(const Column& column, Value text) {
  utf8_.clear();
  column.charset.append_utf8(utf8_, text.as_bytes());
  return utf8_.view().substr(0, utf8_.view().find_last_not_of(' ') + 1);
}

// Under NO PAD, InnoDB ignores them if the parent's column is a CHAR. Otherwise they count, and so
// does the padding of a child's CHAR.
bool TableRows::has_same_spaces(const Finder& finder, Row row, std::span<const Column> columns,
                                Row values) {
  const auto spaces_of = [&](const Column& column, Value text) {
    const std::size_t unpadded = utf8_of(column, text).size();
    return utf8_.size() - unpadded;
  };
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const sql::Collation* const collation = finder.collations[i];
    if (collation == nullptr || collation->pads() || columns[i].declared.type == "char") continue;
    const Column& own = schema_->columns[finder.columns[i]];
    const std::string stored = copied_bytes(own, columns[i], row[finder.columns[i]]);
    if (spaces_of(own, Value::of_bytes(stored)) != spaces_of(columns[i], values[i])) return false;
  }
  return true;
}

void TableRows::append_match(Buffer& out, sql::Collation* collation, const Column& column,
                             Value value) {
  const bool is_float = column.type == ColumnType::float32 || column.type == ColumnType::float64;
  if (is_float && value.as_double() == 0) value = Value::of_double(0);  // It may be -0.
  collation != nullptr ? append_indexed_text(out, *collation, utf8_of(column, value), scratch_)
                       : append_indexed_key(out, value);
}

Bytes TableRows::link_values_of(const Finder& finder, Row row) {
  link_values_.clear();
  for (std::size_t i = 0; i < finder.columns.size(); ++i) {
    const std::size_t column = finder.columns[i];
    if (row[column].is_null()) return {};
    append_match(link_values_, finder.collations[i], schema_->columns[column], row[column]);
  }
  return link_values_.view();
}

void TableRows::write_hint(const Finder& finder, Row row, bool is_there) {
  if (std::ranges::any_of(finder.columns, [&](std::size_t i) { return row[i].is_null(); })) return;
  HintWriter& hints = store_->hints();
  for (std::size_t i = 0; i < finder.columns.size(); ++i) {
    const std::size_t column = finder.columns[i];
    if (sql::Collation* const collation = finder.collations[i]) {
      hints.append_text(*collation, utf8_of(schema_->columns[column], row[column]));
    } else {
      append_match(hints.values(), nullptr, schema_->columns[column], row[column]);
    }
  }
  hints.finish(finder.space, key_.view().substr(space_bytes_), is_there);
}

void TableRows::write(Row row, const RowMark& mark, const std::set<std::size_t>& unknown) {
  const Bytes key = key_of(row);
  entry_.clear();
  scratch_.clear();
  append_mark(entry_, mark, *table_);
  Cipher* const cipher = store_->cipher();
  Buffer& plain = cipher != nullptr ? scratch_ : entry_;
  for (const std::size_t column : columns_) {
    if (!unknown.empty() && unknown.contains(column)) {
      plain.append(unknown_value);
    } else {
      append_indexed(plain, column == no_column ? Value{} : row[column]);
    }
  }
  if (cipher != nullptr) cipher->encrypt(entry_, scratch_.view());
  store_->map().put(key, entry_.view());
  if (!table_->has_current_rows) store_->tables.edit(schema_->name).has_current_rows = true;
}

std::optional<Value> TableRows::converted(std::size_t slot, IndexedRow& row) const {
  const std::optional<Value>& old = slot_values_[slot];
  if (!old || old->is_null()) return old;
  const Charset charset = Charset::named(table_->slots[slot].form, Flavor::mysql).value();
  return Value::of_bytes(row.texts.emplace_back(charset.to_utf8(old->as_bytes())));
}

void TableRows::read(Bytes entry, IndexedRow& row) {
  ByteReader in{entry};
  row.mark = read_mark(in, *table_);
  row.bytes.clear();
  Cipher* const cipher = store_->cipher();
  cipher != nullptr ? cipher->decrypt(row.bytes, in.rest()) : row.bytes.append(in.rest());
  row.values.assign(schema_->columns.size(), {});
  row.unknown.clear();
  row.texts.clear();
  slot_values_.resize(columns_.size());
  in = ByteReader{row.bytes.view()};
  for (std::size_t slot = 0; slot < columns_.size(); ++slot) {
    const IndexedTable::Slot& stored = table_->slots[slot];
    ByteReader absent{stored.absent};
    std::optional<Value>& value = slot_values_[slot];
    value = in.empty() && stored.converted_from ? converted(*stored.converted_from, row)
                                                : read_indexed(in.empty() ? absent : in);
    const std::size_t column = columns_[slot];
    if (column == no_column) continue;
    if (value && has_label(schema_->columns[column], *value)) {
      row.values[column] = *value;
    } else {
      row.unknown.insert(column);
    }
  }
}

void TableRows::put(Row row, const RowMark& mark, const std::set<std::size_t>& unknown) {
  write(row, mark, unknown);
  for (const Finder& finder : finders_) write_hint(finder, row, true);
}

void TableRows::erase(Row row) {
  store_->map().erase(key_of(row));
  // Its tombstones go too.
  std::size_t bytes = 2 * (1 + finders_.size()) * (key_.size() + 4);
  for (const std::size_t column : columns_)
    bytes += column != no_column && row[column].has_bytes() ? row[column].as_bytes().size() : 4;
  store_->map().note_obsolete(bytes);
  for (const Finder& finder : finders_) write_hint(finder, row, false);
}

void TableRows::add_to(const IndexedTable::Link& link, Row row) {
  std::ignore = key_of(row);
  write_hint(finder_of(link), row, true);
}

void TableRows::add(Row row, RowMark mark, const std::set<std::size_t>& unknown) {
  if (const IndexedRow* twin = schema_->key.empty() ? find(row) : nullptr) {
    mark.count += twin->mark.count;
    mark.generation = twin->mark.generation;
  }
  put(row, mark, unknown);
}

void TableRows::remove(Row row, std::uint64_t count) {
  IndexedRow* twin = schema_->key.empty() ? find(row) : nullptr;
  if (twin == nullptr || twin->mark.count <= count) return erase(row);
  twin->mark.count -= count;
  write(row, twin->mark, {});
}

void TableRows::update(Row before, Row after, const RowMark& mark,
                       const std::set<std::size_t>& unknown) {
  if (schema_->key.empty()) {
    remove(before, mark.count);
    return add(after, mark);
  }
  write(after, mark, unknown);
  store_->map().note_obsolete(key_.size() + entry_.size());
  for (const Finder& finder : finders_) {
    const bool is_kept = std::ranges::all_of(
        finder.columns, [&](std::size_t column) { return before[column] == after[column]; });
    // A row that a scan has yet to bring may have no hint.
    if (is_kept && !table_->needs_scan()) continue;
    if (!is_kept) write_hint(finder, before, false);
    write_hint(finder, after, true);
  }
}

IndexedRow* TableRows::find(Row row) {
  const std::optional<Bytes> entry = store_->map().find(key_of(row));
  if (!entry) return nullptr;
  read(*entry, found_);
  return &found_;
}

void TableRows::for_each(const std::function<bool(const RowMark&)>& is_wanted, const Use& use) {
  const std::string space{key_.view().substr(0, space_bytes_)};
  IndexedRow row;
  for (std::string from;;) {
    sorted::EntryBatch batch;
    store_->map().scan(space, from, [&](Bytes key, Bytes entry) {
      ByteReader in{entry};
      return !is_wanted(read_mark(in, *table_)) || batch.add(key, entry);
    });
    from = batch.for_each([&](const sorted::Entry& entry) {
      read(entry.value.value(), row);
      use(row);
      return true;
    });
    if (!batch.is_full()) return;
  }
}

// Reads come in batches, since each read after a write has to sort that write in.
void TableRows::for_each_match(const IndexedTable::Link& link, std::span<const Column> columns,
                               Row values, const Use& use) {
  const Finder& finder = finder_of(link);
  Buffer wanted;
  for (std::size_t i = 0; i < values.size(); ++i)
    append_match(wanted, finder.collations[i], columns[i], values[i]);
  Buffer prefix;
  append_hint_prefix(prefix, finder.space, wanted.view());

  sorted::SortedMap& map = store_->map();
  IndexedRow row;
  for (std::string from;;) {
    store_->hints().flush();
    sorted::EntryBatch hints;
    map.scan(prefix.view(), from, [&](Bytes key, Bytes) { return hints.add(key, {}); });
    sorted::EntryBatch rows;
    from = hints.for_each([&](const sorted::Entry& hint) {
      key_.truncate(space_bytes_);
      key_.append(hint.key.substr(prefix.size()));
      const std::optional<Bytes> entry = map.find(key_.view());
      const bool has_room = rows.add(hint.key, entry);
      if (!entry) map.erase(hint.key);
      return has_room;
    });
    rows.for_each([&](const sorted::Entry& entry) {
      if (entry.value) read(*entry.value, row);
      if (entry.value && link_values_of(finder, row.values) == wanted.view() &&
          has_same_spaces(finder, row.values, columns, values))
        use(row);
      return true;
    });
    if (!rows.is_full()) return;
  }
}

}  // namespace tailrace
