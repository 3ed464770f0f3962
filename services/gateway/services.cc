#include "services/gateway/services.h"

#include <array>

namespace sonofold {
namespace {

namespace pb = internal::v1;

constexpr int kMaxPixelsInABatch = 2 << 20;  // Of one image.

// A batch is answered as a whole, so what may take long goes alone.
bool IsQuick(const pb::UnfinishedImage& image) {
  return image.layout().width() * image.layout().height() <= kMaxPixelsInABatch &&
         !image.want_saliency() && !image.has_mask() && image.method() != v1::METHOD_LEVEL_SET;
}

}  // namespace

Services::Services(const Bundle& served, Backends endpoints, WorkerPool& pool, Metrics& exposed)
    : bundle(served), backends(std::move(endpoints)), workers(pool), metrics(exposed) {
  std::vector<Endpoint<pb::MarkRequest, pb::MarkResponse>> folds(backends.folds.size());
  for (int fold = 0; fold < std::ssize(folds); ++fold) {
    folds[fold] = [fold, send = backends.folds[fold]](const Call& call, pb::MarkRequest request) {
      request.set_fold(fold);
      return send(call, std::move(request));
    };
  }
  folds_ = std::make_shared<FoldBatcher>(std::move(folds), backends.fold_replicas);
  classifier_ =
      std::make_shared<FinishBatcher>(std::vector{backends.finish}, backends.classifier_replicas);
}

std::vector<Future<pb::MarkResponse>> Services::Mark(const Call& call, std::span<const int> folds,
                                                     const pb::PreprocessResponse& image) const {
  pb::MarkRequest request;
  request.set_bundle_digest(bundle.digest());
  *request.mutable_items() = image.network_inputs();
  return folds_->Ask(call, folds, std::move(request));
}

Future<pb::FinishedImage> Services::Finish(Call call, pb::UnfinishedImage image) const {
  const bool quick = IsQuick(image);
  pb::FinishRequest request;
  request.set_bundle_digest(bundle.digest());
  *request.add_items() = std::move(image);
  Future<pb::FinishResponse> answer =
      quick ? std::move(classifier_->Ask(call, std::array{0}, std::move(request))[0])
            : backends.finish(call, std::move(request));
  pb::FinishResponse response = co_await std::move(answer);
  if (response.items_size() != 1) co_return absl::InternalError("the classifier gave no answer");
  pb::FinishedImage& finished = *response.mutable_items(0);
  co_await absl::Status(static_cast<absl::StatusCode>(finished.code()), finished.error());
  co_return std::move(finished);
}

}  // namespace sonofold
