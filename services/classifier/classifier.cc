#include "services/classifier/classifier.h"

#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/lesion/inference.h"
#include "common/lesion/messages.h"

namespace sonofold {

namespace pb = internal::v1;

absl::StatusOr<std::unique_ptr<Classifier>> Classifier::Load(const Bundle& bundle,
                                                             nn::Engine engine, int threads) {
  const model::v1::Ensemble& ensemble = bundle.classifier().members();
  std::vector<std::unique_ptr<nn::Network>> members(ensemble.networks_size());
  RETURN_IF_ERROR(ParallelFor(ensemble.networks_size(), threads, [&](int i) {
    ASSIGN_OR_RETURN(members[i], bundle.Load(ensemble, i, engine));
    return absl::OkStatus();
  }));
  return std::make_unique<Classifier>(bundle, std::move(members));
}

absl::StatusOr<pb::ScoreResponse> Classifier::Score(const pb::ScoreRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  const Calibration calibration{bundle_.classifier().slope(), bundle_.classifier().intercept()};
  pb::ScoreResponse response;
  for (const std::string& field : request.crops()) {
    ASSIGN_OR_RETURN(const std::span<const uint8_t> crop, NetworkBytes(field, crop_bytes()));
    double sum = 0;
    for (const auto& member : members_) sum += MalignancyLogit(*member, crop);
    response.add_scores(calibration.Score(sum / static_cast<double>(members_.size())));
  }
  return response;
}

absl::Status Classifier::WarmUp() const {
  pb::ScoreRequest request;
  request.set_bundle_digest(bundle_.digest());
  request.add_crops()->resize(crop_bytes());
  return Score(request).status();
}

}  // namespace sonofold
