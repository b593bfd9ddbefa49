#include "source/files/file_log.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "change/gap.h"
#include "source/files/event_file.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

bool follows(const LogFile& file, const std::string& previous) {
  return file.begin().file_number() == FileOffset{previous}.file_number() + 1;
}

class FileEvents final : public EventSource {
 public:
  FileEvents(fs::path folder, std::deque<LogFile> files, std::uint64_t offset,
             std::optional<LogFile> first_on_server)
      : folder_{std::move(folder)},
        files_{std::move(files)},
        start_offset_{offset},
        first_on_server_{std::move(first_on_server)} {}

  [[nodiscard]] bool is_partial() const override { return first_on_server_.has_value(); }

  Stream::Step feed(binlog::Decoder& decoder, Deadline) override {
    if (!file_) return open_next(decoder);
    const auto event = file_->next();
    if (!event) {
      close(decoder);
      return {};
    }
    last_type_ = binlog::parse_header(*event).type;
    return {.transaction = decoder.feed(*event)};
  }

 private:
  Stream::Step open_next(binlog::Decoder& decoder) {
    if (files_.empty()) return {Stream::Step::State::ended};
    const LogFile next = std::move(files_.front());
    files_.pop_front();
    if (!name_.empty() && !follows(next, name_)) {
      throw GapError{GapError::Kind::purged,
                     fmt::format("a file is missing between {} and {} in {}", name_, next.name,
                                 folder_.string()),
                     Fix{"add it, or start at " + next.begin().text() + " without its changes"}};
    }
    name_ = next.name;
    file_.emplace(folder_ / name_);
    decoder.enter_file(next.begin());
    // The format description comes first, wherever we start.
    if (const auto format = file_->next()) std::ignore = decoder.feed(*format);
    if (const std::uint64_t offset = std::exchange(start_offset_, 0); offset > file_->offset()) {
      file_->seek(offset);
      decoder.enter_file({name_, offset});
    }
    return {};
  }

  void close(binlog::Decoder& decoder) {
    decoder.leave_file();
    file_.reset();
    const bool rejoins = files_.empty() && first_on_server_ && follows(*first_on_server_, name_);
    if ((!files_.empty() || rejoins) && last_type_ != binlog::EventType::rotate &&
        last_type_ != binlog::EventType::stop) {
      log::warn("{} has no closing event: its server crashed there, or the file is cut off", name_);
    }
    if (rejoins) decoder.enter_file(first_on_server_->begin());
  }

  fs::path folder_;
  std::deque<LogFile> files_;
  std::uint64_t start_offset_;
  std::optional<LogFile> first_on_server_;
  std::string name_;
  std::optional<EventFile> file_;
  binlog::EventType last_type_{};
};

// A data directory also holds indexes, relay logs and MariaDB's aria_log.00000001.
bool is_binlog_name(std::string_view name) {
  const std::string_view base = base_name(name);
  return name.size() >= base.size() + 7 &&
         parse_number<std::uint64_t>(name.substr(base.size() + 1)) && base != "aria_log" &&
         !base.starts_with('.') && base.find("relay") == std::string_view::npos;
}

}  // namespace

FileLog::FileLog(const fs::path& path) : path_{path} {
  try {
    const bool is_folder = fs::is_directory(path);
    folder_ = is_folder ? path : path.parent_path();
    if (!is_folder) {
      files_.push_back({path.filename(), fs::file_size(path)});
      return;
    }
    for (const fs::directory_entry& entry : fs::directory_iterator{path}) {
      const std::string name = entry.path().filename();
      if (is_binlog_name(name) && entry.is_regular_file())
        files_.push_back({name, entry.file_size()});
    }
  } catch (const fs::filesystem_error& error) {
    throw Error{fmt::format("cannot read {}: {}", path.string(), error.code().message()),
                Fix{"give a readable binlog file, or a folder of them"}};
  }
  std::set<std::string> bases;
  for (const LogFile& file : files_) bases.emplace(base_name(file.name));
  if (bases.size() != 1) {
    throw Error{
        bases.empty() ? "there are no binlog files in " + path.string()
                      : fmt::format("{} mixes several binlogs: {}", path.string(),
                                    join(std::vector(bases.begin(), bases.end()), ", ")),
        Fix{"give a folder of one server's files, uncompressed and named like binlog.000042"}};
  }
  std::ranges::sort(files_, {}, &LogFile::begin);
}

bool FileLog::end_before(const LogFile& first_on_server) {
  first_on_server_ = first_on_server;
  std::erase_if(files_, [&](const LogFile& file) {
    return base_name(file.name) == base_name(first_on_server.name) &&
           file.begin() >= first_on_server.begin();
  });
  return !files_.empty();
}

std::unique_ptr<EventSource> FileLog::open(const Coordinate& from, bool) {
  std::deque<LogFile> rest{files_.begin(), files_.end()};
  std::uint64_t offset = 0;
  if (from.mode() == CoordinateMode::file) {
    const FileOffset& place = from.file();
    // The last file's ROTATE leaves a reader at the head of one that is not here.
    const bool at_end = place.offset == binlog::first_event_offset && !first_on_server_ &&
                        follows({place.file}, files_.back().name);
    if (!at_end) require_place(files_, place, path_.string());
    while (!rest.empty() && rest.front().name != place.file) rest.pop_front();
    offset = place.offset;
  }
  return std::make_unique<FileEvents>(folder_, std::move(rest), offset, first_on_server_);
}

}  // namespace tailrace
