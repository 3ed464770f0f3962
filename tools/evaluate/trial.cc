#include "tools/evaluate/trial.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/progress.h"
#include "common/bundle/bundle.h"
#include "common/lesion/level_set.h"
#include "common/lesion/messages.h"
#include "common/scan/scan.h"
#include "tools/cli/inputs.h"
#include "tools/dataset/click.h"

namespace sonofold {
namespace {

absl::StatusOr<std::vector<Case>> ChooseCases(const TrialOptions& options) {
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

absl::Status CheckUnseen(const std::vector<Case>& cases, const TrialOptions& options,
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

// Keeps the first image of each patient who has just two, of one label, and returns the second
// ones.
std::vector<Case> TakeSecondViews(std::vector<Case>& cases) {
  std::map<std::string, std::vector<Case>> patients;
  for (Case& entry : std::exchange(cases, {})) patients[entry.patient].push_back(std::move(entry));
  std::vector<Case> seconds;
  for (const auto& [patient, views] : patients) {
    if (views.size() != 2 || views[0].label != views[1].label) continue;
    cases.push_back(views[0]);
    seconds.push_back(views[1]);
  }
  return seconds;
}

// Adds what the route needs to the request, and returns the mask that the answer should match.
absl::StatusOr<cv::Mat> Seed(const std::string& route, const Case& entry,
                             v1::ClassifyRequest& request) {
  ASSIGN_OR_RETURN(const Scan scan, ReadScan(request.image().data()));
  ASSIGN_OR_RETURN(cv::Mat truth, ReadTrueMask(entry, scan.image.size()));
  if (route == "vote") request.set_method(v1::METHOD_VOTE);
  if (scan.areas.empty()) return truth;
  if (route == "level-set") {
    request.set_method(v1::METHOD_LEVEL_SET);
    *request.mutable_mask() = EncodeMask(PublishedSeed(truth, scan.areas[0]));
  } else if (route == "click") {
    Random random(1, entry.image.filename().string());
    const Click click = ChooseClick(truth, scan.areas[0].box, random);
    *request.mutable_point() = ToMessage(click.point);
    return click.meant;
  }
  return truth;
}

absl::StatusOr<CaseResult> Try(const Client& client, const std::string& route, const Case& entry,
                               const Case* second_view) {
  v1::ClassifyRequest request;
  ASSIGN_OR_RETURN(*request.mutable_image(), ReadImage(entry.image));
  ASSIGN_OR_RETURN(const cv::Mat truth, Seed(route, entry, request));
  if (second_view != nullptr) {
    ASSIGN_OR_RETURN(*request.mutable_second_view()->mutable_image(),
                     ReadImage(second_view->image));
  }
  ASSIGN_OR_RETURN(const v1::ClassifyResponse reply, client.Send(std::move(request)));
  ASSIGN_OR_RETURN(const cv::Mat found, DecodeMask(reply.mask()));
  CaseResult result{.label = entry.label,
                    .dice = Dice(found, truth),
                    .lesions = reply.lesions_size(),
                    .assessed = reply.outcome() != v1::OUTCOME_NOT_ASSESSED};
  const auto count = [&](const auto& scored) {
    result.score = std::max(result.score, scored.malignancy_score());
    result.called_malignant |= scored.verdict() == v1::VERDICT_POSSIBLY_MALIGNANT;
  };
  if (reply.both_views().has_malignancy_score()) {
    count(reply.both_views());
  } else {
    std::ranges::for_each(reply.lesions(), count);
    std::ranges::for_each(reply.second_view().lesions(), count);
  }
  return result;
}

}  // namespace

void TrialOptions::AddFlags(CommandLine& command) {
  command.Required("--manifest", &manifest,
                   "A CSV file with the columns image, mask, patient and label");
  command.Flag("--split", &splits, "Only these splits [all but train]");
  client.AddFlags(command);
}

absl::StatusOr<Trial> RunTrial(const TrialOptions& options) {
  ASSIGN_OR_RETURN(std::vector<Case> cases, ChooseCases(options));
  const std::vector<Case> seconds =
      options.route == "two-views" ? TakeSecondViews(cases) : std::vector<Case>();
  if (cases.empty()) return Invalid("no patient has just two images of one label");
  ASSIGN_OR_RETURN(const Client client, Client::Open(options.client, Transport::kLoopbackGrpc));
  RETURN_IF_ERROR(CheckUnseen(cases, options, client.model().bundle_digest()));

  std::vector<CaseResult> results(cases.size());
  Progress progress("images", std::ssize(cases));
  const int threads = std::min(options.client.process.threads, 16);
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(cases.size()), threads, [&](int i) {
    ASSIGN_OR_RETURN(results[i],
                     About(cases[i].place, Try(client, options.route, cases[i],
                                               seconds.empty() ? nullptr : &seconds[i])));
    progress.Advance();
    return absl::OkStatus();
  }));
  return Trial{client.model(), std::move(cases), std::move(results)};
}

}  // namespace sonofold
