#include <unistd.h>

#include <iostream>

#include "base/log.h"
#include "cli/commands.h"
#include "server/cdc/users.h"

namespace tailrace::cli {
namespace {

// Never from the command line, which other users of the machine can see.
std::string ask_password() {
  if (isatty(STDIN_FILENO) != 0) {
    const char* typed = getpass("Password: ");
    return typed != nullptr ? typed : "";
  }
  std::string line;
  std::getline(std::cin, line);
  if (line.ends_with('\r')) line.pop_back();
  constexpr std::string_view byte_order_mark = "\ufeff";
  return line.starts_with(byte_order_mark) ? line.substr(byte_order_mark.size()) : line;
}

}  // namespace

ExitStatus cdc_user(const CdcUserArguments& arguments) {
  const std::string password = ask_password();
  if (password.empty()) {
    throw UsageError{"the password is empty",
                     Fix{"type it at the prompt, or pipe it in as one line"}};
  }
  const bool is_new = cdc::add_user(arguments.file, arguments.name, password);
  log::info("{} {} in {}", is_new ? "added" : "changed the password of", arguments.name,
            arguments.file);
  return done;
}

}  // namespace tailrace::cli
