#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/text/time_text.h"

namespace tailrace {

// Keeps a token or a set of keys, and replaces it before its optional `expiration`. While that
// fails, the old one serves for as long as it is valid.
//
// Copies share the token, and may be used from any thread. One thread fetches at a time; the others
// wait for it only if they have nothing valid. Calls throw what the fetch throws, and Stopped.
template <typename Token>
class TokenCache {
 public:
  using Fetch = std::function<Token(const std::stop_token&)>;

  // Without `fetch`, the first token serves for good.
  explicit TokenCache(std::optional<Token> first, Fetch fetch = {})
      : state_{std::make_shared<State>(std::move(fetch))} {
    if (first) state_->keep(std::move(*first));
  }

  // The cache that others hold under `login`, or a new one. So a hundred jobs with one login ask
  // for one token. `login` must cover everything that `fetch` goes by, secrets included.
  [[nodiscard]] static TokenCache shared(const std::vector<std::string>& login, Fetch fetch) {
    static std::mutex mutex;
    static std::map<std::vector<std::string>, std::weak_ptr<State>> held;
    const std::scoped_lock lock{mutex};
    std::erase_if(held, [](const auto& entry) { return entry.second.expired(); });
    TokenCache cache{std::nullopt, std::move(fetch)};
    if (auto others = held[login].lock()) cache.state_ = std::move(others);
    held[login] = cache.state_;
    return cache;
  }

  [[nodiscard]] Token current(const std::stop_token& stop) const {
    State& state = *state_;
    std::unique_lock lock{state.mutex};
    if (!state.is_valid()) state.await_fetch(lock, stop);
    if (state.fetch && !state.is_fetching && now() >= state.renew_at) {
      try {
        state.replace(lock, stop);
      } catch (const Error& error) {
        if (!state.is_valid()) throw;
        const Duration left = state.token.value().expiration.value_or(now()) - now();
        state.renew_at = now() + std::min(left, std::clamp(left / 2, shortest_wait, longest_wait));
        log::warn("{}; the present login is good for another {}", error.what(), to_text(left));
      }
    }
    return state.token.value();
  }

  // For when a server has refused a token. Returns whether there is another to try.
  [[nodiscard]] bool renew(const Token& refused, const std::stop_token& stop) const {
    State& state = *state_;
    std::unique_lock lock{state.mutex};
    state.await_fetch(lock, stop);
    if (state.fetch && state.token == refused) state.replace(lock, stop);
    return state.token != refused;
  }

 private:
  static constexpr Duration renewal_margin = std::chrono::minutes{5};
  // After a renewal has failed.
  static constexpr Duration shortest_wait = std::chrono::seconds{1};
  static constexpr Duration longest_wait = std::chrono::seconds{20};

  static WallTime now() { return std::chrono::system_clock::now(); }

  struct State {
    explicit State(Fetch given) : fetch{std::move(given)} {}

    [[nodiscard]] bool is_valid() const {
      return token && now() < token->expiration.value_or(WallTime::max());
    }

    void keep(Token fresh) {
      const std::optional<WallTime> end = fresh.expiration;
      renew_at = end ? *end - std::min(renewal_margin, (*end - now()) / 2) : WallTime::max();
      token = std::move(fresh);
    }

    void await_fetch(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
      if (!fetched.wait(lock, stop, [&] { return !is_fetching; })) throw Stopped{};
    }

    void replace(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
      const auto end_fetch = [&] {
        lock.lock();
        is_fetching = false;
        fetched.notify_all();
      };
      is_fetching = true;
      lock.unlock();
      try {
        Token fresh = fetch(stop);
        end_fetch();
        keep(std::move(fresh));
      } catch (...) {
        if (!lock.owns_lock()) end_fetch();
        throw;
      }
    }

    const Fetch fetch;
    std::mutex mutex;
    std::condition_variable_any fetched;
    bool is_fetching = false;
    std::optional<Token> token;
    WallTime renew_at;
  };

  std::shared_ptr<State> state_;
};

}  // namespace tailrace
