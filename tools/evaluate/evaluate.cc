// `sonofold evaluate`.

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "common/base/progress.h"
#include "tools/cli/commands.h"
#include "tools/dataset/bootstrap.h"
#include "tools/dataset/csv.h"
#include "tools/evaluate/trial.h"

namespace sonofold {
namespace {

struct Options {
  TrialOptions trial;
  std::filesystem::path out;
};

struct Group {
  std::vector<CaseResult> results;
  ByPatient<CaseResult> patients;
};

// By source and split.
using Groups = std::map<std::pair<std::string, std::string>, Group>;

constexpr std::array<std::pair<std::string_view, std::optional<double> Summary::*>, 6> kMeasures = {
    {{"mean_dice", &Summary::mean_dice},
     {"median_dice", &Summary::median_dice},
     {"auc", &Summary::auc},
     {"sensitivity", &Summary::sensitivity},
     {"specificity", &Summary::specificity},
     {"normals_marked", &Summary::normals_marked}}};

Groups GroupsOf(const Trial& trial) {
  Groups groups;
  for (size_t i = 0; i < trial.cases.size(); ++i) {
    Group& group = groups[{trial.cases[i].source, trial.cases[i].split}];
    group.results.push_back(trial.results[i]);
    group.patients[trial.cases[i].patient].push_back(trial.results[i]);
  }
  return groups;
}

std::string Table(const Groups& groups) {
  std::string table = absl::StrFormat("%-10s %-9s images  not_assessed", "source", "split");
  for (const auto& [name, measure] : kMeasures) absl::StrAppendFormat(&table, "  %6s", name);
  for (const auto& [key, group] : groups) {
    const Summary summary = Summarize(group.results);
    absl::StrAppendFormat(&table, "\n%-10s %-9s %6d  %12d", Printable(key.first),
                          Printable(key.second), summary.images, summary.not_assessed);
    for (const auto& [name, measure] : kMeasures) {
      absl::StrAppendFormat(&table, "  %*s", std::max(6, static_cast<int>(name.size())),
                            summary.*measure ? absl::StrFormat("%.4f", *(summary.*measure)) : "-");
    }
  }
  return table + "\n";
}

std::string Json(const Groups& groups, const Trial& trial, const std::string& route) {
  nlohmann::ordered_json report = {{"bundle_digest", trial.model.bundle_digest()},
                                   {"calibration", trial.model.calibration()},
                                   {"route", route}};
  for (const auto& [key, group] : groups) {
    const Summary summary = Summarize(group.results);
    nlohmann::ordered_json entry = {{"source", key.first},
                                    {"split", key.second},
                                    {"images", summary.images},
                                    {"not_assessed", summary.not_assessed}};
    for (const auto& [name, measure] : kMeasures) {
      const auto interval = Bootstrap(
          group.patients, [of = measure](const auto& drawn) { return Summarize(drawn).*of; });
      if (!interval) continue;
      entry[name] = *(summary.*measure);
      entry[absl::StrCat(name, "_interval")] = {interval->low, interval->high};
    }
    report["groups"].push_back(entry);
  }
  return report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string Csv(const Trial& trial) {
  constexpr std::array kLabels = {"normal", "benign", "malignant"};
  std::string csv =
      "image,source,split,patient,label,dice,lesions,assessed,score,called_malignant\n";
  for (size_t i = 0; i < trial.cases.size(); ++i) {
    const Case& entry = trial.cases[i];
    const CaseResult& result = trial.results[i];
    absl::StrAppendFormat(&csv, "%s,%s,%s,%s,%s,%.6f,%d,%d,%.9f,%d\n",
                          CsvText(entry.image.string()), CsvText(entry.source),
                          CsvText(entry.split), CsvText(entry.patient),
                          kLabels[static_cast<int>(entry.label)], result.dice, result.lesions,
                          result.assessed, result.score, result.called_malignant);
  }
  return csv;
}

absl::Status Run(const Options& options) {
  std::error_code missing;
  if (std::filesystem::equivalent(options.out / "per-image.csv", options.trial.manifest, missing)) {
    return Invalid("the results would replace the manifest; choose another --out");
  }
  ASSIGN_OR_RETURN(const Trial trial, RunTrial(options.trial));
  const Groups groups = GroupsOf(trial);
  std::cout << Table(groups);
  if (options.out.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(MakeFolder(options.out));
  RETURN_IF_ERROR(WriteFile(options.out / "per-image.csv", Csv(trial)));
  return WriteFile(options.out / "summary.json", Json(groups, trial, options.trial.route));
}

}  // namespace

void AddEvaluate(CommandLine& program) {
  CommandLine command =
      program.Subcommand("evaluate", "Measure Dice and AUC on labelled images, through the API");
  const auto options = std::make_shared<Options>();
  options->trial.AddFlags(command);
  command.Flag("--route", &options->trial.route, "How lesions are outlined and scored");
  command.Choices("--route", {"automatic", "vote", "click", "level-set", "two-views"});
  command.Flag("--out", &options->out, "A folder for summary.json and per-image.csv");
  command.Examples(
      "  sonofold evaluate --manifest data/manifest.csv\n"
      "  sonofold evaluate --manifest data/manifest.csv --split external --route click");
  command.OnRun([options] { return Run(*options); });
}

}  // namespace sonofold
