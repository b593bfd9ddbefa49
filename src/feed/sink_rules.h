#pragma once

#include <optional>

#include "feed/options.h"

// Which options go with which kind of sink. Both throw UsageError.
namespace tailrace {

// Throws UsageError if one of `names`, which has spaces between them, is given beside `setting`.
void refuse_any(const OptionList& given, std::string_view names, std::string_view setting);
void refuse_gap_messages(const FeedOptions& options, std::string_view setting);

void require_own_options(const OptionList& given, std::optional<SinkKind> sink);

// Also gives `options` that sink's defaults.
void fit_to_sink(FeedOptions& options, const OptionList& given, SinkKind sink);

}  // namespace tailrace
