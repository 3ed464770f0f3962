#include "common/bundle/bundle.h"

#include <algorithm>
#include <cmath>

#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/base/status.h"
#include "common/bundle/graph_proto.h"
#include "common/bundle/site_calibration.h"
#include "common/bundle/stored_json.h"
#include "common/nn/graph/safetensors.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;
namespace pb = model::v1;

constexpr int kFormatVersion = 1;
constexpr const char* kManifest = "manifest.json";
constexpr const char* kChecksum = "manifest.sha256";

absl::Status CheckEnsemble(const pb::Ensemble& ensemble, int input_channels) {
  RETURN_IF_ERROR(GraphFromProto(ensemble.graph()).status());
  if (ensemble.graph().input_channels() != input_channels) return Invalid("wrong input channels");
  if (ensemble.networks().empty() || ensemble.networks_size() > kMaxFolds) {
    return Invalid("there must be 1 to ", kMaxFolds, " networks");
  }
  for (const pb::WeightsFile& file : ensemble.networks()) {
    if (fs::path(file.name()).has_parent_path()) {
      return Invalid(file.name(), " is not a plain name");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<pb::Manifest> ParseManifest(const std::string& json) {
  pb::Manifest manifest;
  RETURN_IF_ERROR(ParseStoredJson(json, kFormatVersion, manifest));
  const pb::Segmenter& segmenter = manifest.segmenter();
  const pb::Classifier& classifier = manifest.classifier();
  RETURN_IF_ERROR(About("segmenter", CheckEnsemble(segmenter.folds(), 1)));
  const bool published_crop = classifier.members().graph().input_channels() == 1;
  RETURN_IF_ERROR(About("classifier", CheckEnsemble(classifier.members(), published_crop ? 1 : 2)));
  const auto within = [](double value, double low, double high) {
    return value >= low && value <= high;
  };
  if (!within(segmenter.max_stretch(), 1, 8) || !within(segmenter.min_lesion_share(), 0, 1) ||
      !(published_crop ? within(classifier.margin(), 0, 200)
                       : within(classifier.context(), 1, 8)) ||
      !std::isfinite(classifier.slope() + classifier.intercept()) ||
      !within(classifier.high_sensitivity_threshold(), 0, 1) ||
      !within(classifier.high_specificity_threshold(), 0, 1)) {
    return Invalid("a setting is out of range");
  }
  for (const pb::DescriptorModel& model : manifest.descriptors()) {
    const auto fits = [](const pb::DescriptorTerm& term) {
      return term.weights_size() == kTraitCount + 1;
    };
    if (model.terms().empty() || !std::ranges::all_of(model.terms(), fits)) {
      return Invalid("descriptors: each needs terms of ", kTraitCount + 1, " weights");
    }
  }
  if (manifest.has_point_network()) {
    RETURN_IF_ERROR(About("point_network", CheckEnsemble(manifest.point_network().members(), 2)));
    if (!within(manifest.point_network().context(), 1, 8)) {
      return Invalid("point_network: its context is out of range");
    }
  }
  return manifest;
}

absl::Status WriteEnsemble(const fs::path& folder, std::string_view prefix,
                           const std::vector<nn::Weights>& networks, pb::Ensemble& ensemble) {
  ensemble.clear_networks();
  for (const nn::Weights& weights : networks) {
    const std::string name = absl::StrCat(prefix, ensemble.networks_size(), ".safetensors");
    const std::string bytes = nn::EncodeSafetensors(weights, nn::KernelPrecision::kHalf);
    RETURN_IF_ERROR(WriteFile(folder / name, bytes, Durability::kSurvivesPowerCut));
    pb::WeightsFile& file = *ensemble.add_networks();
    file.set_name(name);
    file.set_sha256(Sha256(bytes));
  }
  return absl::OkStatus();
}

absl::Status WriteManifest(const fs::path& folder, const pb::Manifest& manifest) {
  ASSIGN_OR_RETURN(const std::string json, ToStoredJson(manifest));
  RETURN_IF_ERROR(ParseManifest(json).status());
  RETURN_IF_ERROR(WriteFile(folder / kManifest, json, Durability::kSurvivesPowerCut));
  return WriteFile(folder / kChecksum, absl::StrCat(Sha256(json), "  ", kManifest, "\n"),
                   Durability::kSurvivesPowerCut);
}

}  // namespace

absl::StatusOr<Bundle> Bundle::Open(const fs::path& folder, const fs::path& calibration) {
  ASSIGN_OR_RETURN(const std::string json, ReadFile(folder / kManifest));
  ASSIGN_OR_RETURN(const std::string checksum, ReadFile(folder / kChecksum));
  const std::string sha256 = Sha256(json);
  if (!checksum.starts_with(sha256)) {
    return absl::DataLossError(
        absl::StrCat((folder / kManifest).string(), ": damaged; it does not match ", kChecksum));
  }
  Bundle bundle;
  bundle.folder_ = folder;
  bundle.digest_ = "sha256:" + sha256;
  ASSIGN_OR_RETURN(bundle.manifest_, About((folder / kManifest).string(), ParseManifest(json)));
  bundle.thresholds_ = {bundle.classifier().high_sensitivity_threshold(),
                        bundle.classifier().high_specificity_threshold()};
  if (calibration.empty()) return bundle;

  ASSIGN_OR_RETURN(const pb::SiteCalibration site, ReadSiteCalibration(calibration));
  if (site.bundle_digest() != bundle.digest_ && site.scoring_digest() != bundle.ScoringDigest() &&
      !std::ranges::contains(bundle.manifest().scores_like(), site.bundle_digest())) {
    return Invalid(calibration.string(), ": it was made for another bundle, ", site.bundle_digest(),
                   ". Run sonofold calibrate again, or give that bundle as --bundle");
  }
  bundle.thresholds_ = {site.high_sensitivity().threshold(), site.high_specificity().threshold()};
  if (site.has_bands()) {
    bundle.bands_ = {site.bands().from_4a(), site.bands().from_4b(), site.bands().from_4c()};
  }
  bundle.calibration_name_ = site.name();
  bundle.baseline_score_ = site.mean_score();
  return bundle;
}

std::string Bundle::ScoringDigest() const {
  pb::Manifest scoring;
  *scoring.mutable_segmenter() = segmenter();
  *scoring.mutable_point_network() = point_network();
  *scoring.mutable_classifier() = classifier();
  return "sha256:" + Sha256(scoring.SerializeAsString());
}

absl::Status Bundle::CheckDigest(std::string_view digest) const {
  if (digest == digest_) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("this replica serves the bundle ", digest_, ", not the one requested"));
}

absl::Status Bundle::CheckFold(int index) const {
  if (index >= 0 && index < fold_count()) return absl::OkStatus();
  return Invalid("there is no fold ", index, "; the folds are 0 to ", fold_count() - 1);
}

absl::StatusOr<nn::Weights> Bundle::ReadWeights(const pb::Ensemble& ensemble, int index) const {
  const pb::WeightsFile& file = ensemble.networks(index);
  const std::string path = folder_ / file.name();
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  if (Sha256(bytes) != file.sha256()) {
    return absl::DataLossError(path + ": damaged; it does not match the manifest's checksum");
  }
  ASSIGN_OR_RETURN(const nn::Graph graph, GraphFromProto(ensemble.graph()));
  ASSIGN_OR_RETURN(nn::Weights weights, About(path, nn::DecodeSafetensors(bytes)));
  RETURN_IF_ERROR(About(path, nn::CheckWeights(graph, weights)));
  return weights;
}

absl::StatusOr<std::unique_ptr<nn::Network>> Bundle::Load(const pb::Ensemble& ensemble, int index,
                                                          nn::Engine engine) const {
  ASSIGN_OR_RETURN(const nn::Graph graph, GraphFromProto(ensemble.graph()));
  ASSIGN_OR_RETURN(nn::Weights weights, ReadWeights(ensemble, index));
  return engine(graph, std::move(weights));
}

absl::StatusOr<BundleWeights> Bundle::ReadAllWeights() const {
  BundleWeights all;
  for (const auto& [ensemble, networks] : {std::pair(&segmenter().folds(), &all.folds),
                                           {&classifier().members(), &all.classifiers},
                                           {&point_network().members(), &all.point_networks}}) {
    for (int i = 0; i < ensemble->networks_size(); ++i) {
      ASSIGN_OR_RETURN(networks->emplace_back(), ReadWeights(*ensemble, i));
    }
  }
  return all;
}

absl::Status CheckBundleDestination(const fs::path& folder) {
  if (!fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder))) {
    return absl::OkStatus();
  }
  return absl::AlreadyExistsError(folder.string() + " already exists; choose a new folder");
}

absl::Status WriteBundle(const fs::path& folder, pb::Manifest manifest,
                         const BundleWeights& weights) {
  RETURN_IF_ERROR(CheckBundleDestination(folder));
  const fs::path destination = (fs::absolute(folder) / "").lexically_normal().parent_path();
  const fs::path partial = destination.string() + ".partial";
  RETURN_IF_ERROR(MakeFolder(partial));
  manifest.set_format_version(kFormatVersion);
  RETURN_IF_ERROR(WriteEnsemble(partial, "fold-", weights.folds,
                                *manifest.mutable_segmenter()->mutable_folds()));
  RETURN_IF_ERROR(WriteEnsemble(partial, "classifier-", weights.classifiers,
                                *manifest.mutable_classifier()->mutable_members()));
  if (manifest.has_point_network()) {
    RETURN_IF_ERROR(WriteEnsemble(partial, "point-", weights.point_networks,
                                  *manifest.mutable_point_network()->mutable_members()));
  }
  RETURN_IF_ERROR(WriteManifest(partial, manifest));
  std::error_code error;
  fs::rename(partial, destination, error);
  return absl::ErrnoToStatus(error.value(), folder.string());
}

}  // namespace sonofold
