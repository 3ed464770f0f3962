#include "tools/support/trial.h"

#include <algorithm>
#include <map>
#include <opencv2/core.hpp>
#include <set>

#include "common/base/progress.h"
#include "common/lesion/geometry/level_set.h"
#include "common/lesion/geometry/measure.h"
#include "common/lesion/messages/messages.h"
#include "tools/support/dataset/click.h"
#include "tools/support/dataset/truth.h"
#include "tools/support/inputs.h"

namespace sonofold {
namespace {

absl::StatusOr<std::vector<Case>> ChooseCases(const TrialOptions& options) {
  ASSIGN_OR_RETURN(std::vector<Case> cases, ReadManifest(options.manifest, options.columns));
  std::set<std::string> wanted;
  for (const std::string& split : options.splits) {
    if (!std::ranges::contains(cases, *wanted.insert(SplitName(split)).first, &Case::split)) {
      return Invalid("the manifest has no split '", split, "'");
    }
  }
  std::erase_if(cases, [&](const Case& entry) {
    return wanted.empty() ? entry.split == "train" : !wanted.contains(entry.split);
  });
  if (cases.empty()) return Invalid("the manifest has only the train split");
  return cases;
}

absl::Status CheckUnseen(const std::vector<Case>& cases, const Bundle& bundle) {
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

// Adds the point or mask that the route needs. Returns the lesion that a point means, if there is
// one.
absl::StatusOr<cv::Mat> Seed(const std::string& route, const Case& entry,
                             v1::ClassifyRequest& request) {
  if (route == "vote") request.set_method(v1::METHOD_VOTE);
  if (route != "level-set" && route != "click") return cv::Mat();
  ASSIGN_OR_RETURN(const LabelledScan image, ReadLabelledScan(entry));
  const auto& [scan, truth] = image;
  if (scan.areas.empty()) return cv::Mat();
  if (route == "level-set") {
    request.set_method(v1::METHOD_LEVEL_SET);
    *request.mutable_mask() = EncodeMask(PublishedSeed(truth, scan.areas[0]));
    return cv::Mat();
  }
  Random random(1, entry.image.filename().string());
  const Click click = ChooseClick(truth, scan.areas[0].box, random);
  *request.mutable_point() = ToMessage(click.point);
  return click.meant;
}

absl::StatusOr<std::vector<Case>> OneOfEachGroup(const Trial& trial) {
  ASSIGN_OR_RETURN(const Findings all, trial.Run("automatic"));
  const auto rank = [&](size_t i) {
    return std::tuple(all.results[i].score, all.results[i].lesions, !all.results[i].assessed);
  };
  std::map<std::pair<std::string, std::string>, size_t> chosen;
  for (size_t i = 0; i < trial.cases.size(); ++i) {
    size_t& best =
        chosen.emplace(std::pair(trial.cases[i].patient, trial.cases[i].group), i).first->second;
    if (rank(i) > rank(best)) best = i;
  }
  std::vector<Case> cases;
  // In the order of the groups' first images, so that two bundles' cases pair up.
  for (const Case& entry : trial.cases) {
    if (entry.group.empty()) {
      cases.push_back(entry);
    } else if (const auto best = chosen.extract({entry.patient, entry.group})) {
      cases.push_back(trial.cases[best.mapped()]);
    }
  }
  return cases;
}

// The true length is the manifest's, or else that of the mask.
double SizeError(const Case& entry, const cv::Mat& truth, const v1::ClassifyResponse& reply) {
  if (entry.label == Label::kNormal || reply.lesions().empty() || !reply.lesions(0).has_spacing())
    return NAN;
  const v1::Lesion& found = reply.lesions(0);
  double length = NumberIn(entry.notes.at(kSizeMm));
  if (std::isnan(length) && !entry.LacksMask()) {
    const Spacing spacing = FromMessage(found.spacing());
    const ScanArea whole{{{}, truth.size()}, spacing.y / spacing.x, spacing};
    length = Measure(FindRegions(truth).at(0), whole, truth.size()).longest_axis().length_mm();
  }
  return found.longest_axis().length_mm() - length;
}

}  // namespace

void TrialOptions::AddFlags(CommandLine& command) {
  command.Required("--manifest", &manifest,
                   "A CSV file with the columns image, patient, label and, if you have them, mask");
  command.Flag("--column", &columns, "NAME=HEADER, for a column whose header is unclear");
  command.Flag("--split", &splits, "Only these splits [all but train]");
  client.AddFlags(command);
}

absl::StatusOr<Trial> Trial::Open(const TrialOptions& options) {
  Trial trial{.threads = std::min(options.client.process.threads, 16)};
  ASSIGN_OR_RETURN(trial.cases, ChooseCases(options));
  if (options.route == "two-views") trial.second_views = TakeSecondViews(trial.cases);
  if (trial.cases.empty()) return Invalid("no patient has just two images of one label");
  ASSIGN_OR_RETURN(trial.client, Client::Open(options.client, Transport::kLoopbackGrpc));
  ASSIGN_OR_RETURN(trial.bundle, Bundle::Open(options.client.process.bundle));
  if (trial.bundle.digest() != trial.client.model().bundle_digest()) {
    return Invalid("the server has another bundle; give its folder as --bundle");
  }
  RETURN_IF_ERROR(CheckUnseen(trial.cases, trial.bundle));
  if (options.route == "click" || options.route == "level-set")
    RETURN_IF_ERROR(CheckHasMasks(trial.cases, "this route"));
  if (trial.second_views.empty() &&
      !std::ranges::all_of(trial.cases, &std::string::empty, &Case::group)) {
    ASSIGN_OR_RETURN(trial.cases, OneOfEachGroup(trial));
  }
  return trial;
}

absl::Status Trial::ForEach(const std::string& title,
                            absl::FunctionRef<absl::Status(int)> work) const {
  Progress progress(title, std::ssize(cases));
  return ParallelFor(static_cast<int>(cases.size()), threads, [&](int i) -> absl::Status {
    RETURN_IF_ERROR(About(cases[i].place, work(i)));
    progress.Advance();
    return absl::OkStatus();
  });
}

absl::StatusOr<Findings> Trial::Run(const std::string& route) const {
  Findings findings{std::vector<CaseResult>(cases.size()), std::vector<v1::Mask>(cases.size())};
  RETURN_IF_ERROR(ForEach(route, [&](int i) {
    v1::ClassifyRequest request;
    ASSIGN_OR_RETURN(*request.mutable_image(), ReadImage(cases[i].image));
    if (const double mm = NumberIn(cases[i].notes.at(kMmPerPixel)); IsPlausible({mm, mm})) {
      *request.mutable_image()->mutable_spacing() = ToMessage(Spacing{mm, mm});
    }
    ASSIGN_OR_RETURN(cv::Mat truth, Seed(route, cases[i], request));
    if (!second_views.empty()) {
      ASSIGN_OR_RETURN(*request.mutable_second_view()->mutable_image(),
                       ReadImage(second_views[i].image));
    }
    ASSIGN_OR_RETURN(const v1::ClassifyResponse reply, Classify(std::move(request)));
    if (truth.empty()) {
      ASSIGN_OR_RETURN(truth,
                       ReadTrueMask(cases[i], {reply.mask().width(), reply.mask().height()}));
    }
    ASSIGN_OR_RETURN(findings.results[i], Judge(reply, cases[i].label, truth));
    CaseResult& result = findings.results[i];
    if (cases[i].LacksMask()) result.dice = result.tpf = result.fpf = result.false_lesions = NAN;
    result.size_error_mm = SizeError(cases[i], truth, reply);
    findings.masks[i] = reply.mask();
    return absl::OkStatus();
  }));
  return findings;
}

absl::StatusOr<v1::ClassifyResponse> Trial::Classify(v1::ClassifyRequest request) const {
  request.mutable_vote()->set_require_all(true);
  return client.Send(std::move(request));
}

absl::StatusOr<CaseResult> Judge(const v1::ClassifyResponse& reply, Label label,
                                 const cv::Mat& truth) {
  ASSIGN_OR_RETURN(const cv::Mat found, DecodeMask(reply.mask()));
  const double lesion = cv::countNonZero(truth);
  const double both = cv::countNonZero(found & truth);
  CaseResult result{.label = label,
                    .dice = Dice(found, truth),
                    .tpf = both / std::max(1.0, lesion),
                    .fpf = (cv::countNonZero(found) - both) /
                           std::max(1.0, static_cast<double>(truth.total()) - lesion),
                    .lesions = reply.lesions_size(),
                    .assessed = reply.outcome() != v1::OUTCOME_NOT_ASSESSED};
  for (const Region& region : FindRegions(found)) {
    if (!cv::hasNonZero(region.pixels & truth(region.box))) ++result.false_lesions;
  }
  const auto count = [&](const auto& scored) {
    if (scored.has_malignancy_score()) result.scores.push_back(scored.malignancy_score());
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

}  // namespace sonofold
