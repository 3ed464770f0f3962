#include "services/fold/fold.h"

#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/lesion/inference/inference.h"
#include "common/lesion/messages/messages.h"

namespace sonofold {

namespace pb = internal::v1;

absl::StatusOr<std::unique_ptr<Fold>> Fold::Load(const Bundle& bundle, int index, nn::Engine engine,
                                                 Metrics& metrics, ForEach for_each) {
  RETURN_IF_ERROR(bundle.CheckFold(index));
  ASSIGN_OR_RETURN(auto network, bundle.Load(bundle.segmenter().folds(), index, engine));
  return std::make_unique<Fold>(bundle, index, std::move(network), metrics, std::move(for_each));
}

absl::StatusOr<pb::MarkResponse> Fold::Mark(const pb::MarkRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  if (request.fold() != index_) {
    return absl::FailedPreconditionError(absl::StrCat("this replica serves fold ", index_));
  }
  std::vector<std::span<const uint8_t>> inputs;
  pb::MarkResponse response;
  for (const std::string& input : request.items()) {
    ASSIGN_OR_RETURN(inputs.emplace_back(),
                     NetworkBytes(input, bundle_.fold_side() * bundle_.fold_side()));
    response.add_items();
  }
  metrics_.RecordBatch("fold", response.items_size());
  for_each_(response.items_size(), [&](int i) {
    const absl::Time start = absl::Now();
    const cv::Mat mask =
        MarkLesions(*network_, inputs[i], index_, bundle_.segmenter().mirror_odd_folds());
    metrics_.RecordFoldCompute(index_, absl::Now() - start);
    *response.mutable_items(i) = EncodeMask(mask);
  });
  return response;
}

absl::Status Fold::WarmUp() const {
  pb::MarkRequest request;
  request.set_bundle_digest(bundle_.digest());
  request.set_fold(index_);
  request.add_items()->resize(size_t{1} * bundle_.fold_side() * bundle_.fold_side());
  return Mark(request).status();
}

}  // namespace sonofold
