#include "source/log/log_stream.h"

#include <utility>

#include "source/log/log_reader.h"

namespace tailrace {
namespace {

class LogStream final : public Stream {
 public:
  LogStream(const LogAccess& access, const Position& position, BookmarkDetails details,
            const StreamOptions& options)
      : server_{std::move(details.server)},
        start_{position},
        unfinished_{std::move(details.unfinished)},
        catalog_{std::move(details.definitions), access.catalog, *access.log, options, access.stop},
        reader_{*access.log,
                {.decoder = {position, std::move(details.gtids)},
                 .stamp = std::move(details.stamp),
                 .find_gtids = options.durable,
                 .follow = true},
                {.filter = options.filter,
                 .before_images = options.before_images || options.single_images,
                 .single_images = options.single_images,
                 .origins = options.origins,
                 .definitions = &catalog_},
                access.stop} {
    catalog_.read_ahead(access.read_ahead);
  }

  Step advance(Deadline deadline) override {
    const Step step = reader_.advance(deadline);
    if (step.transaction != nullptr) last_gtid_ = step.transaction->info().gtid;
    return step;
  }
  void wake() override { reader_.wake(); }

  [[nodiscard]] Position position() const override { return reader_.decoder().position(); }

  Bookmark bookmark() override {
    Position here = position();
    BookmarkDetails details{.server = server_, .definitions = catalog_.in_force(reader_.decoder())};
    if (here.coordinate.mode() == CoordinateMode::file) {
      details.stamp = reader_.stamp();
      details.gtids = reader_.decoder().gtids();
    } else if (here.delivered.changes != 0) {
      details.unfinished = unfinished_;
      if (last_gtid_ && here != start_) details.unfinished.emplace().add(*last_gtid_);
    }
    return {std::move(here), details.text()};
  }

  [[nodiscard]] bool has_reached(const Coordinate& target) const override {
    return reader_.decoder().has_reached(target);
  }

  [[nodiscard]] WallTime lower_time_bound() const override {
    const auto& stamp = reader_.decoder().file_stamp();
    return WallTime{std::chrono::seconds{stamp ? stamp->created : 0}};
  }

 private:
  std::string server_;
  Position start_;
  std::optional<GtidSet> unfinished_;  // At `start_`.
  std::optional<Gtid> last_gtid_;
  Catalog catalog_;
  LogReader reader_;
};

}  // namespace

std::unique_ptr<Stream> open_log_stream(const LogAccess& access, const Position& position,
                                        BookmarkDetails details, const StreamOptions& options) {
  if (!position.table_marks.empty()) {
    throw UsageError{"the position is from a MaxScale source, and this source is a binlog",
                     Fix{"leave out its part from the '~', which may repeat some changes"}};
  }
  return std::make_unique<LogStream>(access, position, std::move(details), options);
}

}  // namespace tailrace
