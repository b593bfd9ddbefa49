#include "base/sorted/run.h"

#include <fcntl.h>

#include <algorithm>

#include "base/digest.h"

namespace tailrace::sorted {
namespace {

constexpr std::size_t block_bytes = 4 << 10;
constexpr std::size_t write_bytes = 256 << 10;
constexpr std::size_t checksum_bytes = sizeof(std::uint32_t);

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
  ++open.entries;
  entry.append_to(open.block);
}

void RunWriter::close_block(std::size_t level) {
  Buffer block = std::move(levels_[level].block);
  Buffer place;
  append_packed(place, write_block(block));
  append_packed(place, block.size());
  ByteReader last{block.view().substr(levels_[level].last_entry)};
  add(level + 1, {Entry::read(last).key, place.view()});
  block.clear();
  levels_[level] = {std::move(block)};
}

std::uint64_t RunWriter::write_block(Buffer& block) {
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
  Buffer& root = levels_.back().block;
  if (root.empty()) root.append('\0');
  append_raw(unwritten_, write_block(root));
  file_.write_at(written_, unwritten_.view());
  file_.sync();
  return written_ + unwritten_.size();
}

RunCursor::RunCursor(const std::filesystem::path& path, std::uint64_t size)
    : file_{open_run(path, size)}, size_{size}, path_(1) {
  std::uint64_t root = 0;
  const std::uint64_t end = size - sizeof root;
  std::ignore = file_.read_at(end, reinterpret_cast<char*>(&root), sizeof root);
  load(path_[0], root, end - root);
  path_.resize(1 + static_cast<std::size_t>(path_[0].bytes.view()[0]));
}

void RunCursor::load(Block& block, std::uint64_t offset, std::uint64_t size) {
  block.at = 0;
  if (block.offset == offset) return;
  block.offset = UINT64_MAX;
  block.entries.clear();
  block.bytes.clear();
  if (size > size_ || size <= checksum_bytes) throw Damaged{file_.name()};
  char* const room = block.bytes.room(size);
  block.bytes.advance_to(room + file_.read_at(offset, room, size));
  const Bytes content{room, size - checksum_bytes};
  if (block.bytes.size() != size ||
      ByteReader{block.bytes.view().substr(content.size())}.u32le() != crc32_of(content))
    throw Damaged{file_.name()};
  for (ByteReader in{content.substr(1)}; !in.empty();) block.entries.push_back(Entry::read(in));
  block.offset = offset;
}

void RunCursor::load_child(std::size_t depth) {
  ByteReader place{path_[depth].entries[path_[depth].at].value.value()};
  const std::uint64_t offset = place.packed();
  load(path_[depth + 1], offset, place.packed());
}

const Entry* RunCursor::seek(Bytes key) {
  for (std::size_t depth = 0;; ++depth) {
    Block& block = path_[depth];
    block.at =
        std::ranges::lower_bound(block.entries, key, {}, &Entry::key) - block.entries.begin();
    if (block.at == block.entries.size()) return nullptr;
    if (depth + 1 == path_.size()) return &block.entries[block.at];
    load_child(depth);
  }
}

const Entry* RunCursor::next() {
  std::size_t depth = path_.size() - 1;
  while (++path_[depth].at >= path_[depth].entries.size()) {
    if (depth-- == 0) return nullptr;
  }
  for (; depth + 1 < path_.size(); ++depth) load_child(depth);
  return &path_.back().entries[path_.back().at];
}

}  // namespace tailrace::sorted
