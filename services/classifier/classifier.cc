#include "services/classifier/classifier.h"

#include "common/base/status.h"
#include "common/imaging/phantom.h"
#include "common/lesion/messages/layout.h"
#include "common/nn/engines.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

absl::StatusOr<Networks> LoadAll(const Bundle& bundle, const model::v1::Ensemble& ensemble,
                                 nn::Engine engine, const ForEach& for_each) {
  Networks members(ensemble.networks_size());
  RETURN_IF_ERROR(TryEach(for_each, ensemble.networks_size(), [&](int i) -> absl::Status {
    ASSIGN_OR_RETURN(members[i], bundle.Load(ensemble, i, engine));
    return absl::OkStatus();
  }));
  return members;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Classifier>> Classifier::Load(const Bundle& bundle,
                                                             nn::Engine engine, ForEach for_each) {
  ASSIGN_OR_RETURN(Networks point_network,
                   LoadAll(bundle, bundle.point_network().members(), engine, for_each));
  ASSIGN_OR_RETURN(Networks members,
                   LoadAll(bundle, bundle.classifier().members(), engine, for_each));
  return std::make_unique<Classifier>(bundle, std::move(point_network), std::move(members),
                                      std::move(for_each));
}

absl::StatusOr<pb::FinishResponse> Classifier::Finish(const pb::FinishRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  pb::FinishResponse response;
  for (int i = 0; i < request.items_size(); ++i) response.add_items();
  for_each_(request.items_size(), [&](int i) {
    absl::StatusOr<pb::FinishedImage> finished =
        CatchExceptions([&] { return FinishOne(request.items(i)); });
    pb::FinishedImage& item = *response.mutable_items(i);
    if (finished.ok()) {
      item = *std::move(finished);
    } else {
      item.set_code(finished.status().raw_code());
      item.set_error(finished.status().message());
    }
  });
  return response;
}

absl::StatusOr<pb::FinishedImage> Classifier::FinishOne(const pb::UnfinishedImage& request) const {
  Models models{bundle_, point_network_, members_, for_each_};
  if (request.want_saliency()) {
    std::call_once(differentiable_once_, [this] {
      differentiable_ =
          LoadAll(bundle_, bundle_.classifier().members(), nn::DifferentiableEngine(), for_each_);
    });
    RETURN_IF_ERROR(differentiable_.status());
    models.differentiable = &*differentiable_;
  }
  return FinishLesions(models, request);
}

absl::Status Classifier::WarmUp() const {
  const Phantom phantom = DrawPhantom();
  pb::UnfinishedImage request;
  request.mutable_layout()->set_width(phantom.image.cols);
  request.mutable_layout()->set_height(phantom.image.rows);
  *request.mutable_layout()->add_views() = MakeView({.box = {{}, phantom.image.size()}}, {});
  request.mutable_pixels()->set_grey(ToBytes(phantom.image));
  *request.mutable_mask() = EncodeMask(phantom.mask);
  request.set_want_scores(true);
  return FinishOne(request).status();
}

}  // namespace sonofold
