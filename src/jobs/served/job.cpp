#include "jobs/served/job.h"

#include <utility>

#include "base/workers/retry.h"
#include "feed/feed.h"

namespace tailrace::served {
namespace {

using namespace std::chrono_literals;

// PAUSE and CANCEL wait this long, and then leave the job as `requested`.
constexpr Duration brief_wait = 5s;
// Longer than a sink's or a source's timeouts.
constexpr Duration long_wait = 10min;

}  // namespace

ServedJob::ServedJob(JobStore& store, const Connections& connections, const Job& stored)
    : store_{store},
      connections_{connections},
      id_{stored.id},
      definition_{stored.definition},
      record_{JobRecord::parse(stored.definition.served)},
      decisions_{stored.decisions} {
  monitor_->note_stored(Checkpoint::parse(stored.checkpoint));
}

ServedJob::~ServedJob() {
  ask_to_stop();
  if (thread_.joinable()) thread_.join();
}

JobRecord ServedJob::record() const {
  const std::lock_guard lock{mutex_};
  return record_;
}

// Going on from memory would write the old definition back, over half of an ALTER that has landed.
void ServedJob::note_failed_write() {
  const std::lock_guard lock{mutex_};
  is_retired_ |= store_.is_shared();
}

// `change` returns false to leave the record as it was.
void ServedJob::update(const std::function<bool(JobRecord&)>& change) {
  const std::lock_guard updating{update_mutex_};
  std::unique_lock lock{mutex_};
  JobRecord next = record_;
  JobDefinition definition = definition_;
  lock.unlock();
  if (!change(next)) return;
  definition.served = next.bytes();
  if (next.sink_uri.empty()) definition.options = without_secrets(definition.options);
  try {
    store_.revise(id_, definition, {});
  } catch (const Error&) {
    note_failed_write();
    throw;
  }
  lock.lock();
  record_ = std::move(next);
  definition_ = std::move(definition);
  changed_.notify_all();
}

void ServedJob::require_live(std::string_view verb) const {
  const JobStatus status = record().status;
  if (!has_ended(status)) return;
  throw UsageError{
      fmt::format("job {} cannot be {}: it has ended as {}", id_, verb, to_text(status)),
      Fix{"create another; its coordinate serves as a cursor"}};
}

Changefeed ServedJob::changefeed() const {
  std::unique_lock lock{mutex_};
  const JobRecord record = record_;
  const OptionList options = definition_.options;
  lock.unlock();
  return Changefeed::of(parse_tables(record.tables, ""), connections_.usable_sink(record.sink_uri),
                        options);
}

ServedJob::Parts ServedJob::parts(const std::stop_token& stop) const {
  Parts parts{connections_.source(record().source, stop), store_.feed_store(id_),
              changefeed().setup({}, stop)};
  parts.setup.source = parts.source.get();
  parts.setup.store = parts.store.get();
  parts.setup.monitor = monitor_;
  const std::string resume = fmt::format("RESUME JOB {}", id_);
  parts.setup.commands = {resume, resume + " WITH rescan", resume + " WITH skip"};
  return parts;
}

// On another node's own disk, the job's output would be split between two machines.
void ServedJob::require_own_folder() {
  if (!store_.is_shared() || !changefeed().sink.folder) return;
  const std::filesystem::path& folder = connections_.external_io_dir();
  if (const std::string id = record().folder_id; !id.empty()) return require_folder_id(folder, id);
  update([id = folder_id(folder)](JobRecord& record) {
    record.folder_id = id;
    return true;
  });
}

void ServedJob::start() {
  const std::lock_guard statement{statement_mutex_};
  start_thread();
}

bool ServedJob::is_retired() const {
  const std::lock_guard lock{mutex_};
  return is_retired_;
}

void ServedJob::retire() {
  std::unique_lock lock{mutex_};
  is_retired_ = true;
  lock.unlock();
  ask_to_stop();
  const std::lock_guard statement{statement_mutex_};
  if (thread_.joinable()) thread_.join();
}

void ServedJob::execute(const Order& order, const std::stop_token& stop) {
  const std::lock_guard statement{statement_mutex_};
  if (is_retired()) throw JobElsewhere{id_};
  switch (order.verb) {
    case Order::Verb::pause: return pause(order.reason, stop);
    case Order::Verb::resume: return resume(order.answer, stop);
    case Order::Verb::cancel: return cancel(stop);
    case Order::Verb::rescan: return rescan(order.rescanned, stop);
    case Order::Verb::alter: return alter(order.alteration, stop);
    case Order::Verb::restart: return restart(stop);
  }
}

// The previous thread must have finished its work.
void ServedJob::start_thread() {
  if (thread_.joinable()) thread_.join();
  const std::lock_guard lock{mutex_};
  if (is_retired_ || (record_.status != JobStatus::running && !is_unsettled(record_))) return;
  stop_ = {};
  stop_at_boundary_ = {};
  thread_ = std::thread{&ServedJob::run, this, stop_.get_token(), stop_at_boundary_.get_token()};
  is_thread_busy_ = true;
}

void ServedJob::run(const std::stop_token& stop, const std::stop_token& at_boundary) {
  const log::JobScope scope{id_};
  try {
    if (!has_ended(record().status)) run_to_end(stop, at_boundary);
    if (is_unsettled(record())) settle(stop);
    if (has_ended(record().status)) store_.remove_files(id_);
  } catch (const std::exception& failure) {
    // The checkpoint stands, so after a restart the job ends in the same way again.
    log::write(log::Level::error,
               fmt::format("its status could not be stored: {}", failure.what()));
    monitor_->note_error(
        Error{failure.what(), Fix{"mend the store; then pause and resume the job"}});
  }
  monitor_->note_behind();
  const std::lock_guard lock{mutex_};
  is_thread_busy_ = false;
  changed_.notify_all();
}

void ServedJob::run_to_end(const std::stop_token& stop, const std::stop_token& at_boundary) {
  JobStatus on_error = JobStatus::paused;
  try {
    Parts running = retry(stop, [&] {
      require_own_folder();
      return parts(stop);
    });
    if (running.setup.options.on_error == OnError::fail) on_error = JobStatus::failed;
    running.setup.stop_at_boundary = at_boundary;
    run_feed(running.setup);
  } catch (const Stopped&) {
    return;
  } catch (const FeedPaused& paused) {
    const Error error{paused.pause().cause, paused.fix()};
    return end_with(JobStatus::paused, &error, paused.pause().kind != Pause::Kind::fault);
  } catch (const Error& error) {
    return end_with(on_error, &error);
  } catch (const std::exception& bug) {
    const Error error{bug.what(), Fix{"this is a bug in tailrace: please report it"}};
    return end_with(JobStatus::paused, &error);
  }
  if (!stop.stop_requested()) end_with(JobStatus::succeeded, nullptr);
}

// An ended job's position is offered as a cursor, so all output before it must be published.
void ServedJob::settle(const std::stop_token& stop) {
  try {
    require_own_folder();
    const Changefeed feed = changefeed();
    settle_output(feed.plan, feed.options, store_, id_, stop);
    monitor_->note_stored(Checkpoint::parse(store_.job(id_).checkpoint));
  } catch (const Stopped&) {
    return;
  } catch (const Error& error) {
    return log::warn("its last commit may not be published: {}", describe(error));
  }
  update([](JobRecord& record) {
    record.sink_uri.clear();
    return true;
  });
}

void ServedJob::end_with(JobStatus status, const Error* error, bool awaits_answer) {
  if (error != nullptr) {
    monitor_->note_error(*error);
    log::write(log::Level::error, fmt::format("{}: {}", to_text(status), describe(*error)));
  }
  update([&](JobRecord& record) {
    if (has_ended(record.status)) return false;
    // A job that a user has just paused stays paused: the user may fix the cause.
    if (record.status == JobStatus::running) record.move_to(status);
    if (error == nullptr) return true;
    record.error = error->what();
    record.fix = has_ended(record.status)
                     ? "create another job; WITH on_error = 'pause' it could be resumed"
                     : error->fix().text;
    record.awaits_answer = awaits_answer;
    return true;
  });
}

void ServedJob::ask_to_stop() {
  std::unique_lock lock{mutex_};
  const std::stop_source stop = stop_;
  lock.unlock();
  stop.request_stop();
}

void ServedJob::stop_at_boundary() {
  std::unique_lock lock{mutex_};
  stop_at_boundary_.request_stop();
  lock.unlock();
  ask_to_stop();
}

bool ServedJob::await_thread(const std::stop_token& stop, Duration timeout) {
  std::unique_lock lock{mutex_};
  return changed_.wait_for(lock, stop, timeout, [&] { return !is_thread_busy_; });
}

// A running job goes on afterwards, whatever happens.
void ServedJob::while_stopped(const std::stop_token& stop, const std::function<void()>& work) {
  const bool was_running = record().status == JobStatus::running;
  if (was_running) ask_to_stop();
  // We must restart a job that we stopped, so keep waiting even if the client leaves.
  while (!await_thread(was_running ? std::stop_token{} : stop, long_wait)) {
    if (!was_running && stop.stop_requested()) throw Stopped{};
  }
  try {
    work();
  } catch (...) {
    start_thread();
    throw;
  }
  start_thread();
}

void ServedJob::pause(const std::string& reason, const std::stop_token& stop) {
  require_live("paused");
  update([&](JobRecord& record) {
    if (record.status != JobStatus::running) return false;
    record.move_to(JobStatus::paused);
    record.reason = reason;
    return true;
  });
  stop_at_boundary();
  await_thread(stop, brief_wait);
}

void ServedJob::cancel(const std::stop_token& stop) {
  if (record().status != JobStatus::canceled) require_live("canceled");
  update([&](JobRecord& record) {
    if (has_ended(record.status)) return false;
    record.move_to(JobStatus::canceled);
    return true;
  });
  stop_at_boundary();
  if (await_thread(stop, brief_wait)) {
    start_thread();
    await_thread(stop, brief_wait);
  }
  if (!is_unsettled(record())) return;
  log::warn(
      "the last commit of job {} may not be published yet; before its coordinate serves "
      "as a cursor, mend its sink and cancel it again",
      id_);
}

void ServedJob::resume(Answer answer, const std::stop_token& stop) {
  require_live("resumed");
  const JobRecord before = record();
  if (before.status == JobStatus::running) {
    if (answer == Answer::none) return;
    throw UsageError{fmt::format("job {} is running, so there is no pause to answer", id_),
                     Fix{fmt::format("to read its tables anew, ALTER CHANGEFEED {} RESCAN", id_)}};
  }
  if (before.awaits_answer && answer == Answer::none) {
    log::warn("job {} will pause again unless this has been mended: {}", id_,
              describe(Error{before.error, Fix{before.fix}}));
  }
  while_stopped(stop, [&] {
    if (answer != Answer::none) store_answer(answer, std::nullopt, stop);
    update([](JobRecord& record) {
      record.move_to(JobStatus::running);
      return true;
    });
    monitor_->forget_error();
  });
}

void ServedJob::rescan(const std::vector<TablePattern>& tables, const std::stop_token& stop) {
  while_stopped(stop, [&] {
    require_live("rescanned");
    store_answer(Answer::rescan, tables, stop);
    update([&](JobRecord& record) {
      if (!record.awaits_answer || !tables.empty()) return false;
      record.move_to(record.status);
      return true;
    });
  });
}

void ServedJob::store_answer(Answer answer, std::optional<std::vector<TablePattern>> rescanned,
                             const std::stop_token& stop) {
  require_own_folder();
  Parts answering = parts(stop);
  answering.setup.answer = answer;
  answering.setup.rescans_every_table = rescanned && rescanned->empty();
  if (rescanned) answering.setup.rescanned = std::move(*rescanned);
  answer_feed(answering.setup);
  std::vector<std::string> decisions = store_.job(id_).decisions;
  const std::lock_guard lock{mutex_};
  decisions_ = std::move(decisions);
}

void ServedJob::restart(const std::stop_token& stop) {
  if (record().status == JobStatus::running) while_stopped(stop, [] {});
}

void ServedJob::alter(const AlterChangefeed& statement, const std::stop_token& stop) {
  require_live("altered");
  if (record().status != JobStatus::paused) {
    throw UsageError{fmt::format("job {} is not paused", id_),
                     Fix{fmt::format("PAUSE JOB {0}, alter it, then RESUME JOB {0}", id_)}};
  }
  while_stopped(stop, [&] {
    Job altered;
    try {
      altered = alter_job(store_, id_, statement, connections_, stop);
    } catch (const TransientError&) {
      note_failed_write();
      throw;
    }
    monitor_->note_stored(Checkpoint::parse(altered.checkpoint));
    const std::lock_guard lock{mutex_};
    definition_ = altered.definition;
    record_ = JobRecord::parse(altered.definition.served);
  });
}

void ServedJob::await_end(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto is_over = [&] { return has_ended(record_.status) && !is_thread_busy_; };
  if (!changed_.wait(lock, stop, is_over)) throw Stopped{};
}

}  // namespace tailrace::served
