#include "services/gateway/findings.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "common/lesion/messages/layout.h"
#include "common/lesion/messages/verdict.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

bool NotAssessed(const v1::Lesion& lesion) { return lesion.verdict() == v1::VERDICT_NOT_ASSESSED; }

// Whether nothing in the reply calls for a closer look. Segment's lesions do, having no verdict.
bool ReadsAsClear(const v1::ClassifyResponse& reply) {
  return std::ranges::none_of(reply.lesions(), [](const v1::Lesion& lesion) {
    return lesion.verdict() == v1::VERDICT_POSSIBLY_MALIGNANT ||
           lesion.verdict() == v1::VERDICT_UNSPECIFIED;
  });
}

std::string WhyDegraded(const v1::ClassifyResponse& reply) {
  return "folds are missing: " + absl::StrJoin(reply.provenance().folds_missing(), ", ");
}

}  // namespace

std::string WhyNotAnalysable(const AnalysisRequest& asked, const pb::PreprocessResponse& image) {
  if (!image.out_of_scope().empty()) return image.out_of_scope();
  if (asked.point && !ViewAt(image.layout(), FromMessage(*asked.point))) {
    return "the point lies outside the scan";
  }
  return "";
}

void Conclude(const AnalysisRequest& asked, const std::string& out_of_scope,
              v1::ClassifyResponse& reply) {
  for (v1::Lesion& lesion : *reply.mutable_lesions()) {
    if (asked.classify && reply.degraded()) WithholdVerdict(lesion, WhyDegraded(reply));
    if (!lesion.has_malignancy_score()) continue;
    lesion.set_verdict(VerdictAt(asked.score_threshold, lesion.malignancy_score()));
  }
  // A point or a mask asks about one lesion, and not about the image.
  const bool partial = !reply.left_out().empty() && !asked.point && !asked.mask;
  if (!out_of_scope.empty() || reply.degraded()) {
    reply.set_outcome(v1::OUTCOME_NOT_ASSESSED);
    reply.set_reason(reply.degraded() ? WhyDegraded(reply) : out_of_scope);
  } else if (partial) {
    reply.set_outcome(ReadsAsClear(reply) ? v1::OUTCOME_NOT_ASSESSED : v1::OUTCOME_LESIONS_FOUND);
    reply.set_reason(reply.left_out(0).reason());
  } else if (reply.lesions().empty() && asked.method == v1::METHOD_UNSPECIFIED) {
    reply.set_outcome(v1::OUTCOME_NOT_ASSESSED);
    reply.set_reason("the mask marks nothing");
  } else if (reply.lesions().empty()) {
    reply.set_outcome(v1::OUTCOME_NO_LESION_FOUND);
    reply.set_reason(absl::StrCat("nothing was outlined", asked.point ? " at the point" : "",
                                  "; that does not rule a lesion out"));
  } else if (std::ranges::all_of(reply.lesions(), NotAssessed)) {
    reply.set_outcome(v1::OUTCOME_NOT_ASSESSED);
    reply.set_reason(reply.lesions(0).reason());
  } else {
    reply.set_outcome(v1::OUTCOME_LESIONS_FOUND);
    reply.clear_reason();
  }
}

v1::SegmentResponse AsSegmentResponse(v1::ClassifyResponse answer) {
  v1::SegmentResponse reply;
  reply.set_outcome(answer.outcome());
  reply.set_reason(answer.reason());
  reply.mutable_lesions()->Swap(answer.mutable_lesions());
  reply.mutable_mask()->Swap(answer.mutable_mask());
  reply.mutable_scan_areas()->Swap(answer.mutable_scan_areas());
  reply.set_allocated_pictures(answer.release_pictures());
  reply.mutable_provenance()->Swap(answer.mutable_provenance());
  reply.set_no_spacing_reason(answer.no_spacing_reason());
  reply.mutable_dicom_objects()->Swap(answer.mutable_dicom_objects());
  reply.set_frame(answer.frame());
  reply.set_frame_count(answer.frame_count());
  reply.set_degraded(answer.degraded());
  reply.mutable_left_out()->Swap(answer.mutable_left_out());
  reply.mutable_source()->Swap(answer.mutable_source());
  return reply;
}

v1::JointVerdict JudgeBothViews(const v1::ClassifyResponse& first,
                                const v1::ClassifyResponse& second) {
  v1::JointVerdict joint;
  joint.set_verdict(v1::VERDICT_NOT_ASSESSED);
  for (const v1::ClassifyResponse* view : {&first, &second}) {
    if (view->lesions_size() != 1 || view->outcome() != v1::OUTCOME_LESIONS_FOUND) {
      joint.set_reason(absl::StrCat("in the ", view == &first ? "first" : "second", " view, ",
                                    view->lesions_size() > 1
                                        ? "there are several lesions; give a point or a mask"
                                        : view->reason()));
      return joint;
    }
  }
  const double score = JointScore(
      std::array{first.lesions(0).malignancy_score(), second.lesions(0).malignancy_score()});
  // Beside lesions that were found, a reason says what was left out.
  joint.set_reason(first.reason().empty() ? second.reason() : first.reason());
  if (score < first.threshold() && !joint.reason().empty()) return joint;
  joint.clear_reason();
  joint.set_malignancy_score(score);
  joint.set_verdict(VerdictAt(first.threshold(), score));
  return joint;
}

}  // namespace sonofold
