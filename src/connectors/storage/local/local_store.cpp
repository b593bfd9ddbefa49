#include "connectors/storage/local/local_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"
#include "base/io/folders.h"
#include "base/text/text.h"
#include "connectors/storage/file_names.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

// The disk starts on a file's bytes once this many are waiting, so that the commit finds little
// left to sync.
constexpr std::uint64_t writeback_bytes = 2 << 20;

// A staged file is `.tailrace-JOB-EPOCH-RANDOM-TOPIC.tmp`. A marker has an empty topic.
constexpr std::string_view staging_prefix = ".tailrace-";
constexpr std::string_view staging_suffix = ".tmp";
constexpr std::size_t staging_ids = 3;
// Outside a job's run, a small file is written as `.NAME.RANDOM.tailrace-tmp`, and then renamed.
constexpr std::string_view temporary_suffix = ".tailrace-tmp";
// Another process's `abandon` may take a temporary file away from under us.
constexpr int max_temporary_tries = 5;

bool is_there(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) == 0) return true;
  if (errno != ENOENT) throw_errno("examine " + path.string());
  return false;
}

void remove_file(const fs::path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw_errno("remove " + path.string());
}

// Calls `visit` until it returns false. A consumer may have removed the folder.
void for_each_entry(const fs::path& folder, auto visit) {
  std::error_code error;
  for (fs::directory_iterator at{folder, error}, end; at != end; at.increment(error)) {
    if (!visit(*at)) return;
  }
  errno = error.value();
  if (error && errno != ENOENT) throw_errno("list " + folder.string());
}

// False if `to` exists.
bool rename_without_replacing(const fs::path& from, const fs::path& to) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno == EEXIST) return false;
  if (errno == EINVAL) {  // NFS has no such flag.
    if (is_there(to)) return false;
    if (::rename(from.c_str(), to.c_str()) == 0) return true;
  }
  throw_errno(fmt::format("rename {} to {}", from.string(), to.string()));
}

// The same, but of two that race only one wins on NFS too. It may leave `from` as well.
bool claim_name(const fs::path& from, const fs::path& to) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno == EINVAL && ::link(from.c_str(), to.c_str()) == 0) return true;
  if (errno == EEXIST) return false;
  throw_errno(fmt::format("rename {} to {}", from.string(), to.string()));
}

bool take_name(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return true;
  throw_errno(fmt::format("rename {} to {}", from.string(), to.string()));
}

void write_durably(const fs::path& path, Bytes contents) {
  const File file{path, O_WRONLY | O_CREAT | O_EXCL};
  file.write_at(0, contents);
  file.sync();
}

// The temporary files for a name, or for all that start with it, start with this.
std::string temporary_stem(const std::string& name) {
  const std::size_t start = name.rfind('/') + 1;
  return name.substr(0, start) + "." + name.substr(start);
}

// Staged files are opened for each use, so that any number can be under way.
File reopen_staged(const fs::path& path) {
  if (!is_there(path)) {
    const bool is_hidden = path.filename().string().starts_with(staging_prefix);
    throw TransientError{path.string() + " was removed before it was committed",
                         Fix{fmt::format("have whatever cleans that folder leave {} files alone",
                                         is_hidden ? ".tailrace-*" : "new")}};
  }
  return File{path, O_WRONLY};
}

class LocalUpload final : public Upload {
 public:
  explicit LocalUpload(fs::path path) : path_{std::move(path)} {
    const File created{path_, O_WRONLY | O_CREAT | O_EXCL};
  }

  void append(Bytes bytes) override {
    const File file = reopen_staged(path_);
    file.write_at(size_, bytes);
    size_ += bytes.size();
    // Whole steps only: a page that is being written cannot take the next line.
    const std::uint64_t steps_end = size_ - size_ % writeback_bytes;
    if (steps_end > written_back_) start_writeback(file, steps_end);
  }

