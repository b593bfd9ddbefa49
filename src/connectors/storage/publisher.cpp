#include "connectors/storage/publisher.h"

#include <fmt/core.h>

#include <cassert>
#include <utility>

#include "base/crash_point.h"
#include "base/error.h"
#include "base/log.h"
#include "change/gap.h"

namespace tailrace {
namespace {

std::string about_later_files(std::size_t count) {
  if (count == 0) return "";
  return fmt::format(
      "; up to {} more of that commit's files may be lost too, and a skip goes on without each "
      "that is",
      count);
}

}  // namespace

void Publisher::publish(const Files& files) {
  std::size_t later_files = files.data.size();
  for (const StagedFile& file : files.data) {
    publish_file(file, --later_files, files.accept_loss);
    crash_point(files.crash_point);
  }
  store_.sync();
  if (!files.marker) return;
  // A marker is written from the notes, so it cannot be lost. Its name says all that it holds, so
  // one that is already there will do.
  store_.put(files.marker->name, files.marker->contents);
  crash_point(files.crash_point);
  store_.sync();
}

void Publisher::start(Files files) {
  assert(!is_started_);
  is_started_ = true;
  thread_.on_failure = [this] { has_ended_ = true; };
  thread_.post([this, files = std::move(files)](unsigned) {
    publish(files);
    thread_.update([this] { has_ended_ = true; });
  });
}

void Publisher::wait() {
  thread_.wait([this] { return has_ended_.load(); });
  is_started_ = false;
  has_ended_ = false;
}

void Publisher::publish_file(const StagedFile& file, std::size_t later_files, bool accept_loss) {
  const std::string place = store_.place_of(file.name);
  std::string cause =
      place +
      " is lost: the checkpoint counts it as delivered, but it is neither staged nor published (an "
      "unfinished upload may have expired, or a consumer took the file just as the feed stopped)";
  std::string fix = "rescan the tables, or skip if the file is not needed";
  try {
    const ObjectStore::Outcome outcome = store_.publish(file);
    if (outcome == ObjectStore::Outcome::published) return;
    if (outcome == ObjectStore::Outcome::taken) {
      throw Error{
          fmt::format("cannot publish {}: a file that this feed did not write has that name",
                      place),
          Fix{"move that file away, then resume the feed"}};
    }
  } catch (const Unpublishable& refusal) {
    cause = refusal.what();
    fix = fmt::format("{}, then resume the feed; failing that, {}", refusal.fix().text, fix);
  }
  if (!accept_loss) {
    throw GapError{GapError::Kind::lost_output, cause + about_later_files(later_files), Fix{fix}};
  }
  log::warn("going on without {}", place);
}

}  // namespace tailrace
