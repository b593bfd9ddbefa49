#include "server/net/listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/log.h"

namespace tailrace::net {
namespace {

enum : std::uint64_t { listener_id, closing_id, first_client_id };

// This many connections over the limit get one answer: a health probe, or the reason for refusal.
constexpr std::size_t max_surplus_connections = 64;
constexpr Duration drain_grace_period = std::chrono::seconds{1};
constexpr Duration wait_for_resources = std::chrono::milliseconds{500};

}  // namespace

Listener::Listener(File listener, Serve serve)
    : serve_{std::move(serve)},
      listener_{std::move(listener)},
      poller_{File::adopt(epoll_create1(EPOLL_CLOEXEC), "an epoll instance")},
      closing_{File::adopt(eventfd(0, EFD_CLOEXEC), "an eventfd")},
      next_id_{first_client_id} {
  watch(listener_, EPOLLIN, listener_id);
  watch(closing_, EPOLLIN, closing_id);
  watcher_ = std::thread{&Listener::watch_events, this};
}

Listener::~Listener() {
  eventfd_write(closing_.descriptor(), 1);
  watcher_.join();
  drain();
  if (last_finished_.joinable()) last_finished_.join();
}

void Listener::drain() {
  std::unique_lock lock{mutex_};
  is_stopping_ = true;
  const std::uint64_t end_id = next_id_;
  const auto have_left = [&] { return clients_.empty() || clients_.begin()->first >= end_id; };
  const auto shut_down = [&](int how) {
    for (auto& [id, client] : clients_) {
      if (id >= end_id) break;
      client.stop.request_stop();
      shutdown(client.socket.descriptor(), how);
    }
  };
  shut_down(SHUT_RD);
  if (client_left_.wait_for(lock, drain_grace_period, have_left)) return;
  shut_down(SHUT_RDWR);  // Ends the writes to clients that do not read.
  client_left_.wait(lock, have_left);
}

void Listener::watch(const File& file, std::uint32_t events, std::uint64_t id) {
  epoll_event event{.events = events, .data = {.u64 = id}};
  if (epoll_ctl(poller_.descriptor(), EPOLL_CTL_ADD, file.descriptor(), &event) != 0) {
    throw_errno("watch " + file.name());
  }
}

void Listener::watch_events() {
  for (epoll_event event{};;) {
    if (epoll_wait(poller_.descriptor(), &event, 1, -1) != 1) continue;
    switch (event.data.u64) {
      case closing_id: return;
      case listener_id: accept_client(); break;
      default: stop_client(event.data.u64);
    }
  }
}

void Listener::accept_client() {
  const int socket =
      accept4(listener_.descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (socket < 0 && (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR)) return;
  try {
    start_client(File::adopt(socket, "a client's connection"));
  } catch (const std::exception& error) {
    log::warn("cannot take a client: {}", error.what());
    std::this_thread::sleep_for(wait_for_resources);
  }
}

void Listener::start_client(File socket) {
  const int descriptor = socket.descriptor();
  const int on = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);

  const std::lock_guard lock{mutex_};
  if (clients_.size() >= max_connections + max_surplus_connections) return;
  const Admission admission = is_stopping_                         ? Admission::stopping
                              : clients_.size() >= max_connections ? Admission::over_limit
                                                                   : Admission::admitted;
  const std::uint64_t id = next_id_++;
  // The client's own thread may be deep in a statement when it leaves.
  watch(socket, EPOLLRDHUP | EPOLLONESHOT, id);
  Client client{std::move(socket)};
  client.thread = std::thread{[this, descriptor, admission, id, stop = client.stop.get_token()] {
    serve_(descriptor, admission, stop);
    forget_client(id);
  }};
  clients_.emplace(id, std::move(client));
}

void Listener::stop_client(std::uint64_t id) {
  const std::lock_guard lock{mutex_};
  if (const auto found = clients_.find(id); found != clients_.end()) {
    found->second.stop.request_stop();
  }
}

void Listener::forget_client(std::uint64_t id) {
  std::thread previous;
  {
    const std::lock_guard lock{mutex_};
    previous = std::exchange(last_finished_, std::move(clients_.at(id).thread));
    clients_.erase(id);
    client_left_.notify_all();
  }
  if (previous.joinable()) previous.join();
}

}  // namespace tailrace::net