  void finish() override {
    if (size_ > written_back_) start_writeback(reopen_staged(path_), size_);
  }

  std::string ticket() override { return path_.filename(); }

 private:
  // Only a hint: fsync reports any failure.
  void start_writeback(const File& file, std::uint64_t end) {
    ::sync_file_range(file.descriptor(), static_cast<off_t>(written_back_),
                      static_cast<off_t>(end - written_back_), SYNC_FILE_RANGE_WRITE);
    written_back_ = end;
  }

  fs::path path_;
  std::uint64_t size_ = 0;
  std::uint64_t written_back_ = 0;
};

class LocalStore final : public ObjectStore {
 public:
  explicit LocalStore(fs::path root) : root_{std::move(root)} {}

  [[nodiscard]] Traits traits() const override { return {}; }
  [[nodiscard]] std::string place_of(const std::string& name) const override {
    return root_ / name;
  }

  void probe() override {
    make_folders(root_);
    // Always this name, so that one left by a kill goes with the next probe.
    const fs::path path = root_ / ".tailrace-probe.tmp";
    const File file{path, O_WRONLY | O_CREAT | O_NOFOLLOW};
    remove_file(path);
    file.write_at(0, "\n");
  }

  void list(const std::string& stem, const NameVisitor& visit) override {
    const std::string folder = stem.substr(0, stem.rfind('/') + 1);
    for_each_entry(root_ / folder, [&](const fs::directory_entry& entry) {
      const std::string name = folder + entry.path().filename().string();
      std::error_code ignored;
      return !name.starts_with(stem) || visit(entry.is_directory(ignored) ? name + "/" : name);
    });
  }

  std::vector<Unpublished> list_staged() override {
    std::vector<Unpublished> files;
    list(std::string{staging_prefix}, [&](std::string_view name) {
      if (!name.ends_with(staging_suffix)) return true;
      const std::string place = root_ / name;
      name.remove_prefix(staging_prefix.size());
      name.remove_suffix(staging_suffix.size());
      const std::vector<std::string_view> fields = split(name, '-');
      if (fields.size() == staging_ids) files.push_back({place});
      if (fields.size() > staging_ids) {
        files.push_back({place, std::string{fields[staging_ids].begin(), name.end()}});
      }
      return true;
    });
    return files;
  }

  void begin_run(std::uint64_t job_id, std::uint64_t epoch) override {
    job_prefix_ = fmt::format("{}{:016x}-", staging_prefix, job_id);
    epoch_ = epoch;
    make_folders(root_);
  }

  std::unique_ptr<Upload> stage(const std::string& name) override {
    unsynced_folders_.insert(root_);
    return std::make_unique<LocalUpload>(unsynced_files_.emplace_back(new_staging_path(name)));
  }

  Outcome publish(const StagedFile& file) override {
    const fs::path staged = root_ / file.ticket;
    // A run of an earlier epoch may wake, and rename the file between any two of these steps.
    try {
      if (is_there(staged) && show(staged, file.name)) return Outcome::published;
    } catch (const Error&) {
      if (is_there(staged)) throw;
    }
    if (is_there(staged)) return Outcome::taken;
    if (!is_there(root_ / file.name)) return Outcome::gone;
    note_folders_of(file.name);  // The run that renamed it may not have synced.
    return Outcome::published;
  }

  std::unique_ptr<Upload> create(const std::string& name) override {
    const fs::path path = root_ / name;
    make_folders(path.parent_path());
    auto upload = std::make_unique<LocalUpload>(path);
    unsynced_files_.push_back(path);
    unsynced_folders_.insert(path.parent_path());
    return upload;
  }

