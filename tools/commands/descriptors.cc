// `sonofold descriptors`.

#include <print>
#include <ranges>
#include <set>

#include "common/lesion/messages/messages.h"
#include "tools/commands/commands.h"
#include "tools/support/dataset/descriptor_fit.h"
#include "tools/support/dataset/truth.h"
#include "tools/support/trial.h"

namespace sonofold {
namespace {

constexpr size_t kMinPatients = 50;

struct DescriptorsOptions {
  TrialOptions trial;
  std::filesystem::path out;
};

// Of the bundle's own outline of the largest true lesion, if it drew one.
absl::StatusOr<std::optional<Traits>> TraitsOf(const Case& entry, const v1::Mask& found) {
  if (entry.label == Label::kNormal) return std::nullopt;
  ASSIGN_OR_RETURN(const LabelledScan image, ReadLabelledScan(entry));
  ASSIGN_OR_RETURN(const cv::Mat mask, DecodeMask(found));
  const std::optional<Region> outline = OutlineOf(LargestLesion(image.truth), mask);
  for (const ScanArea& area : image.scan.areas) {
    if (outline && !(area.box & outline->box).empty()) {
      return MeasureTraits(image.scan.grey, area, *outline);
    }
  }
  return std::nullopt;
}

// Adds its model to `manifest`, if that beats the commonest term.
void TryDescriptor(const char* name, const std::vector<Case>& cases,
                   const std::vector<std::optional<Traits>>& traits,
                   model::v1::Manifest& manifest) {
  std::vector<DescribedLesion> lesions;
  std::set<std::string> patients;
  for (const auto& [entry, measured] : std::views::zip(cases, traits)) {
    if (!measured || entry.notes.at(name).empty()) continue;
    lesions.push_back({entry.patient, *measured, TermOf(entry.notes.at(name))});
    patients.insert(entry.patient);
  }
  if (patients.size() < kMinPatients) {
    std::println("{}: labelled for {} patients, of the {} needed; left out", name, patients.size(),
                 kMinPatients);
    return;
  }
  model::v1::DescriptorModel model = FitDescriptor(lesions);
  model.set_name(name);
  const bool better = model.accuracy() > model.commonest_accuracy();
  std::println("{}: right for {:.3f} of {} held-out lesions, the commonest term for {:.3f}; {}",
               name, model.accuracy(), lesions.size(), model.commonest_accuracy(),
               better ? "kept" : "left out");
  if (better) *manifest.add_descriptors() = std::move(model);
}

absl::Status Run(const DescriptorsOptions& options) {
  RETURN_IF_ERROR(CheckBundleDestination(options.out));
  ASSIGN_OR_RETURN(const Trial trial, Trial::Open(options.trial));
  RETURN_IF_ERROR(CheckHasMasks(trial.cases, "fitting descriptors"));
  ASSIGN_OR_RETURN(const Findings findings, trial.Run("automatic"));
  std::vector<std::optional<Traits>> traits(trial.cases.size());
  RETURN_IF_ERROR(trial.ForEach("traits", [&](int i) {
    ASSIGN_OR_RETURN(traits[i], TraitsOf(trial.cases[i], findings.masks[i]));
    return absl::OkStatus();
  }));
  model::v1::Manifest manifest = trial.bundle.manifest();
  manifest.clear_descriptors();
  for (const char* name : kDescriptors) TryDescriptor(name, trial.cases, traits, manifest);
  if (manifest.descriptors().empty()) {
    return Invalid("no descriptor is kept, so no bundle is written");
  }
  ASSIGN_OR_RETURN(const BundleWeights weights, trial.bundle.ReadAllWeights());
  return WriteBundle(options.out, manifest, weights);
}

}  // namespace

void AddDescriptors(CommandLine& program) {
  CommandLine command =
      program.Subcommand("descriptors", "Fit BI-RADS descriptors, and copy a bundle with them");
  const auto options = std::make_shared<DescriptorsOptions>();
  options->trial.AddFlags(command);
  command.Required("--out", &options->out, "The copy's folder, which must be new");
  command.Examples(
      "  sonofold descriptors --manifest data/manifest.csv --split external --bundle bundle --out "
      "described");
  command.OnRun([options] { return Run(*options); });
}

}  // namespace sonofold
