#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "feed/simulation/world.h"

namespace tailrace::simulation {

struct Verdict {
  std::string broken;
  int steps = 0;
};

using Simulate = Verdict (*)(std::uint32_t seed, const std::map<int, Fault>& faults, Flaw flaw);
using Seeds = std::pair<std::uint32_t, std::uint32_t>;  // The first and the last.

// TAILRACE_SEEDS=100-199 chooses others.
inline Seeds chosen_seeds(Seeds usual) {
  const char* chosen = std::getenv("TAILRACE_SEEDS");
  if (chosen == nullptr) return usual;
  const auto [first, last] = cut(chosen, '-');
  return {parse_number<std::uint32_t>(first).value(),
          parse_number<std::uint32_t>(last.value_or(first)).value()};
}

// A kill at each step and an outage at each, and every other time a second fault soon after. With a
// `stride`, only at one step of so many.
inline std::string first_failure(Simulate simulate, Seeds seeds, Flaw flaw = Flaw::none,
                                 int stride = 1) {
  for (std::uint32_t seed = seeds.first; seed <= seeds.second; ++seed) {
    const Verdict calm = simulate(seed, {}, flaw);
    if (!calm.broken.empty()) return fmt::format("seed {}, no fault: {}", seed, calm.broken);
    for (int step = 1 + static_cast<int>(seed) % stride; step <= calm.steps; step += stride) {
      for (const Fault fault : {Fault::kill, Fault::outage}) {
        std::map<int, Fault> faults{{step, fault}};
        if (step % 2 == 0) faults.emplace(step + 1 + step % 23, Fault::kill);
        const std::string broken = simulate(seed, faults, flaw).broken;
        if (broken.empty()) continue;
        return fmt::format("seed {}, {} at step {}: {}", seed,
                           fault == Fault::kill ? "a kill" : "an outage", step, broken);
      }
    }
  }
  return "";
}

class Simulation : public testing::Test {
 protected:
  Simulation() { testing::internal::CaptureStderr(); }
  ~Simulation() override { testing::internal::GetCapturedStderr(); }
};

}  // namespace tailrace::simulation