  std::optional<std::string> read(const std::string& name, std::uint64_t offset,
                                  std::size_t size) override {
    const fs::path path = root_ / name;
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT) return std::nullopt;
    const File file = File::adopt(descriptor, path.string());
    const std::uint64_t end = file.size();
    std::string bytes(std::min<std::uint64_t>(size, end - std::min(offset, end)), '\0');
    bytes.resize(file.read_at(offset, bytes.data(), bytes.size()));
    return bytes;
  }

  bool put(const std::string& name, Bytes contents) override {
    if (job_prefix_.empty()) return write_beside(name, contents, claim_name);
    // A job's file is staged where `discard` finds it.
    const fs::path staged = new_staging_path(name);
    write_durably(staged, contents);
    if (show(staged, name)) return true;
    remove_file(staged);
    return false;
  }

  void replace(const std::string& name, Bytes contents) override {
    write_beside(name, contents, take_name);
  }

  void remove(const std::string& name) override {
    std::erase(unsynced_files_, (root_ / name).string());
    remove_file(root_ / name);
  }

  void abandon(const std::string& stem) override {
    list(temporary_stem(stem), [&](const std::string& name) {
      if (name.ends_with(temporary_suffix)) remove_file(root_ / name);
      return true;
    });
  }

  // Contents before the names that lead to them.
  void sync() override {
    for (const std::string& path : std::exchange(unsynced_files_, {})) reopen_staged(path).sync();
    for (const fs::path& folder : std::exchange(unsynced_folders_, {})) {
      // A consumer may remove a partition that it has emptied.
      if (is_there(folder)) sync_folder(folder);
    }
  }

  bool discard(std::uint64_t last_epoch, std::span<const std::string>) override {
    bool found = false;
    list(job_prefix_, [&](const std::string& name) {
      const auto epoch = epoch_of(name);
      if (!epoch || *epoch > last_epoch) return true;
      remove_file(root_ / name);
      found = true;
      return true;
    });
    return found;
  }

 private:
  [[nodiscard]] fs::path new_staging_path(const std::string& name) const {
    return root_ / fmt::format("{}{}-{}-{}{}", job_prefix_, epoch_, random_id(),
                               topic_in(name).value_or(""), staging_suffix);
  }

  bool write_beside(const std::string& name, Bytes contents,
                    bool (*rename)(const fs::path&, const fs::path&)) {
    const fs::path target = root_ / name;
    unsynced_folders_.insert(target.parent_path());
    for (int tries = 1;; ++tries) {
      make_folders(target.parent_path());
      const fs::path temporary =
          root_ / fmt::format("{}.{}{}", temporary_stem(name), random_id(), temporary_suffix);
      try {
        write_durably(temporary, contents);
        const bool is_shown = rename(temporary, target);
        remove_file(temporary);
        return is_shown;
      } catch (const Error&) {
        if (::unlink(temporary.c_str()) == 0 || tries == max_temporary_tries) throw;
      }
    }
  }

  // Of a name that starts with `job_prefix_`.
  [[nodiscard]] std::optional<std::uint64_t> epoch_of(std::string_view name) const {
    return parse_number<std::uint64_t>(split(name.substr(job_prefix_.size()), '-').front());
  }

  // False if the name is taken.
  bool show(const fs::path& staged, const std::string& name) {
    const fs::path target = root_ / name;
    make_folders(target.parent_path());
    note_folders_of(name);
    return rename_without_replacing(staged, target);
  }

  void note_folders_of(const std::string& name) {
    for (fs::path folder = fs::path{name}.parent_path(); !folder.empty();
         folder = folder.parent_path()) {
      unsynced_folders_.insert(root_ / folder);
    }
    unsynced_folders_.insert(root_);
  }

  fs::path root_;
  std::string job_prefix_;
  std::uint64_t epoch_ = 0;
  std::vector<std::string> unsynced_files_;
  // Deepest first, so that a file's new name is durable before the loss of its old one.
  std::set<fs::path, std::greater<>> unsynced_folders_;
};

}  // namespace

std::unique_ptr<ObjectStore> make_local_store(fs::path folder) {
  return std::make_unique<LocalStore>(std::move(folder));
}

}  // namespace tailrace
