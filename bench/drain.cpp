// The speed limit for any reader: asks a server on loopback for part of one binlog file, and throws
// the events away. It looks at two header fields, to find the end and to count commits. It
// verifies no checksum, and shares no code with tailrace, so that it cannot slow down with it.
//
//   MYSQL_PWD=... drain PORT USER FILE FROM UNTIL plain|tls

#include <mysql.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// A packet is a status byte, then an event, whose header (Log_event_header in MySQL's
// binlog_event.h) has its type at 4 and the offset of its end at 13.
constexpr std::size_t type_at = 1 + 4;
constexpr std::size_t end_offset_at = 1 + 13;
constexpr std::size_t least_packet_bytes = 1 + 19;
constexpr std::uint8_t xid_event = 16;

constexpr std::uint16_t dump_non_block = 1;
constexpr unsigned long read_failed = 0xffffffff;

void require(bool succeeded, MYSQL* mysql) {
  if (!succeeded) throw std::runtime_error{mysql_error(mysql)};
}

void log_in(MYSQL* mysql, unsigned port, const std::string& user, my_bool tls) {
  mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &tls);
  require(mysql_real_connect(mysql, "127.0.0.1", user.c_str(), std::getenv("MYSQL_PWD"), nullptr,
                             port, nullptr, 0) != nullptr,
          mysql);
  if (tls != 0 && mysql_get_ssl_cipher(mysql) == nullptr) {
    throw std::runtime_error{"the server offers no TLS"};
  }
}

template <typename Integer>
void append(std::string& out, Integer number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// COM_BINLOG_DUMP: 4 bytes of offset, 2 of flags, 4 of replica id, then the file's name.
void request_dump(MYSQL* mysql, const std::string& file, std::uint32_t from) {
  require(mysql_query(mysql,
                      "SET @master_binlog_checksum = @@GLOBAL.binlog_checksum, "
                      "@source_binlog_checksum = @@GLOBAL.binlog_checksum, "
                      "@mariadb_slave_capability = 4") == 0,
          mysql);
  std::string request;
  append(request, from);
  append(request, dump_non_block);
  // With an id used before, the server would first wait for that dump to end.
  append(request, static_cast<std::uint32_t>(1000 + getpid()));
  request += file;
  require(mysql->methods->db_command(mysql, COM_BINLOG_DUMP, request.data(), request.size(), 1,
                                     nullptr) == 0,
          mysql);
}

std::uint64_t count_commits(MYSQL* mysql, std::uint32_t until) {
  std::uint64_t commits = 0;
  for (std::uint32_t end_offset = 0; end_offset < until;) {
    const unsigned long size = mysql_net_read_packet(mysql);
    require(size != read_failed, mysql);
    if (size < least_packet_bytes) throw std::runtime_error{"the log ends before UNTIL"};
    const unsigned char* packet = mysql->net.read_pos;
    if (packet[type_at] == xid_event) ++commits;
    std::memcpy(&end_offset, packet + end_offset_at, sizeof end_offset);
  }
  return commits;
}

std::uint32_t number(const std::string& text) {
  return static_cast<std::uint32_t>(std::stoul(text));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 6) {
    throw std::runtime_error{"usage: drain PORT USER FILE FROM UNTIL plain|tls"};
  }
  const std::unique_ptr<MYSQL, decltype(&mysql_close)> mysql{mysql_init(nullptr), mysql_close};
  log_in(mysql.get(), number(arguments[0]), arguments[1], arguments[5] == "tls" ? 1 : 0);
  request_dump(mysql.get(), arguments[2], number(arguments[3]));
  std::puts(std::to_string(count_commits(mysql.get(), number(arguments[4]))).c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "drain: %s\n", error.what());
  return 1;
}
