#include <filesystem>

#include "base/text/typed_text.h"
#include "connectors/mysql/source/failover_source.h"
#include "connectors/mysql/source/files/file_log.h"

namespace tailrace {
namespace mysql {
namespace {

// `text` is a URL, a binlog file, or a folder of them.
std::unique_ptr<Source> open_text(const std::string& text, const SourceOptions& options) {
  if (options.is_foreign) return open_servers(parse_servers(text, true), options);
  std::error_code ignored;
  if (std::filesystem::exists(text, ignored)) return open_files_source(text, options);
  // A mistyped URL may hold a password, so only what is surely a path is ever quoted.
  if (text.find_first_of(":@=%") == std::string::npos && !may_hold_secret(text)) {
    throw Error{"the source '" + text + "' is neither a URL nor an existing file or folder",
                Fix{"give mysql://user:password@host:3306, or the path of binlog files"}};
  }
  if (options.schema_file) {
    throw UsageError{"--schema is for binlog files, and the source is a server",
                     Fix{"leave it out: a server has its catalog"}};
  }
  return open_servers(parse_servers(text, false), options);
}

}  // namespace
}  // namespace mysql

SourceType mysql_source_type() { return {{"mysql", "mariadb"}, mysql::open_text}; }

}  // namespace tailrace
