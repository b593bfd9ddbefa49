#include "connectors/mysql/source/files/file_log.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "base/byte_reader.h"
#include "base/log.h"
#include "base/text/text.h"
#include "change/gap.h"
#include "connectors/mysql/source/files/event_file.h"

namespace tailrace::mysql {
namespace {

namespace fs = std::filesystem;

constexpr unsigned first_version_with_gtid_events = 50700;

bool follows(const LogFile& file, const std::string& previous) {
  return file.begin().file_number() == FileCoordinate{previous}.file_number() + 1;
}

// A format description's body: binlog version 2, server version 50, then a time in 4 bytes that is
// set only in the first file after the server has started.
bool begins_at_startup(Bytes format) {
  constexpr std::size_t time_offset = binlog::header_bytes + 52;
  return format.size() >= time_offset + 4 && ByteReader{format.substr(time_offset)}.u32le() != 0;
}

bool only_frames_a_file(binlog::EventType type) {
  using enum binlog::EventType;
  return type == previous_gtids || type == gtid_list || type == binlog_checkpoint ||
         type == rotate || type == stop;
}

class FileEvents final : public EventSource {
 public:
  FileEvents(fs::path folder, std::deque<LogFile> files, std::uint64_t offset,
             std::optional<FirstOnServer> first_on_server, bool is_stream)
      : folder_{std::move(folder)},
        files_{std::move(files)},
        start_offset_{offset},
        first_on_server_{std::move(first_on_server)},
        is_stream_{is_stream} {}

  [[nodiscard]] bool is_partial() const override { return first_on_server_.has_value(); }

  Stream::Step feed(binlog::Decoder& decoder, Deadline) override {
    if (!file_) return open_next(decoder);
    const auto event = file_->next();
    if (!event) {
      close(decoder);
      return {};
    }
    last_type_ = binlog::parse_type(*event);
    if (too_old_ && !only_frames_a_file(last_type_)) refuse_old_file();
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
    file_.emplace(folder_ / next.name);
    // The format description comes first, wherever we start.
    const Bytes format = file_->next().value();
    if (!name_.empty()) require_closed(decoder, begins_at_startup(format));
    name_ = next.name;
    is_in_use_ = (binlog::parse_header(format).flags & binlog::EventHeader::file_in_use) != 0;
    last_type_ = binlog::EventType::format_description;
    decoder.enter_file(next.begin());
    std::ignore = decoder.feed(format);
    check_version(binlog::parse_format_description(format));
    // From a file's very end it is read whole, as only its last event says that it was closed.
    const std::uint64_t offset = std::exchange(start_offset_, 0);
    if (offset > file_->offset() && offset < next.size) {
      file_->seek(offset);
      decoder.enter_file({name_, offset});
    }
    return {};
  }

  // A search needs no column names, and an archive's server supplies them. For those it is enough
  // that transactions have GTID events; and a search may pass the head of any file.
  void check_version(const binlog::LogFormat& format) {
    const bool needs_names = is_stream_ && !first_on_server_;
    const bool is_readable =
        needs_names ? format.is_supported() : format.version >= first_version_with_gtid_events;
    too_old_ = is_readable ? std::nullopt : std::optional{format};
    if (too_old_ && is_stream_) refuse_old_file();
  }

  [[noreturn]] void refuse_old_file() const {
    const binlog::LogFormat& format = too_old_.value();
    throw GapError{
        GapError::Kind::damaged_log,
        fmt::format("{} was written by {} {}.{}.{}, which is too old", (folder_ / name_).string(),
                    format.flavor == Flavor::mariadb ? "MariaDB" : "MySQL", format.version / 10000,
                    format.version / 100 % 100, format.version % 100),
        Fix{"start at a file of MySQL 8.0 or MariaDB 10.5, or later; that server's mysqlbinlog "
            "reads this one"}};
  }

  void close(binlog::Decoder& decoder) {
    decoder.leave_file();
    file_.reset();
    if (is_last()) {
      if (!is_closed() && !is_in_use_) warn_of_open_end();
    } else if (files_.empty() && follows(first_on_server_->file, name_)) {
      const GtidSet& earlier = first_on_server_->earlier;
      const std::optional<GtidSet> read = decoder.gtids();
      require_closed(decoder, !earlier.empty() && read && read->contains(earlier));
      decoder.enter_file(first_on_server_->file.begin());
    }
  }

  [[nodiscard]] bool is_last() const { return files_.empty() && !first_on_server_; }

  [[nodiscard]] bool is_closed() const {
    return last_type_ == binlog::EventType::rotate || last_type_ == binlog::EventType::stop;
  }

  // Only a crash leaves a whole file without a closing event. Its in-use flag does not tell:
  // MySQL's recovery clears it, and a copy of a live file has it.
  void require_closed(const binlog::Decoder& decoder, bool may_have_crashed) const {
    if (is_closed()) return;
    if (may_have_crashed) return warn_of_open_end();
    throw GapError{
        GapError::Kind::damaged_log,
        fmt::format("{} is cut off: it ends at {} with no closing event, so transactions "
                    "may be missing before the next file",
                    name_, decoder.coordinate().offset),
        Fix{"copy the whole file again, or start at the next file without the rest"}};
  }

  void warn_of_open_end() const {
    if (!is_stream_) return;
    log::warn("{} has no closing event: its server crashed there, or the file is cut off", name_);
  }

  fs::path folder_;
  std::deque<LogFile> files_;
  std::uint64_t start_offset_;
  std::optional<FirstOnServer> first_on_server_;
  bool is_stream_;                            // And not a search.
  std::optional<binlog::LogFormat> too_old_;  // The open file's, if it is too old.
  std::string name_;
  std::optional<EventFile> file_;
  bool is_in_use_ = false;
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

bool FileLog::end_before(const FirstOnServer& first_on_server) {
  first_on_server_ = first_on_server;
  std::erase_if(files_, [&](const LogFile& file) {
    return base_name(file.name) == base_name(first_on_server.file.name) &&
           file.begin() >= first_on_server.file.begin();
  });
  return !files_.empty();
}

std::unique_ptr<EventSource> FileLog::open(const Coordinate& from, bool follow) {
  std::deque<LogFile> rest{files_.begin(), files_.end()};
  std::uint64_t offset = 0;
  if (from.mode() == CoordinateMode::file) {
    const FileCoordinate& coordinate = from.file();
    // The last file's ROTATE leaves a reader at the head of one that is not here.
    const bool at_end = coordinate.offset == binlog::first_event_offset && !first_on_server_ &&
                        follows({coordinate.file}, files_.back().name);
    if (!at_end) require_within(files_, coordinate, path_.string());
    while (!rest.empty() && rest.front().name != coordinate.file) rest.pop_front();
    offset = coordinate.offset;
  }
  // Only a stream follows, and a search would repeat its warnings.
  return std::make_unique<FileEvents>(folder_, std::move(rest), offset, first_on_server_, follow);
}

}  // namespace tailrace::mysql
