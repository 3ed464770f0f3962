// A model bundle: a folder of manifest.json, its checksum manifest.sha256, and the weights files
// that the manifest names with their own checksums. Every failure to read names the file.

#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/bundle/crop_style.h"
#include "common/bundle/thresholds.h"
#include "common/nn/graph/network.h"
#include "sonofold/model/v1/bundle.pb.h"

namespace sonofold {

inline constexpr int kMaxFolds = 32;
inline constexpr int kTraitCount = 12;  // That a descriptor is told from.

struct BundleWeights {
  std::vector<nn::Weights> folds;
  std::vector<nn::Weights> classifiers;
  std::vector<nn::Weights> point_networks;
};

class Bundle {
 public:
  // Reads and checks the manifest. Weights are read only by those who run them. A site's
  // `calibration`, which must be for this bundle, replaces its thresholds and bands.
  static absl::StatusOr<Bundle> Open(const std::filesystem::path& folder,
                                     const std::filesystem::path& calibration = {});

  // "sha256:" and the manifest's checksum, which covers the weights' too.
  const std::string& digest() const { return digest_; }
  // Of the networks and settings that decide a score, which the descriptors and the name do not.
  std::string ScoringDigest() const;
  const model::v1::Manifest& manifest() const { return manifest_; }
  const model::v1::Segmenter& segmenter() const { return manifest_.segmenter(); }
  const model::v1::Classifier& classifier() const { return manifest_.classifier(); }
  const model::v1::PointNetwork& point_network() const { return manifest_.point_network(); }
  bool has_point_network() const { return manifest_.has_point_network(); }
  bool takes_second_look() const {
    return has_point_network() && !point_network().only_for_points();
  }
  int fold_count() const { return segmenter().folds().networks_size(); }
  int fold_side() const { return segmenter().folds().graph().input_side(); }
  CropStyle crop_style() const {
    const model::v1::Graph& graph = classifier().members().graph();
    return {graph.input_side(), graph.input_channels(), classifier().context(),
            classifier().margin()};
  }
  int look_side() const { return point_network().members().graph().input_side(); }

  const Thresholds& thresholds() const { return thresholds_; }
  Bands bands() const { return FitBands(bands_, thresholds_); }
  const std::string& calibration_name() const { return calibration_name_; }
  // The mean score at the site when it was calibrated, or 0.
  double baseline_score() const { return baseline_score_; }

  // FAILED_PRECONDITION unless `digest` is this bundle's: no answer may mix two bundles.
  absl::Status CheckDigest(std::string_view digest) const;

  // INVALID_ARGUMENT unless there is such a fold.
  absl::Status CheckFold(int index) const;

  // `ensemble` is one of this bundle's.
  absl::StatusOr<std::unique_ptr<nn::Network>> Load(const model::v1::Ensemble& ensemble, int index,
                                                    nn::Engine engine) const;

  absl::StatusOr<BundleWeights> ReadAllWeights() const;

 private:
  absl::StatusOr<nn::Weights> ReadWeights(const model::v1::Ensemble& ensemble, int index) const;

  std::filesystem::path folder_;
  std::string digest_;
  model::v1::Manifest manifest_;
  Thresholds thresholds_;
  Bands bands_ = kBandChances;
  std::string calibration_name_;
  double baseline_score_ = 0;
};

// Fails if something is already at `folder`: a bundle never replaces anything.
absl::Status CheckBundleDestination(const std::filesystem::path& folder);

// Writes the weights, and `manifest` completed with their checksums. The folder appears whole or
// not at all.
absl::Status WriteBundle(const std::filesystem::path& folder, model::v1::Manifest manifest,
                         const BundleWeights& weights);

}  // namespace sonofold
