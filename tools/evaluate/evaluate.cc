// `sonofold evaluate`.

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "common/base/progress.h"
#include "common/bundle/bundle.h"
#include "common/lesion/messages.h"
#include "common/lesion/region.h"
#include "common/scan/scan.h"
#include "tools/cli/client.h"
#include "tools/cli/commands.h"
#include "tools/cli/inputs.h"
#include "tools/dataset/click.h"
#include "tools/dataset/summary.h"

namespace sonofold {
namespace {

struct Options {
  std::filesystem::path manifest;
  std::vector<std::string> splits;
  std::filesystem::path out;
  bool click = false;
  ClientOptions client;
};

// By source and split.
using Summaries = std::map<std::pair<std::string, std::string>, Summary>;

absl::StatusOr<std::vector<Case>> ChooseCases(const Options& options) {
  ASSIGN_OR_RETURN(std::vector<Case> cases, ReadManifest(options.manifest));
  std::set<std::string> wanted;
  for (const std::string& split : options.splits) {
    if (std::ranges::count(cases, *wanted.insert(absl::AsciiStrToLower(split)).first,
                           &Case::split) == 0) {
      return Invalid("the manifest has no split '", split, "'");
    }
  }
  std::erase_if(cases, [&](const Case& entry) {
    return wanted.empty() ? entry.split == "train" : !wanted.contains(entry.split);
  });
  if (cases.empty()) return Invalid("the manifest has only the train split");
  return cases;
}

// A figure from patients that the model has seen would flatter it.
absl::Status CheckUnseen(const std::vector<Case>& cases, const Options& options,
                         const std::string& digest) {
  ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Open(options.client.process.bundle));
  if (bundle.digest() != digest) {
    return Invalid("the server has another bundle; give its folder as --bundle");
  }
  std::set<std::string> seen;
  for (const auto& patient : bundle.manifest().training().patients()) seen.insert(patient.id());
  for (const Case& entry : cases) {
    if (seen.contains(entry.patient)) {
      return Invalid(entry.place, ": the bundle trained on this patient");
    }
  }
  return absl::OkStatus();
}

// The same image always gets the same click.
absl::StatusOr<Click> ClickOn(const Case& entry, const v1::Image& image) {
  ASSIGN_OR_RETURN(const Scan scan, ReadScan(image.data()));
  ASSIGN_OR_RETURN(const cv::Mat truth, ReadTrueMask(entry, scan.image.size()));
  Random random(1, entry.image.filename().string());
  return ChooseClick(truth, scan.areas.empty() ? cv::Rect() : scan.areas[0].box, random);
}

absl::StatusOr<CaseResult> Evaluate(const Client& client, const Case& entry, bool click) {
  v1::ClassifyRequest request;
  ASSIGN_OR_RETURN(*request.mutable_image(), ReadImage(entry.image));
  cv::Mat truth;
  if (click) {
    ASSIGN_OR_RETURN(const Click chosen, ClickOn(entry, request.image()));
    *request.mutable_point() = ToMessage(chosen.point);
    truth = chosen.meant;
  }
  ASSIGN_OR_RETURN(const v1::ClassifyResponse reply, client.Send(std::move(request)));
  ASSIGN_OR_RETURN(const cv::Mat found, DecodeMask(reply.mask()));
  if (!click) {
    ASSIGN_OR_RETURN(truth, ReadTrueMask(entry, found.size()));
  }
  CaseResult result{.label = entry.label,
                    .dice = Dice(found, truth),
                    .lesions = reply.lesions_size(),
                    .assessed = reply.outcome() != v1::OUTCOME_NOT_ASSESSED};
  for (const v1::Lesion& lesion : reply.lesions()) {
    result.score = std::max(result.score, lesion.malignancy_score());
    result.called_malignant |= lesion.verdict() == v1::VERDICT_POSSIBLY_MALIGNANT;
  }
  return result;
}

absl::StatusOr<Summaries> EvaluateAll(const Client& client, const std::vector<Case>& cases,
                                      const Options& options) {
  const int threads = std::min(options.client.process.threads, 16);
  std::vector<CaseResult> results(cases.size());
  Progress progress("images", std::ssize(cases));
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(cases.size()), threads, [&](int i) {
    ASSIGN_OR_RETURN(results[i], About(cases[i].place, Evaluate(client, cases[i], options.click)));
    progress.Advance();
    return absl::OkStatus();
  }));
  std::map<Summaries::key_type, std::vector<CaseResult>> groups;
  for (size_t i = 0; i < cases.size(); ++i) {
    groups[{cases[i].source, cases[i].split}].push_back(results[i]);
  }
  Summaries summaries;
  for (const auto& [group, members] : groups) summaries[group] = Summarize(members);
  return summaries;
}

