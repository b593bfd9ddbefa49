#include "base/io/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/io/temporary_folder.h"

namespace tailrace {

void throw_errno(std::string_view action) {
  const int code = errno;
  const std::string cause =
      fmt::format("cannot {}: {}", action, std::generic_category().message(code));
  switch (code) {
    case ENOSPC:
    case EDQUOT: throw TransientError{cause, Fix{"free some space on that disk"}};
    case EMFILE:
    case ENFILE: throw TransientError{cause, Fix{"raise the limit on open files (ulimit -n)"}};
    case EACCES: throw Error{cause, Fix{"give this user access to it, or choose another path"}};
    case ENOENT: throw Error{cause, Fix{"check the path"}};
    default: throw Error{cause};
  }
}

File::File(const std::filesystem::path& path, int flags, mode_t mode) : File{-1, path.string()} {
  descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor_ < 0) throw_errno("open " + name_);
}

File File::adopt(int descriptor, std::string_view name) {
  if (descriptor < 0) throw_errno(fmt::format("open {}", name));
  return File{descriptor, std::string{name}};
}

File File::temporary() {
  const std::string folder = folder_for_temporaries();
  std::string path = folder + "/tailrace-XXXXXX";
  File file{-1, "a temporary file in " + folder + " (TMPDIR chooses the folder)"};
  file.descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (file.descriptor_ < 0) throw_errno("create " + file.name_);
  ::unlink(path.c_str());
  return file;
}

File File::duplicate(int descriptor, std::string name) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) throw_errno("keep " + name);
  return {copy, std::move(name)};
}

File::File(File&& other) noexcept
    : descriptor_{std::exchange(other.descriptor_, -1)}, name_{std::move(other.name_)} {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::write_at(std::uint64_t offset, Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t written =
        ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) throw_errno("write " + name_);
    bytes.remove_prefix(written);
    offset += written;
  }
}

std::size_t File::read_at(std::uint64_t offset, char* into, std::size_t size) const {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t got =
        ::pread(descriptor_, into + done, size - done, static_cast<off_t>(offset + done));
    if (got < 0) throw_errno("read " + name_);
    if (got == 0) break;
    done += got;
  }
  return done;
}

std::uint64_t File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) throw_errno("examine " + name_);
  return status.st_size;
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) throw_errno("sync " + name_);
}

void write_to_stdout(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
      ::poll(&output, 1, -1);
    } else if (errno == EPIPE) {
      throw OutputClosed{};
    } else if (errno != EINTR) {
      throw Error{"cannot write the output: " + std::generic_category().message(errno),
                  Fix{"make room or send it elsewhere; its last line may be cut short"}};
    }
  }
}

void check_stdout_is_read() {
  pollfd output{.fd = STDOUT_FILENO};
  if (::poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0) throw OutputClosed{};
}

}  // namespace tailrace
