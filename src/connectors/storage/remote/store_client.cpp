#include "connectors/storage/remote/store_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <pugixml.hpp>
#include <utility>

#include "base/digest.h"
#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "connectors/storage/storage_settings.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_object_bytes = 1 << 30;  // In one read.
// A key may have 1,024 bytes, of which the partition and the file's name can take 269.
constexpr std::size_t max_prefix_bytes = 750;

std::string url_of(const std::string& site, const StoreRequest& request) {
  std::string url = site + "/" + percent_encode(request.key, "/");
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, percent_encode(value));
  }
  return url;
}

std::string summary_of(const StoreReply& reply, const std::vector<std::string>& secrets) {
  if (reply.code.empty()) return fmt::format("HTTP status {}", reply.http.status);
  return fmt::format("{} {}: {}", reply.http.status, fit_to_show(reply.code, secrets),
                     fit_to_show(reply.message, secrets));
}

bool is_passing(int status) {
  return status >= 500 ? status != 501 : status == 408 || status == 429;
}

}  // namespace

StoreReply::StoreReply(HttpResponse response, bool reads_object) : http{std::move(response)} {
  if (reads_object && http.status / 100 == 2) return;
  const pugi::xml_document document = xml();
  root = document.document_element().name();
  code = document.child("Error").child_value("Code");
  message = document.child("Error").child_value("Message");
}

bool StoreReply::is(std::initializer_list<std::string_view> codes) const {
  return std::ranges::find(codes, code) != codes.end();
}

pugi::xml_document StoreReply::xml() const {
  pugi::xml_document document;
  if (!document.load_buffer(http.body.data(), http.body.size())) document.reset();
  return document;
}

StoreClient::StoreClient(Site site, std::stop_token stop, Transport transport)
    : site_{std::move(site)}, stop_{std::move(stop)}, transport_{std::move(transport)} {}

StoreReply StoreClient::send(const StoreRequest& request) {
  const Patience allowed = patience();
  const Deadline deadline = Steady::now() + allowed.retrying;
  Backoff backoff{50ms, 2s};
  bool has_just_renewed = false;
  for (int earlier_tries = 0;; ++earlier_tries) {
    try {
      Login login;
      StoreReply reply = send_once(request, allowed.silence, login);
      has_given_up_ = false;
      reply.http.times_sent += earlier_tries;
      if (!reply.refuses_login || has_just_renewed || !login.renew()) return reply;
      has_just_renewed = true;
    } catch (const TransientError&) {
      if (has_given_up_ || Steady::now() >= deadline) {
        has_given_up_ = true;
        throw;
      }
      has_just_renewed = false;
      sleep_for(backoff.next(), stop_);
    }
  }
}

StoreReply StoreClient::call(const StoreRequest& request) {
  StoreReply reply = send(request);
  if (!reply.ok()) throw Error{reply.refusal};
  return reply;
}

void StoreClient::set_patience(Patience patience) {
  const std::scoped_lock lock{mutex_};
  patience_ = patience;
  has_given_up_ = false;
}

// The run probably ends after a failure, and its clearing up should not wait as long again.
StoreClient::Patience StoreClient::patience() {
  const std::scoped_lock lock{mutex_};
  return has_given_up_ ? Patience{.retrying = 0s, .silence = 2s} : patience_;
}

std::string StoreClient::key_of(std::string_view name) const {
  return site_.prefix + std::string{name};
}

std::optional<std::string> StoreClient::name_of(std::string_view key) const {
  if (!key.starts_with(site_.prefix)) return std::nullopt;
  return std::string{key.substr(site_.prefix.size())};
}

std::string StoreClient::place_of(std::string_view key) const {
  return fmt::format("{}/{}", site_.place, key);
}

void StoreClient::set_owner(std::uint64_t job_id) { owner_ = fmt::format("{:016x}", job_id); }

HttpHeaders StoreClient::owner_headers() const {
  return owner_.empty() ? HttpHeaders{} : HttpHeaders{{site_.owner_header, owner_}};
}

