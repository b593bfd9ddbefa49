#include "base/sorted/run.h"

#include <fcntl.h>

#include <algorithm>

#include "base/digest.h"

namespace tailrace::sorted {
namespace {

constexpr std::size_t block_bytes = 4 << 10;
constexpr std::size_t write_bytes = 256 << 10;
constexpr std::size_t word_bytes = sizeof(std::uint32_t);
constexpr std::size_t entries_per_offset = 16;
constexpr std::size_t kept_upper_blocks = 61;

void append_raw(Buffer& out, auto number) {
  out.append({reinterpret_cast<const char*>(&number), sizeof number});
}

File open_run(const std::filesystem::path& path, std::uint64_t size) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) != size) throw Damaged{path};
  return {path, O_RDONLY};
}

}  // namespace

RunWriter::RunWriter(const std::filesystem::path& path)
    : file_{path, O_WRONLY | O_CREAT | O_EXCL, 0600}, levels_(1) {}

void RunWriter::add(std::size_t level, const Entry& entry) {
  if (level == levels_.size()) levels_.emplace_back();
  // With two entries in each block, the tree gets narrower however long the keys are.
  if (levels_[level].block.size() >= block_bytes && (level == 0 || levels_[level].entries > 1))
    close_block(level);
  Level& open = levels_[level];
  if (open.block.empty()) open.block.append(static_cast<char>(level));
  open.last_entry = open.block.size();
  if (open.entries++ % entries_per_offset == 0)
    append_raw(open.offsets, static_cast<std::uint32_t>(open.last_entry - 1));
  entry.append_to(open.block);
}

void RunWriter::close_block(std::size_t level) {
  Level closed = std::move(levels_[level]);
  Buffer place;
  append_packed(place, write_block(closed));
  append_packed(place, closed.block.size());
  ByteReader last{closed.block.view().substr(closed.last_entry)};
  add(level + 1, {Entry::read(last).key, place.view()});
  closed.block.clear();
  closed.offsets.clear();
  levels_[level] = {std::move(closed.block), std::move(closed.offsets)};
}

std::uint64_t RunWriter::write_block(Level& level) {
  Buffer& block = level.block;
  if (block.empty()) block.append('\0');
  block.append(level.offsets.view());
  append_raw(block, static_cast<std::uint32_t>(level.offsets.size() / word_bytes));
  if (unwritten_.size() >= write_bytes) {
    file_.write_at(written_, unwritten_.view());
    written_ += unwritten_.size();
    unwritten_.clear();
  }
  const std::uint64_t offset = written_ + unwritten_.size();
  append_raw(block, crc32_of(block.view()));
  unwritten_.append(block.view());
  return offset;
}

std::uint64_t RunWriter::finish() {
  for (std::size_t level = 0; level + 1 < levels_.size(); ++level) close_block(level);
  append_raw(unwritten_, write_block(levels_.back()));
  file_.write_at(written_, unwritten_.view());
  file_.sync();
  return written_ + unwritten_.size();
}

RunCursor::RunCursor(const std::filesystem::path& path, std::uint64_t size)
    : file_{open_run(path, size)}, size_{size} {
  std::uint64_t offset = 0;
  const std::uint64_t end = size - sizeof offset;
  std::ignore = file_.read_at(end, reinterpret_cast<char*>(&offset), sizeof offset);
  Block& root = blocks_.emplace_back(1).front();
  load(root, offset, end - offset);
  path_.resize(1 + static_cast<std::size_t>(root.bytes.view()[0]));
  path_[0].block = &root;
  for (std::size_t depth = 1; depth < path_.size(); ++depth)
    blocks_.emplace_back(depth + 1 == path_.size() ? 1 : kept_upper_blocks);
}

void RunCursor::load(Block& block, std::uint64_t offset, std::uint64_t size) {
  if (block.offset == offset) return;
  block.offset = UINT64_MAX;
  block.bytes.clear();
  if (size > size_ || size <= 2 * word_bytes) throw Damaged{file_.name()};
  char* const room = block.bytes.room(size);
  block.bytes.advance_to(room + file_.read_at(offset, room, size));
  if (block.bytes.size() != size) throw Damaged{file_.name()};
  const Bytes content = block.bytes.view().substr(1, size - 1 - 2 * word_bytes);
  ByteReader end{block.bytes.view().substr(size - 2 * word_bytes)};
  const std::size_t offsets_bytes = end.u32le() * word_bytes;
  if (end.u32le() != crc32_of({room, size - word_bytes})) throw Damaged{file_.name()};
  block.entries = content.substr(0, content.size() - offsets_bytes);
  block.offsets = content.substr(block.entries.size());
  block.offset = offset;
}

void RunCursor::enter_child(std::size_t depth) {
  ByteReader place{path_[depth].entry.value.value()};
  const std::uint64_t offset = place.packed();
  std::vector<Block>& kept = blocks_[depth + 1];
  Block& child = kept[offset % kept.size()];
  load(child, offset, place.packed());
  path_[depth + 1] = {.block = &child, .rest = ByteReader{child.entries}};
}

bool RunCursor::Place::next() {
  if (rest.empty()) return false;
  entry = Entry::read(rest);
  return true;
}

bool RunCursor::Place::seek(Bytes key) {
  const auto from = [&](std::size_t index) {
    return block->entries.substr(ByteReader{block->offsets.substr(index * word_bytes)}.u32le());
  };
  std::size_t low = 0;
  for (std::size_t high = block->offsets.size() / word_bytes; high - low > 1;) {
    const std::size_t middle = (low + high) / 2;
    (ByteReader{from(middle)}.packed_bytes() <= key ? low : high) = middle;
  }
  rest = ByteReader{low == 0 ? block->entries : from(low)};
  while (next()) {
    if (entry.key >= key) return true;
  }
  return false;
}

const Entry* RunCursor::seek(Bytes key) {
  for (std::size_t depth = 0; path_[depth].seek(key); ++depth) {
    if (depth + 1 == path_.size()) return &path_[depth].entry;
    enter_child(depth);
  }
  return nullptr;
}

const Entry* RunCursor::next() {
  std::size_t depth = path_.size() - 1;
  while (!path_[depth].next()) {
    if (depth-- == 0) return nullptr;
  }
  for (; depth + 1 < path_.size(); ++depth) {
    enter_child(depth);
    std::ignore = path_[depth + 1].next();
  }
  return &path_.back().entry;
}

}  // namespace tailrace::sorted
