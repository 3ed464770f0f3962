#include "services/classifier/classifier.h"

#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/lesion/level_set.h"
#include "common/lesion/messages.h"
#include "common/nn/engines.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

absl::StatusOr<Networks> LoadAll(const Bundle& bundle, const model::v1::Ensemble& ensemble,
                                 nn::Engine engine, int threads) {
  Networks members(ensemble.networks_size());
  RETURN_IF_ERROR(ParallelFor(ensemble.networks_size(), threads, [&](int i) {
    ASSIGN_OR_RETURN(members[i], bundle.Load(ensemble, i, engine));
    return absl::OkStatus();
  }));
  return members;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Classifier>> Classifier::Load(const Bundle& bundle,
                                                             nn::Engine engine, int threads) {
  ASSIGN_OR_RETURN(Networks point_network,
                   LoadAll(bundle, bundle.point_network().members(), engine, threads));
  ASSIGN_OR_RETURN(Networks members,
                   LoadAll(bundle, bundle.classifier().members(), engine, threads));
  return std::make_unique<Classifier>(bundle, std::move(point_network), std::move(members));
}

absl::StatusOr<pb::LookResponse> Classifier::Look(const pb::LookRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  if (point_network_.empty()) return Invalid("the bundle has no point network");
  const int side = bundle_.look_side();
  ASSIGN_OR_RETURN(const std::span<const uint8_t> input,
                   NetworkBytes(request.input(), 2 * side * side));
  pb::LookResponse response;
  response.set_chances(ToBytes(LesionChances(point_network_, input, side)));
  return response;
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

absl::StatusOr<pb::ExplainResponse> Classifier::Explain(const pb::ExplainRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.scored().bundle_digest()));
  std::call_once(reference_once_, [this] {
    const absl::StatusOr<nn::Engine> torch = nn::FindEngine("torch");
    reference_ =
        torch.ok() ? LoadAll(bundle_, bundle_.classifier().members(), *torch, 1) : torch.status();
  });
  RETURN_IF_ERROR(reference_.status());
  pb::ExplainResponse response;
  for (const std::string& field : request.scored().crops()) {
    ASSIGN_OR_RETURN(const std::span<const uint8_t> crop, NetworkBytes(field, crop_bytes()));
    response.add_maps(ToBytes(Saliency(*reference_, crop, bundle_.crop_style().side)));
  }
  return response;
}

absl::StatusOr<pb::EvolveResponse> Classifier::Evolve(const pb::EvolveRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  if (std::max(request.seed().width(), request.seed().height()) > kLevelSetSide) {
    return Invalid("the level set takes at most ", kLevelSetSide, " pixels a side");
  }
  ASSIGN_OR_RETURN(const cv::Mat seed, DecodeMask(request.seed()));
  ASSIGN_OR_RETURN(const cv::Mat grey, ViewBytes(request.grey(), seed.size()));
  pb::EvolveResponse response;
  *response.mutable_mask() = EncodeMask(EvolveLevelSet(grey, seed));
  return response;
}

absl::Status Classifier::WarmUp() const {
  pb::ScoreRequest request;
  request.set_bundle_digest(bundle_.digest());
  request.add_crops()->resize(crop_bytes());
  return Score(request).status();
}

}  // namespace sonofold
