#pragma once

#include <arpa/inet.h>
#include <unistd.h>

#include <cstdlib>
#include <regex>
#include <string>
#include <vector>

namespace tailrace {

// A port that is this process's, and refuses connections.
inline const std::string& closed_url() {
  static const std::string url = [] {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(holder, any, size) != 0 || getsockname(holder, any, &size) != 0) std::abort();
    return "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  }();
  return url;
}

// Takes this machine's cloud logins out of the environment, and aims each service at loopback.
inline void leave_clouds() {
  static const std::regex cloud{"^(AWS|AZURE|GOOGLE|GCE|IDENTITY|COCKROACH_AZURE)_[^=]*"};
  std::vector<std::string> names;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::cmatch name; std::regex_search(*variable, name, cloud)) names.push_back(name[0]);
  }
  for (const std::string& name : names) unsetenv(name.c_str());
  setenv("HOME", "/nonexistent", 1);
  setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  for (const char* name : {"AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT",
                           "AZURE_AUTHORITY_HOST", "AZURE_POD_IDENTITY_AUTHORITY_HOST"}) {
    setenv(name, closed_url().c_str(), 1);
  }
}

}  // namespace tailrace
