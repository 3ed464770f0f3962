// `sonofold evaluate`.

#include <algorithm>
#include <print>

#include "common/base/files.h"
#include "tools/commands/commands.h"
#include "tools/commands/evaluate/report.h"

namespace sonofold {
namespace {

struct EvaluateOptions {
  TrialOptions trial;
  std::filesystem::path out;
  std::vector<std::string> studies = {"level-set", "vote", "clicks"};
  std::vector<std::filesystem::path> baselines;

  bool Wants(const char* study) const {
    return trial.route == "automatic" && std::ranges::contains(studies, study);
  }
};

absl::StatusOr<Baseline> TryBundle(TrialOptions options, const Trial& ours,
                                   const std::filesystem::path& bundle) {
  options.client = {.engine = options.client.engine,
                    .process = {.bundle = bundle, .threads = options.client.process.threads}};
  ASSIGN_OR_RETURN(const Trial trial, Trial::Open(options));
  ASSIGN_OR_RETURN(const Findings findings, trial.Run(options.route));
  if (trial.cases.size() != ours.cases.size())
    return absl::InternalError("the manifest has changed");
  return Baseline{trial.client.model().name(), findings.results};
}

absl::Status AddStudies(const EvaluateOptions& options, const Trial& trial, Evidence& evidence) {
  for (const std::filesystem::path& bundle : options.baselines) {
    ASSIGN_OR_RETURN(evidence.baselines.emplace_back(),
                     About("--baselines", TryBundle(options.trial, trial, bundle)));
  }
  if (options.Wants("level-set") && CheckHasMasks(trial.cases, "").ok()) {
    ASSIGN_OR_RETURN(Findings grown, trial.Run("level-set"));
    evidence.baselines.push_back(
        {"level set (DRLS)", std::move(grown.results), /*judge_scores=*/false});
  }
  if (options.Wants("vote")) {
    ASSIGN_OR_RETURN(evidence.votes, StudyVote(trial, evidence.findings));
  }
  if (options.Wants("clicks")) {
    ASSIGN_OR_RETURN(evidence.clicks, StudyClicks(trial));
  }
  return absl::OkStatus();
}

absl::Status Run(const EvaluateOptions& options) {
  KeepNewFilesPrivate();
  std::error_code missing;
  if (std::filesystem::equivalent(options.out / "per-image.csv", options.trial.manifest, missing)) {
    return Invalid("the results would replace the manifest; choose another --out");
  }
  if (options.out.empty() && !options.baselines.empty()) return Invalid("--baselines needs --out");
  for (const std::filesystem::path& bundle : options.baselines) {
    RETURN_IF_ERROR(Bundle::Open(bundle).status());
  }
  ASSIGN_OR_RETURN(const Trial trial, Trial::Open(options.trial));
  if (!options.out.empty()) RETURN_IF_ERROR(MakeFolder(options.out));
  const v1::GetModelInfoResponse& model = trial.client.model();
  Evidence evidence{
      .cases = trial.cases,
      .thresholds = {model.high_sensitivity_threshold(), model.high_specificity_threshold()},
      .bands = {model.bands().from_4a(), model.bands().from_4b(), model.bands().from_4c()}};
  ASSIGN_OR_RETURN(evidence.findings, trial.Run(options.trial.route));
  std::print("{}", SummaryTable(evidence));
  std::fflush(stdout);
  if (options.out.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(AddStudies(options, trial, evidence));
  std::print("{}", Comparisons(evidence));
  return WriteReport(options.out, evidence, model, options.trial.route);
}

}  // namespace

void AddEvaluate(CommandLine& program) {
  CommandLine command =
      program.Subcommand("evaluate", "Measure Dice and AUC on labelled images, through the API");
  const auto options = std::make_shared<EvaluateOptions>();
  options->trial.AddFlags(command);
  command.Flag("--route", &options->trial.route, "How lesions are outlined and scored");
  command.Choices("--route", {"automatic", "vote", "click", "level-set", "two-views"});
  command.Flag("--out", &options->out, "A folder for report.html, summary.json and per-image.csv");
  command.Flag("--studies", &options->studies,
               "Further experiments for that report, on the automatic route");
  command.Choices("--studies", {"level-set", "vote", "clicks", "none"});
  command.Flag("--baselines", &options->baselines, "Other bundles to compare with in it");
  command.Examples(
      "  sonofold evaluate --manifest data/manifest.csv --out report\n"
      "  sonofold evaluate --manifest data/manifest.csv --split external --route click");
  command.OnRun([options] { return Run(*options); });
}

}  // namespace sonofold
