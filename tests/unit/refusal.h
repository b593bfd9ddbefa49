#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

namespace tailrace {

// The cause and the fix with which `action` throws. Fails the test if it does not.
template <typename Kind = UsageError>
std::string refusal(auto action) {
  try {
    static_cast<void>(action());
  } catch (const Kind& error) {
    return describe(error);
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

// A text to parse, and a part of the message that refuses it.
struct BadText {
  std::string text;
  std::string message;
};

// Secrets in `cases` are spelled with `hunter`, which no message may show.
void expect_refusals(auto parse, std::initializer_list<BadText> cases) {
  for (const BadText& bad : cases) {
    SCOPED_TRACE(bad.text.substr(0, 200));
    const std::string message = refusal([&] { return parse(bad.text); });
    EXPECT_THAT(message, testing::HasSubstr(bad.message));
    EXPECT_THAT(message, testing::Not(testing::HasSubstr("hunter")));
  }
}

}  // namespace tailrace