std::vector<std::pair<std::string, std::optional<double>>> Measures(const Summary& summary) {
  return {{"mean_dice", summary.mean_dice},
          {"median_dice", summary.median_dice},
          {"auc", summary.auc},
          {"sensitivity", summary.sensitivity},
          {"specificity", summary.specificity},
          {"normals_marked", summary.normals_marked}};
}

std::string Table(const Summaries& summaries) {
  std::string table = absl::StrFormat("%-10s %-9s images  not_assessed", "source", "split");
  for (const auto& [name, value] : Measures({})) absl::StrAppendFormat(&table, "  %6s", name);
  for (const auto& [group, summary] : summaries) {
    absl::StrAppendFormat(&table, "\n%-10s %-9s %6d  %12d", Printable(group.first),
                          Printable(group.second), summary.images, summary.not_assessed);
    for (const auto& [name, value] : Measures(summary)) {
      absl::StrAppendFormat(&table, "  %*s", std::max(6, static_cast<int>(name.size())),
                            value ? absl::StrFormat("%.4f", *value) : "-");
    }
  }
  return table + "\n";
}

std::string Json(const Summaries& summaries, const std::string& digest) {
  nlohmann::ordered_json report = {{"bundle_digest", digest}};
  for (const auto& [group, summary] : summaries) {
    nlohmann::ordered_json entry = {{"source", group.first},
                                    {"split", group.second},
                                    {"images", summary.images},
                                    {"not_assessed", summary.not_assessed}};
    for (const auto& [name, value] : Measures(summary)) {
      if (value) entry[name] = *value;
    }
    report["groups"].push_back(entry);
  }
  return report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

absl::Status Run(const Options& options) {
  ASSIGN_OR_RETURN(const std::vector<Case> cases, ChooseCases(options));
  ASSIGN_OR_RETURN(const Client client, Client::Open(options.client, Transport::kLoopbackGrpc));
  RETURN_IF_ERROR(CheckUnseen(cases, options, client.model().bundle_digest()));
  ASSIGN_OR_RETURN(const Summaries summaries, EvaluateAll(client, cases, options));
  std::cout << Table(summaries);
  if (options.out.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(MakeFolder(options.out));
  return WriteFile(options.out / "summary.json", Json(summaries, client.model().bundle_digest()));
}

}  // namespace

void AddEvaluate(CommandLine& program) {
  CommandLine command =
      program.Subcommand("evaluate", "Measure Dice and AUC on labelled images, through the API");
  const auto options = std::make_shared<Options>();
  command.Required("--manifest", &options->manifest,
                   "A CSV file with the columns image, mask, patient and label");
  command.Flag("--split", &options->splits, "Only these splits [all but train]");
  command.Flag("--click", &options->click, "Outline from a random click inside the largest lesion");
  command.Flag("--out", &options->out, "A folder for summary.json");
  options->client.AddFlags(command);
  command.Examples(
      "  sonofold evaluate --manifest data/manifest.csv\n"
      "  sonofold evaluate --manifest data/manifest.csv --split external --engine torch");
  command.OnRun([options] { return Run(*options); });
}

}  // namespace sonofold
