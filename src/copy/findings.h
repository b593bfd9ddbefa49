#pragma once

#include <functional>
#include <string>
#include <vector>

#include "feed/source.h"

namespace tailrace::migrate {

// All that a look at both servers has found, so that one run tells of every obstacle.
class Findings {
 public:
  // What has been said already is left out.
  void add(Finding finding);
  void block(const Error& error);
  void warn(std::string text, Fix fix);
  // Something that will mean another thing on the target. Equal texts are told once, with all of
  // their subjects.
  void change(const std::string& subject, const std::string& text);
  // Takes an Error of `check` for a blocker, and then gives false. One that says nothing of the
  // copy, as a cut connection or a wrong flag, is thrown on.
  bool attempt(const std::function<void()>& check);

  [[nodiscard]] const std::vector<Finding>& all() const { return findings_; }
  [[nodiscard]] std::vector<std::string> changes() const;
  [[nodiscard]] std::size_t count(Finding::Severity severity) const;
  [[nodiscard]] bool is_blocked() const { return count(Finding::Severity::failure) != 0; }
  [[nodiscard]] std::string summary() const;

  // Logs the warnings, and then the blockers. If there are any, throws the summary as an Error.
  void report() const;

 private:
  struct Change {
    std::string text;
    std::vector<std::string> subjects;
  };

  std::vector<Finding> findings_;
  std::vector<Change> changes_;
};

}  // namespace tailrace::migrate
