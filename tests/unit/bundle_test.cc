#include "common/bundle/bundle.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/sha256.h"
#include "common/bundle/graph_proto.h"
#include "common/nn/int8/int8_network.h"
#include "tests/util/testing.h"

namespace sonofold {
namespace {

// Bundles of one-layer networks that multiply their input by `gain`.
class BundleTest : public testing::Test {
 protected:
  absl::Status Write(const std::string& name, float gain) const {
    model::v1::Manifest manifest;
    manifest.mutable_segmenter()->set_max_stretch(1);
    manifest.mutable_classifier()->set_context(1.5);
    const auto network = [&](int channels, model::v1::Ensemble& ensemble) {
      *ensemble.mutable_graph() =
          GraphToProto({{channels, 1, 1}, {{"logits", 0, nn::Conv{.channels = 1}}}});
      return nn::Weights{{"logits.weight", {{1, channels, 1, 1}, std::vector(channels, gain)}},
                         {"logits.bias", {{1}, {0}}},
                         {"logits.low", {{1}, {-1}}},
                         {"logits.high", {{1}, {1}}}};
    };
    const nn::Weights fold = network(1, *manifest.mutable_segmenter()->mutable_folds());
    const nn::Weights member = network(2, *manifest.mutable_classifier()->mutable_members());
    return WriteBundle(scratch_ / name, manifest, {{fold, fold}, {member}});
  }

  absl::StatusOr<std::unique_ptr<nn::Network>> LoadFold(const std::string& name) const {
    ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Open(scratch_ / name));
    return bundle.Load(bundle.segmenter().folds(), 1, &nn::MakeInt8Network);
  }

  // Changes the manifest as a careful person would, checksum and all.
  void EditManifest(const std::string& from, const std::string& to) const {
    const std::string json = absl::StrReplaceAll(scratch_.Read("a/manifest.json"), {{from, to}});
    scratch_.Write("a/manifest.json", json);
    scratch_.Write("a/manifest.sha256", Sha256(json));
  }

  void SetUp() override { ASSERT_THAT(Write("a", 2), IsOk()); }

  Scratch scratch_;
};

TEST_F(BundleTest, WhatIsWrittenRuns) {
  const uint8_t one = nn::kInputZero + 32;
  EXPECT_THAT(LoadFold("a").value()->Run({&one, 1}), ElementsAre(testing::FloatNear(2, 1e-4)));
}

// Spelled out as release 0.1.0 stored it, so that no change to the writer can hide a break.
TEST_F(BundleTest, OneOfVersion1Opens) {
  const auto store = [&](const std::string& name, int channels) {
    std::string data;
    std::vector<std::string> entries;
    const auto add = [&]<typename T>(const char* tensor, const std::string& shape, T value) {
      const size_t start = data.size();
      for (int i = 0; i < (sizeof value == 2 ? channels : 1); ++i) {
        data.append(reinterpret_cast<const char*>(&value), sizeof value);
      }
      entries.push_back(
          absl::StrFormat(R"("logits.%s":{"dtype":"F%d","shape":[%s],"data_offsets":[%d,%d]})",
                          tensor, 8 * sizeof value, shape, start, data.size()));
    };
    add("bias", "1", 0.5F);
    add("high", "1", 9.0F);
    add("low", "1", -9.0F);
    add("weight", absl::StrCat("1,", channels, ",1,1"), uint16_t{0x4200});  // 3, in fp16.
    const std::string header = absl::StrCat("{", absl::StrJoin(entries, ","), "}");
    const uint64_t size = header.size();
    const std::string file = std::string(reinterpret_cast<const char*>(&size), 8) + header + data;
    scratch_.Write("a/" + name, file);
    return absl::StrFormat(R"({"name": "%s", "sha256": "%s"})", name, Sha256(file));
  };
  const std::string manifest = absl::StrFormat(
      R"({"format_version": 1, "name": "old",
      "segmenter": {"max_stretch": 1.5, "min_lesion_share": 0.002, "folds": {"networks": [%1$s, %2$s],
        "graph": {"input_channels": 1, "input_side": 1, "layers": [%4$s]}}},
      "classifier": {"context": 1.4, "slope": 1.2, "intercept": -0.1,
        "high_sensitivity_threshold": 0.07, "high_specificity_threshold": 0.66,
        "members": {"networks": [%3$s],
          "graph": {"input_channels": 2, "input_side": 1, "layers": [%4$s]}}},
      "training": {"recipe": "name: 'old'", "seed": 1, "patients": [{"id": "p", "fold": 1}],
        "out_of_fold_dice": 0.8, "out_of_fold_auc": 0.9}})",
      store("fold-0.safetensors", 1), store("fold-1.safetensors", 1),
      store("classifier-0.safetensors", 2),
      R"({"name": "logits", "conv": {"channels": 1, "kernel": 1, "stride": 1}})");
  scratch_.Write("a/manifest.json", manifest);
  scratch_.Write("a/manifest.sha256", Sha256(manifest) + "  manifest.json\n");

  const Bundle bundle = Bundle::Open(scratch_ / "a").value();
  EXPECT_EQ(bundle.thresholds().high_sensitivity, 0.07);
  EXPECT_FALSE(bundle.segmenter().mirror_odd_folds());
  EXPECT_THAT(bundle.ReadAllWeights(), IsOk());
  const uint8_t one = nn::kInputZero + 32;
  EXPECT_THAT(LoadFold("a").value()->Run({&one, 1}), ElementsAre(testing::FloatNear(3.5, 1e-4)));
}