std::optional<std::string> StoreClient::owner_of(const std::string& key) {
  StoreReply reply = send({.action = "look for", .method = "HEAD", .key = key});
  if (reply.http.status == 404) return std::nullopt;
  if (reply.http.status == 403) {
    throw Error{fmt::format("cannot tell whether {} was published: HTTP status 403", place_of(key)),
                Fix{site_.if_unreadable}};
  }
  if (!reply.ok()) throw Error{reply.refusal};
  return reply.http.headers[site_.owner_header];
}

StoreReply StoreClient::send_once(const StoreRequest& request, Duration silence, Login& login) {
  HttpRequest http{.method = request.method,
                   .url = url_of(site_.url, request),
                   .headers = request.headers,
                   .body = request.body,
                   .timeout = silence};
  if (request.reads_object) http.max_answer_bytes = max_object_bytes;
  if (request.method == "PUT" && site_.sends_md5) {
    http.headers["content-md5"] = to_base64(digest_by("md5", request.body));
  }
  login = sign(http, request);

  HttpResponse response;
  try {
    response = exchange(http);
  } catch (const TransientError& error) {
    throw TransientError{failure(request, error.what()), Fix{site_.if_unreachable}};
  } catch (const Error& error) {
    throw Error{failure(request, error.what()), Fix{site_.if_unreachable + site_.if_untrusted}};
  }
  StoreReply reply{std::move(response), request.reads_object};
  if (reply.ok()) {
    // S3 sends its 200 before it knows the outcome, so only the whole document proves success.
    if (request.answer.empty() || reply.root == request.answer) return reply;
    throw TransientError{failure(request, "the answer is not an object store's, or was cut short"),
                         Fix{site_.if_unreachable}};
  }
  reply.refusal = Error{failure(request, summary_of(reply, login.secrets)), fix_for(reply, login)};
  const Verdict verdict = judge(request, reply);
  if (verdict == Verdict::passing || is_passing(reply.http.status)) {
    throw TransientError{reply.refusal.what(), reply.refusal.fix()};
  }
  reply.refuses_login = verdict == Verdict::wrong_login;
  return reply;
}

HttpResponse StoreClient::exchange(const HttpRequest& http) {
  if (transport_) return transport_(http);
  std::unique_lock lock{mutex_};
  if (idle_connections_.empty()) idle_connections_.emplace_back(stop_, site_.tls);
  HttpClient connection = std::move(idle_connections_.back());
  idle_connections_.pop_back();
  lock.unlock();
  HttpResponse response = connection.send(http);
  lock.lock();
  idle_connections_.push_back(std::move(connection));
  return response;
}

std::string StoreClient::failure(const StoreRequest& request, std::string_view cause) const {
  return fmt::format("cannot {} {}: {}", request.action, place_of(request.key), cause);
}

std::string content_type_of(std::string_view key) {
  if (key.ends_with(".gz")) return "application/gzip";
  if (key.ends_with(".zst")) return "application/zstd";
  if (key.ends_with(".csv")) return "text/csv";
  if (key.ends_with(".ndjson")) return "application/x-ndjson";
  return key.ends_with(".RESOLVED") ? "application/json" : "application/octet-stream";
}

std::string prefix_of(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  if (path.empty()) return "";
  path.remove_prefix(1);
  for (const std::string_view part : split(path, '/')) {
    if (part.empty() || part == "." || part == "..") {
      throw_wrong_parameter("the prefix",
                            "leave out `//`, `.` and `..`, which stores treat differently");
    }
  }
  if (std::ranges::any_of(path, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    throw_wrong_parameter("the prefix", "leave out control characters");
  }
  if (path.size() > max_prefix_bytes) {
    throw_wrong_parameter("the prefix", fmt::format("keep it within {} bytes", max_prefix_bytes));
  }
  return std::string{path} + "/";
}

}  // namespace tailrace
