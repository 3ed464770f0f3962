// `sonofold calibrate`.

#include <print>
#include <ranges>

#include "absl/strings/str_format.h"
#include "common/bundle/site_calibration.h"
#include "tools/commands/commands.h"
#include "tools/support/dataset/operating_points.h"
#include "tools/support/trial.h"

namespace sonofold {
namespace {

struct CalibrateOptions {
  TrialOptions trial;
  std::filesystem::path out;
  std::string name;
};

void PrintPoint(std::string_view name, const model::v1::SitePoint& point) {
  const auto figure = [](double value, const model::v1::Interval& interval) {
    return absl::StrFormat("%.3f (%.3f to %.3f)", value, interval.low(), interval.high());
  };
  std::println("{}: threshold {}, sensitivity {}, specificity {}", name,
               figure(point.threshold(), point.threshold_interval()),
               figure(point.sensitivity(), point.sensitivity_interval()),
               figure(point.specificity(), point.specificity_interval()));
}

absl::Status Run(const CalibrateOptions& options) {
  if (std::filesystem::exists(options.out)) {
    return absl::AlreadyExistsError(options.out.string() + " already exists; choose a new file");
  }
  RETURN_IF_ERROR(MakeFolder(options.out.parent_path() / "."));
  ASSIGN_OR_RETURN(const Trial trial, Trial::Open(options.trial));
  ASSIGN_OR_RETURN(const Findings findings, trial.Run("automatic"));
  ByPatient<Scored> patients;
  int unscored_cancers = 0;
  std::vector<double> scores;
  for (const auto& [entry, result] : std::views::zip(trial.cases, findings.results)) {
    scores.append_range(result.scores);
    const bool malignant = result.label == Label::kMalignant;
    if (result.label != Label::kNormal && result.score > 0) {
      patients[entry.patient].push_back({result.score, malignant});
    } else if (malignant) {
      ++unscored_cancers;
    }
  }
  ASSIGN_OR_RETURN(model::v1::SiteCalibration calibration, FitOperatingPoints(patients));
  calibration.set_name(options.name.empty() ? options.out.stem().string() : options.name);
  calibration.set_bundle_digest(trial.bundle.digest());
  calibration.set_scoring_digest(trial.bundle.ScoringDigest());
  calibration.set_unscored_malignant_images(unscored_cancers);
  calibration.set_mean_score(cv::mean(scores)[0]);
  RETURN_IF_ERROR(WriteSiteCalibration(options.out, calibration));
  PrintPoint("High sensitivity", calibration.high_sensitivity());
  PrintPoint("High specificity", calibration.high_specificity());
  std::println("Suggested categories: 4A from {:.3f}, 4B from {:.3f}, 4C-5 from {:.3f}",
               calibration.bands().from_4a(), calibration.bands().from_4b(),
               calibration.bands().from_4c());
  std::println(
      "These are on the same images that set them, with 95% intervals. They leave out {} "
      "malignant images that got no score, which no threshold can catch.",
      unscored_cancers);
  return absl::OkStatus();
}

}  // namespace

void AddCalibrate(CommandLine& program) {
  CommandLine command = program.Subcommand(
      "calibrate", "Set the thresholds and bands on a site's own labelled images");
  const auto options = std::make_shared<CalibrateOptions>();
  options->trial.AddFlags(command);
  command.Required("--out", &options->out, "The calibration's file, which must be new");
  command.Flag("--name", &options->name, "What replies call it [the file's stem]");
  command.Examples(
      "  sonofold calibrate --manifest site/manifest.csv --out site.json\n"
      "  sonofold serve --calibration site.json");
  command.OnRun([options] { return Run(*options); });
}

}  // namespace sonofold
