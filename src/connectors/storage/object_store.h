#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"

namespace tailrace {

// A file that is whole, but that no reader can see yet.
struct StagedFile {
  std::string name;    // The final one, relative to the store's folder.
  std::string ticket;  // What the store needs to publish it, in any later run too.
};

// A file being staged. Destroying it leaves what it wrote to `ObjectStore::discard`.
//
// A store may send it in the background. A failure then comes from a later call, which may be for
// another file.
class Upload {
 public:
  virtual ~Upload() = default;

  virtual void append(Bytes bytes) = 0;
  virtual void finish() = 0;
  // After `finish`: waits until the store has all of a staged file.
  [[nodiscard]] virtual std::string ticket() = 0;
};

// The store takes the login, but will not show this file, which may stay staged.
class Unpublishable : public Error {
 public:
  using Error::Error;
};

// A folder that can hold a file out of sight, then show it all at once. Used from one thread.
// A call that throws may or may not have taken effect.
class ObjectStore {
 public:
  struct Traits {
    // The store cannot list what a job has staged, so `discard` has to be told the names.
    bool needs_names = false;
    // The memory that an unfinished Upload may hold. It holds no descriptor.
    std::size_t upload_bytes = 0;
    // Each call takes a round trip. So a second thread may call `publish`, `put` and `sync` while
    // the first stages other files.
    bool is_remote = false;
  };

  enum class Outcome {
    published,  // Now, or by an earlier call.
    gone,       // It is neither staged nor under its final name.
    taken,      // Someone else's file has its name. Ours stays staged.
  };

  struct Unpublished {
    std::string place;                 // For messages.
    std::optional<std::string> topic;  // As in a file's name, if that can be told.
  };

  static constexpr std::size_t whole_file = SIZE_MAX;  // As the size of a read.

  // Returns whether to go on.
  using NameVisitor = std::function<bool(const std::string& name)>;

  virtual ~ObjectStore() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  // Where `name` is, for messages.
  [[nodiscard]] virtual std::string place_of(const std::string& name) const = 0;

  // Throws unless files can be staged and published. Leaves at most one, whose name is hidden.
  virtual void probe() = 0;

  // Visits, in any order, the names that start with `stem` and are in the same folder. A folder's
  // name ends in a slash.
  virtual void list(const std::string& stem, const NameVisitor& visit) = 0;
  // The data files that any job has staged here, as far as the store can tell.
  [[nodiscard]] virtual std::vector<Unpublished> list_staged() = 0;

  // A new file, without staging: after `finish` this store's calls find it, and after `sync`
  // anyone does. Part of it may be there before. The Upload must not outlive this.
  [[nodiscard]] virtual std::unique_ptr<Upload> create(const std::string& name) = 0;
  // Up to `size` bytes: fewer only at the file's end. Nothing if there is no such file.
  [[nodiscard]] virtual std::optional<std::string> read(const std::string& name,
                                                        std::uint64_t offset, std::size_t size) = 0;
  // Shows a small file in one step, unless one of that name is there. Returns whether it did.
  virtual bool put(const std::string& name, Bytes contents) = 0;
  // Shows a small file in one step, in the place of any other.
  virtual void replace(const std::string& name, Bytes contents) = 0;
  // The file need not be there.
  virtual void remove(const std::string& name) = 0;
  // Drops, as far as the store can tell, what the calls above left out of sight when they were
  // killed, for the names that start with `stem`.
  virtual void abandon(const std::string& stem) = 0;

  // Says on whose behalf files are staged and put from now on.
  virtual void begin_run(std::uint64_t job_id, std::uint64_t epoch) = 0;

  [[nodiscard]] virtual std::unique_ptr<Upload> stage(const std::string& name) = 0;
  // Shows the file in one step, and never replaces another. May be repeated.
  [[nodiscard]] virtual Outcome publish(const StagedFile& file) = 0;
  // Makes all that was created, staged, published, put or replaced so far survive a power cut.
  virtual void sync() = 0;

  // Drops what this job staged in epochs up to `last_epoch`; `names` has all of that if the store
  // needs names. Published files stay, and Uploads end. Returns whether it dropped anything. A
  // store that cannot drop them leaves them to expire.
  virtual bool discard(std::uint64_t last_epoch, std::span<const std::string> names) = 0;
};

}  // namespace tailrace
