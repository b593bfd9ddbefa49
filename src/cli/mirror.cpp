#include "base/io/file.h"
#include "cli/commands.h"
#include "cli/shell/printer.h"

namespace tailrace::cli {
namespace {

void check_mirror_options(const migrate::MirrorOptions& options) {
  if (options.alias.empty() ||
      options.alias.find_first_not_of(
          "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") !=
          std::string::npos) {
    throw UsageError{"--alias may hold only letters, digits, _ and -",
                     Fix{"give the source's name in MirrorMaker 2's `clusters`, such as primary"}};
  }
  if (options.connector.empty() == options.connect_url.empty() &&
      (options.connector.empty() || !options.offsets_topic.empty())) {
    return;
  }
  throw UsageError{
      "MirrorMaker 2 on a Connect cluster needs --connector, --connect-url and --offsets-topic",
      Fix{"give the connector's name, the REST API, and the workers' offset.storage.topic"}};
}

}  // namespace

ExitStatus mirror(const MirrorArguments& arguments, const std::stop_token& stop) try {
  check_mirror_options(arguments.options);
  const shell::Layout layout{shell::format_of(arguments.format)};
  migrate::MirrorVerdict verdict;
  if (arguments.action == "verify") {
    verdict = verify_mirror(arguments.options, stop);
  } else {
    verdict.result =
        (arguments.action == "migrate" ? migrate::migrate_mirror : migrate::roll_back_mirror)(
            arguments.options, stop);
  }
  write_to_stdout(result_text(verdict.result, layout));
  return verdict.is_equal ? done : failed;
} catch (const Stopped&) {
  // Status 0 would say that the action is done.
  throw Error{"stopped before the end", Fix{"run it again"}};
}

}  // namespace tailrace::cli
