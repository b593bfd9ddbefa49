#include "base/io/file.h"
#include "cli/commands.h"

namespace tailrace::cli {

ExitStatus adopt(const AdoptArguments& arguments, const std::stop_token& stop) try {
  const migrate::AdoptOptions& options = arguments.options;
  const bool is_debezium = arguments.program == "debezium";
  if (is_debezium && options.worker.empty()) {
    throw UsageError{"adopt debezium needs --worker, which says where the position is stored",
                     Fix{"give the properties file that Kafka Connect was started with"}};
  }
  if (!is_debezium && !(options.worker.empty() && options.connect_url.empty())) {
    throw UsageError{"--worker and --connect-url are for Debezium", Fix{"leave them out"}};
  }
  write_to_stdout((is_debezium ? migrate::adopt_debezium : migrate::adopt_maxwell)(options, stop) +
                  "\n");
  return done;
} catch (const Stopped&) {
  throw Error{"stopped before there was a statement", Fix{"run it again"}};
}

}  // namespace tailrace::cli
