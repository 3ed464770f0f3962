#include "services/fold/fold.h"

#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/lesion/inference.h"
#include "common/lesion/messages.h"

namespace sonofold {

namespace pb = internal::v1;

absl::StatusOr<std::unique_ptr<Fold>> Fold::Load(const Bundle& bundle, int index, nn::Engine engine,
                                                 Metrics& metrics) {
  RETURN_IF_ERROR(bundle.CheckFold(index));
  ASSIGN_OR_RETURN(auto network, bundle.Load(bundle.segmenter().folds(), index, engine));
  return std::make_unique<Fold>(bundle, index, std::move(network), metrics);
}

absl::StatusOr<pb::MarkResponse> Fold::Mark(const pb::MarkRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  if (request.fold() != index_) {
    return absl::FailedPreconditionError(absl::StrCat("this replica serves fold ", index_));
  }
  ASSIGN_OR_RETURN(
      const std::span<const uint8_t> input,
      NetworkBytes(request.network_input(), bundle_.fold_side() * bundle_.fold_side()));
  const absl::Time start = absl::Now();
  const bool mirrored = bundle_.segmenter().mirror_odd_folds() && index_ % 2 == 1;
  const cv::Mat mask = (mirrored ? MarkLesionsInMirror : MarkLesions)(*network_, input);
  metrics_.RecordFoldCompute(index_, absl::Now() - start);
  pb::MarkResponse response;
  *response.mutable_mask() = EncodeMask(mask);
  return response;
}

absl::Status Fold::WarmUp() const {
  pb::MarkRequest request;
  request.set_bundle_digest(bundle_.digest());
  request.set_fold(index_);
  request.mutable_network_input()->resize(size_t{1} * bundle_.fold_side() * bundle_.fold_side());
  return Mark(request).status();
}

}  // namespace sonofold
