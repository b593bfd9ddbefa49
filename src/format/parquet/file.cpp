#include "format/parquet/file.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "format/parquet/module.h"

namespace tailrace::parquet {
namespace {

constexpr const char* own_program = "/proc/self/exe";

// A program that was copied may look into a folder in which anyone can leave code.
bool is_trusted(const std::string& path) {
  struct stat module {};
  struct stat program {};
  return ::lstat(path.c_str(), &module) == 0 && ::stat(own_program, &program) == 0 &&
         (module.st_uid == 0 || module.st_uid == ::geteuid() || module.st_uid == program.st_uid);
}

const Module& load_module() {
  std::error_code ignored;
  const std::string installed =
      (std::filesystem::read_symlink(own_program, ignored).parent_path() / INSTALLED_MODULE)
          .lexically_normal();
  const std::string path = is_trusted(installed) ? installed : BUILT_MODULE;
  const Fix fix{"install tailrace from its package or with cmake --install, and start it again"};
  if (!is_trusted(path)) {
    throw Error{fmt::format("Parquet needs {}, which is missing or is another user's", installed),
                fix};
  }
  // libparquet exports an OpenSSL of its own, which RTLD_LOCAL keeps from serving anyone else.
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* module = library == nullptr ? nullptr : ::dlsym(library, "tailrace_parquet_1");
  if (module == nullptr)
    throw Error{fmt::format("cannot load the Parquet module: {}", ::dlerror()), fix};
  return *static_cast<const Module*>(module);
}

const Module& loaded_module() {
  static const Module& module = load_module();
  return module;
}

}  // namespace

void require_library() { loaded_module(); }

std::unique_ptr<Writer> make_writer(std::vector<Field> fields, Compression compression,
                                    std::function<void(Bytes)> output) {
  return loaded_module().make_writer(std::move(fields), compression, std::move(output));
}

std::unique_ptr<Reader> make_reader(std::vector<Field> fields, Input input) {
  return loaded_module().make_reader(std::move(fields), std::move(input));
}

}  // namespace tailrace::parquet
