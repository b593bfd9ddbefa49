# tailrace_precompile(TARGET [HEADER...]): parsing these takes nearly half of a build's time.
function(tailrace_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <charconv> <chrono> <condition_variable> <deque> <filesystem> <functional>
    <map> <memory> <mutex> <optional> <set> <span> <stop_token> <string> <variant> <vector>
    <fmt/core.h> ${ARGN})
endfunction()
