#include "tools/commands/evaluate/studies.h"

#include <opencv2/imgproc.hpp>

#include "common/imaging/codec.h"
#include "common/lesion/geometry/region.h"
#include "common/lesion/geometry/vote.h"
#include "common/lesion/messages/messages.h"
#include "tools/support/dataset/truth.h"
#include "tools/support/inputs.h"

namespace sonofold {
namespace {

constexpr int kMaxMove = 32;
constexpr int kMoves = 2;

// Possibly malignant, possibly benign, and no verdict are three different answers.
bool SameVerdict(const CaseResult& a, const CaseResult& b) {
  return a.called_malignant == b.called_malignant && (a.score > 0) == (b.score > 0);
}

// Each fold's own vote map. Since a vote map is their mean, any vote can be held from these.
struct FoldMaps {
  std::vector<cv::Mat> maps;
  std::vector<cv::Rect> areas;
  cv::Size size;
};

absl::StatusOr<FoldMaps> AskEachFold(const Trial& trial, const v1::Image& image) {
  FoldMaps folds;
  v1::SegmentRequest request;
  *request.mutable_image() = image;
  request.mutable_extras()->set_vote_map(true);
  request.mutable_vote()->add_folds(0);
  for (int fold = 0; fold < trial.bundle.fold_count(); ++fold) {
    request.mutable_vote()->set_folds(0, fold);
    ASSIGN_OR_RETURN(const v1::SegmentResponse reply, trial.client.Send(request));
    folds.size = {reply.mask().width(), reply.mask().height()};
    folds.areas.clear();
    for (const v1::Box& area : reply.scan_areas()) folds.areas.push_back(FromMessage(area));
    ASSIGN_OR_RETURN(folds.maps.emplace_back(), folds.areas.empty()
                                                    ? DecodeMask(reply.mask())
                                                    : DecodeImage(reply.pictures().vote_map_png()));
  }
  return folds;
}

// Among `count` folds, from `first` on and round.
cv::Mat HoldVote(const Trial& trial, const FoldMaps& folds, int first, int count,
                 double threshold) {
  cv::Mat sum = cv::Mat::zeros(folds.size, CV_16U);
  for (int i = first; i < first + count; ++i) {
    cv::add(sum, folds.maps[i % folds.maps.size()], sum, {}, CV_16U);
  }
  const cv::Mat elected = Elect(sum / count, threshold, count);
  std::vector<Region> regions;
  for (const cv::Rect& area : folds.areas) {
    regions.append_range(
        RegionsIn(elected(area), {area}, trial.bundle.segmenter().min_lesion_share()));
  }
  return PaintRegions(regions, folds.size);
}

absl::StatusOr<VoteStudy> StudyOneVote(const Trial& trial, int index, const CaseResult& whole) {
  const Case& entry = trial.cases[index];
  v1::ClassifyRequest request;
  ASSIGN_OR_RETURN(*request.mutable_image(), ReadImage(entry.image));
  ASSIGN_OR_RETURN(const FoldMaps folds, AskEachFold(trial, request.image()));
  ASSIGN_OR_RETURN(const cv::Mat truth, ReadTrueMask(entry, folds.size));
  const int all = trial.bundle.fold_count();
  VoteStudy study;
  for (int n = 1; n <= all; ++n) {
    study.by_votes_needed.push_back(Dice(HoldVote(trial, folds, 0, all, 1.0 * n / all), truth));
    study.by_voters.push_back(Dice(HoldVote(trial, folds, index, n, kDefaultVoteThreshold), truth));
    study.by_fold.push_back(Dice(HoldVote(trial, folds, n - 1, 1, kDefaultVoteThreshold), truth));
  }
  for (int i = 0; i < DefaultQuorum(all); ++i) request.mutable_vote()->add_folds((index + i) % all);
  if (trial.bundle.takes_second_look()) request.set_method(v1::METHOD_SECOND_LOOK);
  ASSIGN_OR_RETURN(const v1::ClassifyResponse reply, trial.Classify(request));
  ASSIGN_OR_RETURN(const CaseResult fewer, Judge(reply, entry.label, truth));
  study.changed_by_quorum = SameVerdict(fewer, whole) ? 0 : 1;
  return study;
}

cv::Point MoveWithin(const cv::Mat& lesion, cv::Point from, Random& random) {
  const cv::Rect reach =
      cv::Rect(from.x - kMaxMove, from.y - kMaxMove, 2 * kMaxMove + 1, 2 * kMaxMove + 1) &
      cv::Rect({}, lesion.size());
  std::vector<cv::Point> places;
  cv::findNonZero(lesion(reach), places);
  return reach.tl() + places[random.Between(0, static_cast<int>(places.size()) - 1)] - from;
}

absl::StatusOr<ClickStudy> StudyOneClick(const Trial& trial, const Case& entry) {
  v1::ClassifyRequest request;
  ASSIGN_OR_RETURN(*request.mutable_image(), ReadImage(entry.image));
  ASSIGN_OR_RETURN(const LabelledScan image, ReadLabelledScan(entry));
  const cv::Mat& truth = image.truth;
  Random random(1, entry.image.filename().string());
  const SourcePoint innermost = PointWithin(FindRegions(truth).at(0), 0.99, random);
  const cv::Point centre(cvRound(innermost.x), cvRound(innermost.y));
  *request.mutable_point() = ToMessage(innermost);
  ASSIGN_OR_RETURN(v1::ClassifyResponse reply, trial.Classify(request));
  ASSIGN_OR_RETURN(const CaseResult centred, Judge(reply, entry.label, truth));
  ASSIGN_OR_RETURN(cv::Mat outline, DecodeMask(reply.mask()));

  ClickStudy study{.score = centred.score, .unchanged = 0};
  const cv::Mat lesion = LargestLesion(truth);
  cv::Point move;
  for (int i = 0; i < kMoves; ++i) {
    move = MoveWithin(lesion, centre, random);
    *request.mutable_point() = ToMessage(SourcePoint{innermost.x + move.x, innermost.y + move.y});
    ASSIGN_OR_RETURN(reply, trial.Classify(request));
    ASSIGN_OR_RETURN(const CaseResult moved, Judge(reply, entry.label, truth));
    study.moved_score = moved.score;
    study.unchanged += SameVerdict(moved, centred) ? 1.0 / kMoves : 0;
  }
  cv::warpAffine(outline.clone(), outline, cv::Matx23d(1, 0, move.x, 0, 1, move.y), outline.size());
  *request.mutable_mask() = EncodeMask(outline);
  ASSIGN_OR_RETURN(reply, trial.Classify(request));
  ASSIGN_OR_RETURN(const CaseResult shifted, Judge(reply, entry.label, truth));
  study.shifted_score = shifted.score;
  return study;
}

}  // namespace

absl::StatusOr<std::vector<VoteStudy>> StudyVote(const Trial& trial, const Findings& automatic) {
  std::vector<VoteStudy> studies(trial.cases.size());
  RETURN_IF_ERROR(trial.ForEach("the vote", [&](int i) {
    if (trial.cases[i].label == Label::kNormal || trial.cases[i].LacksMask())
      return absl::OkStatus();
    ASSIGN_OR_RETURN(studies[i], StudyOneVote(trial, i, automatic.results[i]));
    return absl::OkStatus();
  }));
  return studies;
}

absl::StatusOr<std::vector<ClickStudy>> StudyClicks(const Trial& trial) {
  std::vector<ClickStudy> studies(trial.cases.size());
  RETURN_IF_ERROR(trial.ForEach("moved clicks", [&](int i) {
    if (trial.cases[i].label == Label::kNormal || trial.cases[i].LacksMask())
      return absl::OkStatus();
    ASSIGN_OR_RETURN(studies[i], StudyOneClick(trial, trial.cases[i]));
    return absl::OkStatus();
  }));
  return studies;
}

}  // namespace sonofold
