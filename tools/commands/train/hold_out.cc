#include "tools/commands/train/hold_out.h"

#include <unistd.h>

#include <algorithm>
#include <print>
#include <ranges>
#include <set>

#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

constexpr size_t kOneIn = 5;

// Of each kind alike.
std::set<std::string> ChoosePatients(const std::vector<Case>& cases, const PatientFolds& known,
                                     uint32_t seed) {
  std::map<std::string, Label> worst;
  for (const Case& entry : cases) {
    if (!known.contains(entry.patient))
      worst[entry.patient] = std::max(worst[entry.patient], entry.label);
  }
  std::vector<std::pair<std::string, Label>> patients(worst.begin(), worst.end());
  std::ranges::shuffle(patients, Random(seed, "held out").engine());
  std::ranges::stable_sort(patients, {}, &std::pair<std::string, Label>::second);
  return patients | std::views::drop(kOneIn / 2) | std::views::stride(kOneIn) | std::views::keys |
         std::ranges::to<std::set>();
}

}  // namespace

std::vector<Case> HoldOut(std::vector<Case>& cases, const PatientFolds& known, uint32_t seed) {
  const auto is_unseen = [&](const Case& entry) {
    return !entry.IsForTraining() && !known.contains(entry.patient);
  };
  if (std::ranges::none_of(cases, is_unseen)) {
    const std::set<std::string> chosen = ChoosePatients(cases, known, seed);
    for (Case& entry : cases) {
      if (chosen.contains(entry.patient)) entry.split = "held-out";
    }
    std::println(stderr, "{} new patients are held out, to compare with --from", chosen.size());
  }
  return cases | std::views::filter(is_unseen) | std::ranges::to<std::vector>();
}

absl::Status CompareWithParent(const std::vector<Case>& held_out,
                               const std::filesystem::path& bundle,
                               const std::filesystem::path& parent) {
  if (held_out.empty()) {
    std::println("No patient is new to {}, so nothing shows that this bundle is better.",
                 parent.string());
    return absl::OkStatus();
  }
  KeepNewFilesPrivate();
  const std::filesystem::path report =
      absl::StrCat(absl::StripSuffix(bundle.string(), "/"), ".report");
  RETURN_IF_ERROR(MakeFolder(report));
  const std::filesystem::path manifest = report / "held-out.csv";
  RETURN_IF_ERROR(WriteFile(manifest, ManifestText(held_out, report)));
  std::fflush(stdout);
  const std::filesystem::path program = ShippedPath("bin/sonofold");
  execl(program.c_str(), "sonofold", "evaluate", "--manifest", manifest.c_str(), "--bundle",
        bundle.c_str(), "--baselines", parent.c_str(), "--studies", "none", "--out", report.c_str(),
        nullptr);
  return absl::ErrnoToStatus(errno, "cannot run " + program.string());
}

}  // namespace sonofold
