#include "jobs/sqlite/store_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>

#include "base/byte_reader.h"
#include "base/error.h"
#include "jobs/sqlite/database.h"

namespace tailrace::sqlite {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t application_id = 0x546c7263;  // "Tlrc"
constexpr std::size_t page_bytes = 4096;

std::mutex held_mutex;
std::set<fs::path> held;

[[noreturn]] void throw_in_use(const fs::path& path) {
  throw Error{fmt::format("the store {} is in use by another tailrace process", path.string()),
              Fix{"stop that process; a different feed needs a --store of its own"}};
}

fs::path resolve(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::absolute(path, error);
  if (!error) resolved = fs::weakly_canonical(resolved, error);
  if (!error) return resolved;
  errno = error.value();
  throw_errno(fmt::format("open the store '{}'", path.string()));
}

fs::path beside(fs::path path, std::string_view suffix) { return path += suffix; }

bool is_missing(const fs::path& path) {
  return ::access(path.c_str(), F_OK) != 0 && errno == ENOENT;
}

void remove_if_there(const fs::path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw_errno("remove " + path.string());
}

void lock(const File& file, const fs::path& store) {
  if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno == EWOULDBLOCK) throw_in_use(store);
  throw_errno("lock the store " + store.string());
}

// A store gets its name only once it is whole. So an empty file was truncated, and is never taken
// for a new store, whose feed would deliver everything again.
void create(const fs::path& path) {
  const File folder{path.parent_path(), O_RDONLY | O_DIRECTORY};
  const fs::path draft = beside(path, "-new");
  const File file{draft, O_RDWR | O_CREAT | O_NOFOLLOW, 0600};
  lock(file, path);
  if (!is_missing(path)) return remove_if_there(draft);  // Another process came first.

  if (::ftruncate(file.descriptor(), 0) != 0) throw_errno("write " + file.name());
  Database{draft}.run_script(
      fmt::format("PRAGMA journal_mode = OFF; PRAGMA page_size = {}; PRAGMA application_id = {}",
                  page_bytes, application_id));
  file.sync();
  // SQLite would apply what a removed store left behind to the new one.
  for (const char* suffix : {"-wal", "-shm", "-journal"}) remove_if_there(beside(path, suffix));
  if (::rename(draft.c_str(), path.c_str()) != 0) throw_errno("create " + path.string());
  folder.sync();
}

}  // namespace

StoreFile::StoreFile(const fs::path& path) : path_{resolve(path)} {
  const std::lock_guard guard{held_mutex};
  if (held.contains(path_)) throw_in_use(path_);
  if (is_missing(path_)) create(path_);
  File file{path_, O_RDWR};
  lock(file, path_);
  check_header(file);
  locked_ = std::move(file);
  held.insert(path_);
}

StoreFile::~StoreFile() {
  const std::lock_guard guard{held_mutex};
  locked_.reset();
  held.erase(path_);
}

bool StoreFile::has_log() const { return !is_missing(beside(path_, "-wal")); }

// From "Database File Format" on sqlite.org:
//
//   offset  size  field
//   0       16    "SQLite format 3" and a NUL
//   68      4     application id, big-endian
//
// Read here because SQLite may write to a file, to recover it, before it answers any question.
void StoreFile::check_header(const File& file) const {
  constexpr Bytes magic{"SQLite format 3\0", 16};
  std::array<char, page_bytes> page{};
  const std::size_t size = file.read_at(0, page.data(), page.size());
  if (size == 0) throw_corrupt(path_, "it is empty");

  ByteReader header{{page.data(), page.size()}};
  if (header.bytes(magic.size()) != magic) throw_corrupt(path_, "it is not an SQLite database");
  // A full disk may stop a merge of the log in mid-page, and then the log still has that page.
  if (size < page.size() || (file.size() % page_bytes != 0 && !has_log())) {
    throw_corrupt(path_, "it is cut off");
  }
  header.skip(68 - magic.size());
  if (header.uint_be(4) != application_id) {
    throw Error{fmt::format("{} is not a tailrace store: it is another program's SQLite database, "
                            "or its header is corrupt",
                            path_.string()),
                Fix{"name another file with --store, or restore this one from a copy"}};
  }
}

}  // namespace tailrace::sqlite
