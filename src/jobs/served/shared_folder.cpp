#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/io/file.h"
#include "base/text/typed_text.h"
#include "jobs/served/job.h"

namespace tailrace::served {
namespace {

constexpr const char* id_file_name = ".tailrace-id";

// Empty if there is none.
std::string stored_folder_id(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / id_file_name;
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return "";
  return std::string{trim_typed(read_typed_file(path))};
}

}  // namespace

std::string folder_id(const std::filesystem::path& folder) {
  if (std::string id = stored_folder_id(folder); !id.empty()) return id;
  const std::string id = std::to_string(random_job_id());
  const std::filesystem::path draft = folder / fmt::format("{}-{}", id_file_name, id);
  const File file{draft, O_WRONLY | O_CREAT | O_EXCL};
  file.write_at(0, id + "\n");
  file.sync();
  // link() is atomic, so when two nodes race, the first wins.
  if (::link(draft.c_str(), (folder / id_file_name).c_str()) != 0 && errno != EEXIST) {
    throw_errno("create " + (folder / id_file_name).string());
  }
  ::unlink(draft.c_str());
  File{folder, O_RDONLY | O_DIRECTORY}.sync();
  return stored_folder_id(folder);
}

void require_folder_id(const std::filesystem::path& folder, const std::string& id) {
  if (stored_folder_id(folder) == id) return;
  throw Error{
      fmt::format(
          "this node's --external-io-dir, {}, is not the folder that the job has written to",
          folder.string()),
      Fix{fmt::format("mount one shared file system there on every node; if it is the right "
                      "folder, write {} into its {}. Then resume the job",
                      id, id_file_name)}};
}

}  // namespace tailrace::served
