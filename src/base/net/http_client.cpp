#include "base/net/http_client.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <exception>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/time_text.h"

namespace tailrace {
namespace {

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

// What libcurl's callbacks share during one request.
struct Transfer {
  CURL* curl;
  HttpReceiver* receiver;
  bool wants_body;
  std::size_t max_answer_bytes;
  Duration timeout;
  std::stop_token stop;
  HttpResponse response;
  curl_off_t moved_bytes = 0;
  Steady::time_point last_moved = Steady::now();
  std::array<char, CURL_ERROR_SIZE> error{};
  std::exception_ptr failure;  // The receiver's, which must not pass through libcurl.

  [[nodiscard]] int status() const {
    long code = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  bool succeeds(auto call) {
    try {
      if (!failure) call();
    } catch (...) {
      failure = std::current_exception();
    }
    return !failure;
  }
};

int on_connected(Transfer* transfer, char*, char*, int, int) {
  ++transfer->response.times_sent;
  transfer->last_moved = Steady::now();
  return CURL_PREREQFUNC_OK;
}

std::size_t on_body(char* data, std::size_t, std::size_t size, Transfer* transfer) {
  if (transfer->receiver != nullptr && transfer->status() == 200) {
    const auto receive = [&] { transfer->receiver->receive({data, size}); };
    return transfer->succeeds(receive) ? size : CURL_WRITEFUNC_ERROR;
  }
  if (!transfer->wants_body) return size;
  std::string& body = transfer->response.body;
  if (body.size() + size > transfer->max_answer_bytes) return CURL_WRITEFUNC_ERROR;
  body.append(data, size);
  return size;
}

// Called at least once a second. True ends the transfer.
int on_progress(Transfer* transfer, curl_off_t, curl_off_t received, curl_off_t, curl_off_t sent) {
  if (transfer->receiver != nullptr) {
    if (!transfer->succeeds([&] { transfer->receiver->tick(); })) return 1;
    if (transfer->response.times_sent > 0 && !transfer->stop.stop_requested()) return 0;
  }
  const auto now = Steady::now();
  if (std::exchange(transfer->moved_bytes, received + sent) != received + sent) {
    transfer->last_moved = now;
  }
  const bool stopping = transfer->stop.stop_requested();
  return now - transfer->last_moved >
         (stopping ? HttpClient::silence_after_stop : transfer->timeout);
}

HeaderList header_list(HttpHeaders headers) {
  // An empty value keeps libcurl from adding its own.
  headers.try_emplace("content-type");
  headers.try_emplace("expect");
  HeaderList list{nullptr, curl_slist_free_all};
  for (const auto& [name, value] : headers) {
    const std::string line = name + (value.empty() ? ":" : ": " + value);
    if (line.find_first_of(Bytes{"\r\n\0", 3}) != std::string::npos) {
      throw Error{"an HTTP header holds a line break or a NUL, so the request was not sent"};
    }
    list.reset(curl_slist_append(list.release(), line.c_str()));
    if (!list) throw std::bad_alloc{};
  }
  return list;
}

bool is_on_loopback(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts{curl_url(), curl_url_cleanup};
  char* host = nullptr;
  curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0);
  if (curl_url_get(parts.get(), CURLUPART_HOST, &host, 0) != CURLUE_OK) return false;
  const std::unique_ptr<char, decltype(&curl_free)> owner{host, curl_free};
  const std::string name = host;
  return names_loopback(name.starts_with('[') ? name.substr(1, name.size() - 2) : name);
}

void set_request(CURL* curl, const HttpRequest& request) {
  if (request.skips_proxy || is_on_loopback(request.url)) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  if (request.receiver != nullptr) curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  if (request.only_connects) curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "tailrace");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
}

void set_tls(CURL* curl, const TlsSettings& tls) {
  const auto set_pem = [&](CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) curl_easy_setopt(curl, option, &blob);
  };
  if (!tls.ca_file.empty() || !tls.ca.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, tls.ca.empty() ? tls.ca_file.c_str() : nullptr);
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  set_pem(CURLOPT_CAINFO_BLOB, tls.ca);
  set_pem(CURLOPT_SSLCERT_BLOB, tls.certificate);
  set_pem(CURLOPT_SSLKEY_BLOB, tls.key);
  if (!tls.skips_verification) return;
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
}

void set_callbacks(CURL* curl, Transfer& transfer) {
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer.error.data());
  curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_connected);
  curl_easy_setopt(curl, CURLOPT_PREREQDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

[[noreturn]] void throw_failure(CURLcode code, const Transfer& transfer) {
  std::string cause = transfer.error[0] ? transfer.error.data() : curl_easy_strerror(code);
  switch (code) {
    case CURLE_ABORTED_BY_CALLBACK:
      if (transfer.stop.stop_requested()) throw Stopped{};
      cause = "no answer for " + to_text(transfer.timeout);
      break;
    case CURLE_WRITE_ERROR:
      throw Error{fmt::format("the answer is over {} MiB", transfer.max_answer_bytes >> 20)};
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE: throw HttpUntrusted{cause};
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_URL_MALFORMAT: throw Error{cause};
    default: break;
  }
  if (transfer.response.times_sent == 0) throw HttpUnreachable{cause};
  throw TransientError{cause};
}

}  // namespace

HttpClient::HttpClient(std::stop_token stop, TlsSettings tls)
    : stop_{std::move(stop)}, tls_{std::move(tls)}, curl_{curl_easy_init(), curl_easy_cleanup} {
  if (!curl_) throw std::bad_alloc{};
}

HttpResponse HttpClient::send(const HttpRequest& request) {
  CURL* curl = curl_.get();
  const HeaderList headers = header_list(request.headers);
  Transfer transfer{.curl = curl,
                    .receiver = request.receiver,
                    .wants_body = request.wants_body,
                    .max_answer_bytes = request.max_answer_bytes,
                    .timeout = request.timeout,
                    .stop = stop_};
  // Resetting keeps the connection, and drops the pointers into this frame.
  const std::unique_ptr<CURL, decltype(&curl_easy_reset)> reset{curl, curl_easy_reset};
  set_request(curl, request);
  set_callbacks(curl, transfer);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  set_tls(curl, tls_);

  const CURLcode code = curl_easy_perform(curl);
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (code != CURLE_OK) throw_failure(code, transfer);
  transfer.response.status = transfer.status();
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr) {
    transfer.response.headers[lower_case(header->name)] = header->value;
  }
  return std::move(transfer.response);
}

Duration retry_after(const HttpResponse& response) {
  const auto header = response.headers.find("retry-after");
  if (header == response.headers.end()) return {};
  const std::time_t date = curl_getdate(header->second.c_str(), nullptr);
  return std::chrono::seconds{
      parse_number<std::uint32_t>(header->second)
          .value_or(std::clamp<std::time_t>(date - std::time(nullptr), 0, INT32_MAX))};
}

}  // namespace tailrace
