#include "sink/file/local_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sink/storage/file_names.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

// The disk starts on a file's bytes once this many are waiting, so that the commit finds little
// left to sync.
constexpr std::uint64_t writeback_bytes = 2 << 20;

bool is_there(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) == 0) return true;
  if (errno != ENOENT) throw_errno("examine " + path.string());
  return false;
}

void remove_file(const fs::path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw_errno("remove " + path.string());
}

void sync_folder(const fs::path& folder) { File{folder, O_RDONLY | O_DIRECTORY}.sync(); }

void make_folders(const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_directory(folder, ignored)) return;
  make_folders(folder.parent_path());
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) {
    throw_errno("create the folder " + folder.string());
  }
  if (!fs::is_directory(folder, ignored)) {
    throw Error{folder.string() + " is not a folder", Fix{"move it away, or choose another path"}};
  }
  sync_folder(folder.parent_path());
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

// Staged files are opened for each use, so that any number can be under way.
File reopen_staged(const fs::path& path) {
  if (!is_there(path)) {
    throw TransientError{path.string() + " was removed before it was committed",
                         Fix{"have whatever cleans that folder leave .tailrace-* files alone"}};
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

  std::string finish() override {
    if (size_ > written_back_) start_writeback(reopen_staged(path_), size_);
    return path_.filename();
  }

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

  void begin_run(std::uint64_t job_id, std::uint64_t epoch) override {
    job_prefix_ = fmt::format(".tailrace-{:016x}-", job_id);
    epoch_ = epoch;
    make_folders(root_);
  }

  std::unique_ptr<Upload> stage(const std::string&) override {
    unsynced_folders_.insert(root_);
    return std::make_unique<LocalUpload>(unsynced_files_.emplace_back(new_staging_path()));
  }

  Outcome publish(const StagedFile& file) override {
    const fs::path staged = root_ / file.ticket;
    // A run that has been succeeded may wake, and rename it between any two of these steps.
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

  void put(const std::string& name, Bytes contents) override {
    const fs::path staged = new_staging_path();
    const File file{staged, O_WRONLY | O_CREAT | O_EXCL};
    file.write_at(0, contents);
    file.sync();
    if (!show(staged, name)) remove_file(staged);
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
    std::error_code error;
    for (fs::directory_iterator at{root_, error}, end; at != end; at.increment(error)) {
      const auto epoch = epoch_of(at->path().filename().string());
      if (!epoch || *epoch > last_epoch) continue;
      remove_file(at->path());
      found = true;
    }
    errno = error.value();
    if (error) throw_errno("list " + root_.string());
    return found;
  }

 private:
  [[nodiscard]] fs::path new_staging_path() const {
    return root_ / fmt::format("{}{}-{}.tmp", job_prefix_, epoch_, random_id());
  }

  // Nothing unless this job staged the file.
  [[nodiscard]] std::optional<std::uint64_t> epoch_of(std::string_view name) const {
    if (!name.starts_with(job_prefix_)) return std::nullopt;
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
