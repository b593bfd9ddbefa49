#include "lake/index/run.h"

#include <fcntl.h>
#include <libdeflate.h>

#include <algorithm>
#include <cerrno>

#include "connectors/storage/file_names.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace::lake {
namespace {

namespace fs = std::filesystem;

static_assert(sizeof(RunBlock) == 4096);
constexpr std::size_t blocks_in_a_write = 64;
constexpr int run_version = 1;

// It also tells a block from those of other places and runs.
std::uint32_t checksum_of(const fs::path& path, std::uint64_t number, const void* bytes,
                          std::size_t size) {
  const std::string_view name =
      std::string_view{path.native()}.substr(path.native().rfind('/') + 1);
  const std::uint32_t seed =
      libdeflate_crc32(static_cast<std::uint32_t>(number), name.data(), name.size());
  return libdeflate_crc32(seed, bytes, size);
}

// Only a lack of descriptors is not the file's fault.
auto on_run(const fs::path& path, auto use) try { return use(); } catch (const TransientError&) {
  throw;
} catch (const std::exception&) {
  throw DamagedRun{path};
}

fs::path new_run_path(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  errno = error.value();
  if (error) throw_errno("create the folder " + folder.string());
  return folder / (random_id() + ".run");
}

}  // namespace

Run Run::read(const fs::path& path) {
  return on_run(path, [&] {
    const File file{path, O_RDONLY};
    std::array<std::uint32_t, 2> end{};
    const std::uint64_t size = file.size();
    if (size < sizeof end) throw DamagedRun{path};
    std::ignore = file.read_at(size - sizeof end, reinterpret_cast<char*>(end.data()), sizeof end);
    if (end[0] > size - sizeof end) throw DamagedRun{path};
    std::string text(end[0], '\0');
    std::ignore = file.read_at(size - sizeof end - text.size(), text.data(), text.size());
    if (checksum_of(path, 0, text.data(), text.size()) != end[1]) throw DamagedRun{path};

    const boost::json::value head = stored::parse_json(text);
    if (head.at("version") != run_version) throw DamagedRun{path};
    Run run{.path = path,
            .identity = stored::member<std::string>(head, "identity"),
            .entries = stored::member<std::uint64_t>(head, "entries"),
            .least_lead = stored::member<std::uint64_t>(head, "least"),
            .greatest_lead = stored::member<std::uint64_t>(head, "greatest")};
    for (const boost::json::value& covered : head.at("files").as_array())
      run.files.push_back(
          {stored::text_of(covered.at(0)), covered.at(1).to_number<std::uint64_t>()});
    return run;
  });
}

RunWriter::RunWriter(const fs::path& folder)
    : run_{.path = new_run_path(folder)}, file_{run_.path, O_WRONLY | O_CREAT | O_EXCL, 0600} {}

void RunWriter::add(const IndexEntry& entry) {
  const std::size_t place = run_.entries++ % RunBlock::capacity;
  if (place == 0) {
    if (blocks_.size() == blocks_in_a_write) flush();
    blocks_.emplace_back();
  }
  blocks_.back().entries[place] = entry;
  if (run_.entries == 1) run_.least_lead = entry.id.lead;
  run_.greatest_lead = entry.id.lead;
}

void RunWriter::flush() {
  const std::uint64_t offset = blocks_written_ * sizeof(RunBlock);
  for (RunBlock& block : blocks_)
    block.checksum[0] = checksum_of(run_.path, blocks_written_++, &block, sizeof block.entries);
  file_.write_at(
      offset, {reinterpret_cast<const char*>(blocks_.data()), blocks_.size() * sizeof(RunBlock)});
  blocks_.clear();
}

Run RunWriter::finish(std::string identity, std::vector<Run::Covered> files) {
  flush();
  run_.identity = std::move(identity);
  run_.files = std::move(files);
  boost::json::array covered;
  for (const auto& [path, rows] : run_.files) covered.push_back(boost::json::array{path, rows});
  std::string text = boost::json::serialize(boost::json::object{{"version", run_version},
                                                                {"identity", run_.identity},
                                                                {"files", std::move(covered)},
                                                                {"entries", run_.entries},
                                                                {"least", run_.least_lead},
                                                                {"greatest", run_.greatest_lead}});
  const std::array end{static_cast<std::uint32_t>(text.size()),
                       checksum_of(run_.path, 0, text.data(), text.size())};
  text.append(reinterpret_cast<const char*>(end.data()), sizeof end);
  file_.write_at(blocks_written_ * sizeof(RunBlock), text);
  return std::move(run_);
}

RunReader::RunReader(const Run& run)
    : run_{&run}, file_{on_run(run.path, [&] {
        return File{run.path, O_RDONLY};
      })} {}

void RunReader::load(std::uint64_t number) {
  const std::size_t size = on_run(run_->path, [&] {
    return file_.read_at(number * sizeof block_, reinterpret_cast<char*>(&block_), sizeof block_);
  });
  if (size != sizeof block_ ||
      block_.checksum[0] != checksum_of(run_->path, number, &block_, sizeof block_.entries))
    throw DamagedRun{run_->path};
  held_ = number;
}

std::uint64_t RunReader::seek(const RowId& id, std::uint64_t from) {
  constexpr std::size_t capacity = RunBlock::capacity;
  const std::uint64_t blocks = (run_->entries + capacity - 1) / capacity;
  const auto end_of = [&](std::uint64_t block) {
    return std::min((block + 1) * capacity, run_->entries);
  };
  const auto is_before = [&](std::uint64_t block) { return at(end_of(block) - 1).id < id; };
  std::uint64_t low = from / capacity;
  std::uint64_t high = low;
  for (std::uint64_t stride = 1; high < blocks && is_before(high); stride *= 2) {
    low = high + 1;
    high = std::min(high + stride, blocks);
  }
  while (low < high) {
    const std::uint64_t middle = low + (high - low) / 2;
    is_before(middle) ? low = middle + 1 : high = middle;
  }
  if (low == blocks) return run_->entries;
  from = std::max(from, low * capacity);
  const IndexEntry* first = &at(from);
  if (first->id >= id) return from;
  const IndexEntry* last = first + (end_of(low) - from);
  return from + (std::ranges::lower_bound(first, last, id, {}, &IndexEntry::id) - first);
}

}  // namespace tailrace::lake
