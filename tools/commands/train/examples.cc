#include "tools/commands/train/examples.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <opencv2/core.hpp>

#include "common/base/parallel.h"
#include "common/base/progress.h"
#include "common/base/random.h"
#include "common/base/sha256.h"
#include "common/base/status.h"

namespace sonofold {
namespace {

// Larger scans are shrunk to this: it bounds memory, and no network sees finer detail.
constexpr double kMaxStoredSide = 512;

using LabelCounts = std::array<int, 3>;

std::string Digest(const Example& example) {
  const auto digest = [](const cv::Mat& image) {
    return Sha256({image.ptr<char>(), image.total()});
  };
  return absl::StrCat(digest(example.scan.grey), digest(example.scan.mask),
                      static_cast<int>(example.label), example.fold);
}

}  // namespace

bool Example::AwaitsMask() const { return model_labelled && !cv::hasNonZero(scan.mask); }

void Examples::UpdateDigest() {
  digest.clear();
  for (const Example& example : all) digest = Sha256(digest + Digest(example));
}

int Examples::Companion(int example, std::span<const int> among, Random& random) const {
  while (true) {
    const int other = among[random.Between(0, static_cast<int>(among.size()) - 1)];
    if (all[other].fold == all[example].fold) return other;
  }
}

absl::StatusOr<PatientFolds> SplitByPatient(const std::vector<Case>& cases, int folds,
                                            uint32_t seed, PatientFolds settled) {
  std::map<std::string, LabelCounts> counts;
  for (const Case& entry : cases) ++counts[entry.patient][static_cast<int>(entry.label)];
  if (std::ssize(counts) < folds) {
    return Invalid(folds, " folds need as many patients in the train split, which has ",
                   counts.size());
  }
  // Patients with most images go first, each to the fold that has fewest of their kinds of image.
  std::vector<std::pair<std::string, LabelCounts>> patients(counts.begin(), counts.end());
  std::ranges::shuffle(patients, Random(seed, "split").engine());
  const auto total = [](const LabelCounts& of) { return std::reduce(of.begin(), of.end()); };
  std::ranges::stable_sort(patients, std::greater(),
                           [&](const auto& patient) { return total(patient.second); });
  std::vector<LabelCounts> held(folds);
  for (const auto& [patient, own] : patients) {
    const auto emptiest = std::ranges::min_element(held, {}, [&](const LabelCounts& has) {
      return std::pair(std::inner_product(own.begin(), own.end(), has.begin(), 0), total(has));
    });
    LabelCounts& fold = held[settled.emplace(patient, emptiest - held.begin()).first->second];
    std::ranges::transform(fold, own, fold.begin(), std::plus());
  }
  return settled;
}

absl::StatusOr<Examples> LoadExamples(const std::vector<Case>& cases, PatientFolds patient_folds,
                                      int threads) {
  Examples examples{.all = std::vector<Example>(cases.size()),
                    .patient_folds = std::move(patient_folds)};
  Progress progress("reading", std::ssize(cases));
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(cases.size()), threads, [&](int i) -> absl::Status {
    ASSIGN_OR_RETURN(const MaskedScan scan,
                     About(cases[i].place, ReadMaskedScan(cases[i], kMaxStoredSide)));
    examples.all[i] = {scan,
                       cases[i].label,
                       examples.patient_folds.at(cases[i].patient),
                       cases[i].source,
                       cases[i].notes.at(kBirads),
                       cases[i].LacksMask(),
                       !cases[i].group.empty(),
                       cases[i].patient};
    progress.Advance();
    return absl::OkStatus();
  }));
  examples.UpdateDigest();
  return examples;
}

}  // namespace sonofold