TEST_F(BundleTest, NeedsNoPointNetwork) {
  EXPECT_THAT(scratch_.Read("a/manifest.json"), testing::Not(HasSubstr("point_network")));
  EXPECT_FALSE(Bundle::Open(scratch_ / "a").value().has_point_network());
}

TEST_F(BundleTest, TheDigestFollowsTheWeights) {
  ASSERT_THAT(Write("same/", 2), IsOk());
  ASSERT_THAT(Write("other", 3), IsOk());
  const Bundle bundle = Bundle::Open(scratch_ / "a").value();
  EXPECT_THAT(bundle.CheckDigest(Bundle::Open(scratch_ / "same")->digest()), IsOk());
  EXPECT_FALSE(bundle.CheckDigest(Bundle::Open(scratch_ / "other")->digest()).ok());
}

TEST_F(BundleTest, ACalibrationOfVersion1HoldsOnlyForItsBundle) {
  const std::string site = scratch_.Write(
      "site.json",
      absl::StrCat(
          R"({"format_version": 1, "name": "ward 3", "high_sensitivity": {"threshold": 0.2},
          "high_specificity": {"threshold": 0.7}, "bundle_digest": ")",
          Bundle::Open(scratch_ / "a")->digest(), "\"}"));
  const Bundle calibrated = Bundle::Open(scratch_ / "a", site).value();
  EXPECT_EQ(calibrated.thresholds().high_sensitivity, 0.2);
  EXPECT_EQ(calibrated.calibration_name(), "ward 3");
  ASSERT_THAT(Write("other", 3), IsOk());
  EXPECT_THAT(Bundle::Open(scratch_ / "other", site),
              IsInvalid("site.json: it was made for another"));
  scratch_.Write("site.json",
                 absl::StrReplaceAll(scratch_.Read("site.json"), {{"0.2", "\"NaN\""}}));
  EXPECT_THAT(Bundle::Open(scratch_ / "a", site), IsInvalid("thresholds must be"));
}

TEST_F(BundleTest, ACalibrationForTheDefaultBundleOfRelease020StillHolds) {
  const std::string site = scratch_.Write("site.json", R"({"format_version": 1, "name": "ward 3",
      "high_sensitivity": {"threshold": 0.2}, "high_specificity": {"threshold": 0.7},
      "bundle_digest": "sha256:e3f79f912be9e331bf66a404ec416746107413249038000ef621e2d44ecbb1f0"})");
  EXPECT_EQ(Bundle::Open(ShippedPath("models/default"), site).value().calibration_name(), "ward 3");
}

TEST_F(BundleTest, ACalibrationHoldsForACopyThatScoresAlike) {
  const Bundle original = Bundle::Open(scratch_ / "a").value();
  const std::string site =
      scratch_.Write("site.json", absl::StrCat(R"({"format_version": 1, "name": "ward 3",
      "high_sensitivity": {"threshold": 0.2}, "high_specificity": {"threshold": 0.7},
      "scoring_digest": ")",
                                               original.ScoringDigest(), "\"}"));
  model::v1::Manifest manifest = original.manifest();
  manifest.set_name("renamed");
  ASSERT_THAT(WriteBundle(scratch_ / "b", manifest, original.ReadAllWeights().value()), IsOk());
  EXPECT_THAT(Bundle::Open(scratch_ / "b", site), IsOk());
  manifest.mutable_classifier()->set_intercept(7);
  ASSERT_THAT(WriteBundle(scratch_ / "c", manifest, original.ReadAllWeights().value()), IsOk());
  EXPECT_THAT(Bundle::Open(scratch_ / "c", site), IsInvalid("another bundle"));
}

TEST_F(BundleTest, NeverReplacesAnother) {
  EXPECT_THAT(Write("a", 3), Fails(absl::StatusCode::kAlreadyExists, "already exists"));
}

TEST_F(BundleTest, DamageToAnyFileIsNamed) {
  for (const std::string name : {"manifest.json", "manifest.sha256", "fold-1.safetensors"}) {
    const std::string whole = scratch_.Read("a/" + name);
    std::string flipped = whole;
    flipped[flipped.size() / 2] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, 20), std::string()}) {
      scratch_.Write("a/" + name, damaged);
      EXPECT_THAT(LoadFold("a"), Fails(absl::StatusCode::kDataLoss, name));
    }
    std::filesystem::remove(scratch_ / ("a/" + name));
    EXPECT_THAT(LoadFold("a"), Fails(absl::StatusCode::kNotFound, name));
    scratch_.Write("a/" + name, whole);
  }
}

TEST_F(BundleTest, WeightsThatAreNotNumbersAreRefused) {
  ASSERT_THAT(Write("nan", NAN), IsOk());
  EXPECT_THAT(LoadFold("nan"), IsInvalid("fold-1.safetensors: tensor logits.weight"));
}

TEST_F(BundleTest, ALaterFormatIsRefused) {
  EditManifest("\"format_version\": 1", "\"format_version\": 2");
  EXPECT_THAT(LoadFold("a"), IsInvalid("format version 2"));
}

TEST_F(BundleTest, FilesOutsideTheFolderAreNotRead) {
  EditManifest("fold-1", "../a/fold-1");
  EXPECT_THAT(LoadFold("a"), IsInvalid("not a plain name"));
}

}  // namespace
}  // namespace sonofold
