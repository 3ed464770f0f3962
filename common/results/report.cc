// The Structured Report on one image.

#include "common/results/objects.h"
#include "common/results/tree.h"

namespace sonofold::results {

absl::Status WriteReport(const Origin& origin, DcmDataset& object) {
  const v1::ClassifyResponse& reply = origin.reply();
  const auto measurements = [&](Tree& tree) {
    for (int i = 0; const v1::Lesion& lesion : reply.lesions()) {
      tree.Lesion(origin.source(), lesion, origin.NameOf(i++), [&] {
        if (lesion.has_malignancy_score()) {
          tree.Number({"THRESHOLD", kOurScheme, "Score threshold"}, reply.threshold(), kNoUnits);
        }
        if (lesion.verdict() == v1::VERDICT_UNSPECIFIED) return;
        tree.Coded(Relation::kContains, {"VERDICT", kOurScheme, "Verdict"},
                   VerdictCode(lesion.verdict()));
      });
    }
  };
  const auto evaluations = [&](Tree& tree) {
    tree.Coded(Relation::kContains, {"OUTCOME", kOurScheme, "Outcome"},
               OutcomeCode(reply.outcome()));
    tree.Comment(reply.reason());
    tree.Comment(reply.no_spacing_reason());
  };
  return WriteMeasurementReport(
      {reply.provenance(), {&origin.source(), 1}, "", measurements, evaluations}, object);
}

}  // namespace sonofold::results
