#include "change/position/log_options.h"

#include <fmt/core.h>

namespace tailrace {
namespace {

constexpr std::string_view coordinate_modes[] = {"file", "gtid"};

void read_coordinates(const Setting& option, LogOptions& options) {
  options.coordinates = static_cast<CoordinateMode>(read_choice(option, coordinate_modes));
}

std::optional<std::string> spell_coordinates(const LogOptions& options) {
  return std::string{coordinate_modes[options.coordinates == CoordinateMode::gtid ? 1 : 0]};
}

constexpr OptionRule<LogOptions> log_rules[] = {
    {{.name = "coordinates", .tail_flag = "--coordinates"}, read_coordinates, spell_coordinates},
    {{"accept_binlog_filter", OptionName::Use::everywhere},
     read_flag<&LogOptions::accept_binlog_filter>},
    {{"accept_current_schema", OptionName::Use::everywhere},
     read_flag<&LogOptions::accept_current_schema>},
};

}  // namespace

LogOptions LogOptions::read(const OptionList& given, const std::optional<PositionSpec>& cursor) {
  LogOptions options;
  read_options(log_rules, given, options);
  const std::optional<CoordinateMode> mode = mode_of(cursor);
  if (mode && options.coordinates.value_or(*mode) != mode) {
    throw UsageError{mode == CoordinateMode::gtid
                         ? "cursor is a GTID coordinate, but coordinates = 'file'"
                         : "cursor is a file and offset, but coordinates = 'gtid'",
                     Fix{"leave out coordinates, or give a cursor of that kind"}};
  }
  if (mode) options.coordinates = mode;
  return options;
}

OptionList LogOptions::spelled() const { return spell_options(log_rules, *this); }

std::vector<OptionName> LogOptions::names() { return option_names(log_rules); }

std::optional<CoordinateMode> mode_of(const std::optional<PositionSpec>& spec) {
  const Position* position = spec ? std::get_if<Position>(&*spec) : nullptr;
  return position != nullptr ? std::optional{position->coordinate.mode()} : std::nullopt;
}

CoordinateMode common_mode(std::initializer_list<std::optional<CoordinateMode>> modes,
                           std::optional<CoordinateMode> otherwise) {
  std::optional<CoordinateMode> mode;
  for (const std::optional<CoordinateMode> asked : modes) {
    if (!mode) mode = asked;
    if (!asked || asked == mode) continue;
    const bool by_gtid = mode == CoordinateMode::gtid;
    throw UsageError{
        fmt::format("file and GTID coordinates are mixed: this feed goes by {}",
                    by_gtid ? "GTIDs" : "files and offsets"),
        Fix{by_gtid ? "give every coordinate as GTIDs"
                    : "give every coordinate as a file and an offset, like binlog.000042:1234"}};
  }
  return mode.value_or(otherwise.value_or(CoordinateMode::file));
}

}  // namespace tailrace
