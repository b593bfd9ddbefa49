#include "copy/verify/sides.h"

namespace tailrace::migrate {
namespace {

constexpr Duration longest_checksum = std::chrono::minutes{10};

}  // namespace

mysql::Connection& Sides::use(std::unique_ptr<mysql::Connection>& slot,
                              const std::function<std::unique_ptr<mysql::Connection>()>& connect) {
  std::unique_ptr<mysql::Connection> fresh;
  if (!is_cut_off_ && (!slot || !slot->is_usable() || !slot->is_quiet())) fresh = connect();
  const std::lock_guard lock{mutex_};
  if (is_cut_off_) throw TransientError{"the time for it has run out"};
  if (fresh) slot = std::move(fresh);
  return *slot;
}

mysql::Connection& Sides::source() {
  return use(source_connection_, [&] {
    return std::make_unique<mysql::Connection>(
        source_address_, std::min(source_address_.timeout * 6, longest_checksum), stop_);
  });
}

mysql::Connection& Sides::target() {
  return use(target_connection_, [&] { return target_.connect(stop_); });
}

void Sides::cut_off() {
  const std::lock_guard lock{mutex_};
  is_cut_off_ = true;
  if (source_connection_) source_connection_->interrupt();
  if (target_connection_) target_connection_->interrupt();
}

}  // namespace tailrace::migrate
