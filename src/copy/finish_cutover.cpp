#include "copy/finish_cutover.h"

#include "base/log.h"
#include "change/gap.h"
#include "connectors/mysql/source/server_link.h"
#include "copy/verify/verify.h"

namespace tailrace::migrate {
namespace {

// Whether the tables may have changed after `from`.
bool has_changed_since(const SourceCheckpoint& from, const TableFilter& filter, Sides& sides,
                       Source& source) try {
  const Coordinate end{mysql::log_end(sides.source())};
  const std::unique_ptr<Stream> stream = source.stream(from, {.filter = filter, .cascades = true});
  while (Transaction* transaction = stream->next_until(end)) {
    if (transaction->next() != nullptr) return true;
  }
  return false;
} catch (const GapError&) {
  return true;
}

[[noreturn]] void refuse_to_unlock() {
  throw Error{
      "the source or the target has been written since the last run recorded its cutover, so "
      "--unlock was not "
      "run",
      Fix{"if the application has not moved, stop its writes, run tailrace verify --repair "
          "--delete-extra --despite-cutover, and run this again; if it has, carry any later rows "
          "of "
          "the source over by hand; to copy anew, empty the target's tables and add --restart"}};
}

}  // namespace

void finish_cutover(const CopyOptions& options, Sides& sides, Source& source, WriteGate& gate) {
  const TableFilter& filter = options.move.filter;
  log::info("either server may have been written since the cutover, so the tables are compared");
  const SourceCheckpoint equal_at{source.resolve(Now{}, CoordinateMode::file)};
  if (!are_equal(sides, source.tables(filter), filter)) refuse_to_unlock();
  const CopyStore::Stage stage = gate.stage_for_locking();
  try {
    const Deadline deadline = Steady::now() + options.max_pause;
    // A hook's lock outlasts its process.
    if (options.lock.is_read_only()) gate.lock(deadline);
    gate.await_primary(sides.source(), CoordinateMode::file, deadline);
    if (has_changed_since(equal_at, filter, sides, source)) refuse_to_unlock();
    gate.check_last(sides);
  } catch (...) {
    gate.undo_read_only(stage);
    throw;
  }
  gate.unlock();
}

}  // namespace tailrace::migrate
