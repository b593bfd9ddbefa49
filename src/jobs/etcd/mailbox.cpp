#include "jobs/etcd/mailbox.h"

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "base/workers/retry.h"
#include "jobs/etcd/layout.h"

namespace tailrace::etcd {
namespace {

constexpr Duration give_up_check_period = std::chrono::milliseconds{100};
constexpr std::size_t max_swept_keys = 100;  // etcd takes 128 steps at once.

std::string inbox_of(NodeId node) { return keys::in(keys::questions, node) + "/"; }

}  // namespace

void Mailbox::take(const Entries& changes, bool is_whole) {
  const std::string inbox = inbox_of(self_.id);
  const std::lock_guard lock{mutex_};
  for (const auto& [key, entry] : changes) {
    if (entry.created == 0) continue;
    if (key.starts_with(inbox)) asked_[key].question = entry;
    if (const auto found = awaited_.find(key); found != awaited_.end()) found->second = entry.value;
  }
  for (auto& [key, asked] : asked_) {
    const auto change = changes.find(key);
    if (change == changes.end() ? !is_whole : change->second.created != 0) continue;
    asked.is_withdrawn = true;
    asked.answerer.request_stop();
  }
  std::erase_if(asked_, [](const auto& each) {
    const Asked& asked = each.second;
    return asked.is_withdrawn && (asked.is_answered || !asked.answerer.joinable());
  });
  start_answerers();
  answered_.notify_all();
}

void Mailbox::start_answerers() {
  for (auto& each : asked_) {
    if (!answerer_ || each.second.answerer.joinable()) continue;
    each.second.answerer = std::jthread{[this, &each, question = each.second.question,
                                         answerer = answerer_](const std::stop_token& stop) {
      answer(each.first, question, answerer, stop);
      each.second.is_answered = true;
    }};
  }
}

// A question's value is its asker's lease, a space, and its packed text.
void Mailbox::answer(const std::string& key, const Entry& question,
                     const Membership::Answerer& answerer, const std::stop_token& stop) try {
  const auto [lease, text] = cut(question.value, ' ');
  const Txn txn{.if_modified = {{key, question.modified}},
                .leased_puts = {{keys::answers + key.substr(key.rfind('/') + 1),
                                 pack(answerer(unpack(text.value_or("")), stop))}},
                .lease = parse_number<std::int64_t>(lease).value_or(0)};
  if (!stop.stop_requested()) retry(stop, [&] { return client_.run(txn); });
} catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): nobody waits for it any more.
} catch (const Error& error) {
  log::warn("another node could not be answered: {}", describe(error));
}

void Mailbox::answer_with(Membership::Answerer answerer) {
  std::map<std::string, Asked> ended;  // Outlives the lock, as its destructor joins threads.
  const std::lock_guard lock{mutex_};
  answerer_ = std::move(answerer);
  if (!answerer_) ended.swap(asked_);
  start_answerers();
}

std::optional<std::string> Mailbox::ask(NodeId node, const std::string& question,
                                        const std::function<bool()>& should_give_up,
                                        const std::stop_token& stop) {
  const std::string number = std::to_string(random_job_id());
  const std::string question_key = inbox_of(node) + number;
  const std::string answer_key = keys::answers + number;
  const auto finish = [&] {
    const std::lock_guard lock{mutex_};
    stale_keys_.insert(stale_keys_.end(), {question_key, answer_key});
    return std::move(awaited_.extract(answer_key).mapped());
  };
  std::unique_lock lock{mutex_};
  const std::optional<std::string>& answer = awaited_[answer_key];
  lock.unlock();

  const std::int64_t lease = self_.lease;
  try {
    client_.run({.if_modified = {{question_key, 0}},
                 .leased_puts = {{question_key, fmt::format("{} {}", lease, pack(question))}},
                 .lease = lease});
  } catch (const Error&) {
    finish();
    throw;
  }
  for (bool is_over = false; !is_over;) {
    lock.lock();
    is_over =
        answered_.wait_for(lock, stop, give_up_check_period, [&] { return answer.has_value(); });
    lock.unlock();
    is_over = is_over || stop.stop_requested() || self_.lease != lease || should_give_up();
  }
  if (const std::optional<std::string> packed = finish()) return unpack(*packed);
  if (stop.stop_requested()) throw Stopped{};
  return std::nullopt;
}

void Mailbox::sweep() {
  for (std::unique_lock lock{mutex_}; !stale_keys_.empty();) {
    const auto count = static_cast<std::ptrdiff_t>(std::min(stale_keys_.size(), max_swept_keys));
    const Txn txn{.erases = {stale_keys_.begin(), stale_keys_.begin() + count}};
    lock.unlock();
    client_.run(txn);
    lock.lock();
    stale_keys_.erase(stale_keys_.begin(), stale_keys_.begin() + count);
  }
}

}  // namespace tailrace::etcd
