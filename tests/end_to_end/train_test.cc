// `sonofold train` on phantoms, with networks small enough to learn them in seconds.

#include <csignal>
#include <nlohmann/json.hpp>
#include <opencv2/core.hpp>

#include "absl/strings/str_replace.h"
#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "common/nn/graph/safetensors.h"
#include "tests/util/process.h"
#include "tests/util/tiny_encoders.h"

namespace sonofold {
namespace {

constexpr const char* kRecipe = R"pb(
  name: "tiny"
  width: 0.15
  segmenter {
    folds: 4
    max_stretch: 1.5
    min_lesion_share: 0.005
    shared {
      name: "start"
      networks: 2
      schedule { side: 64 steps: 60 batch: 4 learning_rate: 0.02 }
    }
    fold {
      side: 64
      steps: 40
      batch: 4
      learning_rate: 0.01
      augmentation { zoom_in: 0.2 gamma: 0.2 caliper_chance: 0.2 }
    }
  }
  point_network {
    members: 1
    context: 1.8
    member { side: 64 steps: 150 batch: 4 learning_rate: 0.01 normal_leniency: 1 }
  }
  classifier {
    members: 2
    context: 1.4
    member { side: 32 steps: 100 batch: 16 learning_rate: 0.01 }
  }
)pb";

class TrainTest : public testing::Test {
 protected:
  TrainTest() {
    std::string manifest = "image,mask,patient,label,split\n";
    for (uint32_t i = 0; i < 44; ++i) {
      const Phantom phantom = DrawPhantom({i, {128, 100}, i % 2 == 1});
      absl::StrAppend(&manifest, scratch_.Write(absl::StrCat(i, ".png"), EncodePng(phantom.image)),
                      ",", scratch_.Write(absl::StrCat(i, "-mask.png"), EncodePng(phantom.mask)),
                      ",p", i / 2, i % 2 == 1 ? ",malignant," : ",benign,",
                      i < 32 ? "train\n" : "test\n");
    }
    scratch_.Write("manifest.csv", manifest);
    scratch_.Write("recipe.txtpb", kRecipe);
  }

  Words Sonofold(const std::string& command, Words words) const {
    words.insert(words.begin(), {"env", "--chdir", scratch_ / "", Bin("sonofold"), command,
                                 "--manifest=manifest.csv"});
    const auto names_recipe = [](const std::string& word) { return word.starts_with("--recipe"); };
    if (command == "train" && std::ranges::none_of(words, names_recipe)) {
      words.emplace_back("--recipe=recipe.txtpb");
    }
    return words;
  }

  double Measured(const char* name) const {
    return nlohmann::json::parse(scratch_.Read("report/summary.json"))["groups"][0][name];
  }

  Scratch scratch_;
};

TEST_F(TrainTest, LearnsAndIsRepeatableEvenAcrossAKill) {
  ASSERT_THAT(RunToEnd(Sonofold("train", {"--out=a"})),
              AllOf(Exits(0, "Wrote a"), Exits(0, " left")));
  ASSERT_THAT(RunToEnd(Sonofold("evaluate", {"--bundle=a", "--out=report"})),
              Exits(0, "mean_dice"));
  const nlohmann::json test =
      nlohmann::json::parse(scratch_.Read("report/summary.json"))["groups"][0];
  EXPECT_EQ(test["images"], 12);
  EXPECT_GT(test["mean_dice"], 0.8);
  EXPECT_GT(test["auc"], 0.9);
  EXPECT_EQ(test["by_pathology"][1]["name"], "malignant");
  EXPECT_GT(test["baselines"][0]["dice"], 0.6);
  EXPECT_EQ(test["folds"].size(), 4);
  EXPECT_GT(test["clicks"][1]["verdict_unchanged"], 0.7);
  EXPECT_THAT(scratch_.Read("report/report.html"),
              AllOf(HasSubstr("<svg"), HasSubstr("data:image/jpeg")));
  // The study holds its votes by itself, so it must agree with the service.
  ASSERT_THAT(RunToEnd(Sonofold("evaluate", {"--bundle=a", "--route=vote", "--out=report"})),
              Exits(0, ""));
  EXPECT_NEAR(test["voters"][3]["dice"], Measured("mean_dice"), 0.002);
  ASSERT_THAT(RunToEnd(Sonofold("evaluate", {"--bundle=a", "--route=click", "--out=report"})),
              Exits(0, ""));
  EXPECT_GT(Measured("mean_dice"), 0.75);
  EXPECT_THAT(RunToEnd(Sonofold("evaluate", {"--bundle=a", "--split=train"})),
              Exits(1, "line 2: the bundle trained on this patient"));

  Process killed(Sonofold("train", {"--out=b", "--threads=1"}));
  killed.Await("fold-1: Dice");
  killed.Signal(SIGKILL);
  killed.Wait();
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "b"));
  EXPECT_THAT(RunToEnd(Sonofold("train", {"--out=b"})), Exits(0, "fold-1: resuming after step 40"));
  EXPECT_EQ(scratch_.Read("b/manifest.sha256"), scratch_.Read("a/manifest.sha256"));

  scratch_.Write("bias", "segmenter { lesion_bias: 1.5 }");
  ASSERT_THAT(
      RunToEnd(Sonofold("train", {"--out=biased", "--checkpoints=a.checkpoints", "--amend=bias"})),
      Exits(0, "fold-3: resuming after step 40"));
  const auto bias = [&](const std::string& file) {
    return nn::DecodeSafetensors(scratch_.Read(file))->at("logits.bias").values.at(0);
  };
  EXPECT_FLOAT_EQ(bias("biased/fold-3.safetensors"), bias("a/fold-3.safetensors") + 1.5F);
  EXPECT_EQ(scratch_.Read("biased/point-0.safetensors"), scratch_.Read("a/point-0.safetensors"));

  // A network that is trained alone is the one that the whole run makes.
  EXPECT_THAT(
      RunToEnd(Sonofold("train", {"--out=c", "--checkpoints=a.checkpoints", "--only=point-0"})),
      Exits(0, "point-0: resuming after step 150"));

  const Finished reseeded = RunToEnd(
      Sonofold("train", {"--out=c", "--checkpoints=a.checkpoints", "--seed=2", "--only=start-0"}));
  EXPECT_THAT(reseeded, AllOf(Exits(0, "start-0: Dice"), testing::Not(Exits(0, "resuming"))));
}

TEST_F(TrainTest, StudentsLearnFromTeachersAndFromScansWithoutMasks) {
  scratch_.Write("taught", R"pb(
    segmenter {
      folds: 2
      teacher {
        pretrained: "tiny/convnext"
        bank_size: 256
        blend_chance: 0.1
        feature_weight: 1
        schedule { side: 64 steps: 80 batch: 4 learning_rate: 0.005 loss: LOSS_SQUARED_DICE }
      }
    }
    classifier {
      teacher {
        pretrained: "tiny/convnext"
        bank_size: 128
        feature_weight: 1
        schedule { side: 32 steps: 20 batch: 8 learning_rate: 0.01 }
      }
      member { steps: 20 }
    })pb");
  std::string bare = "image,patient,label\n";
  for (uint32_t i = 100; i < 106; ++i) {
    scratch_.Write(absl::StrCat(i, ".png"), EncodePng(DrawPhantom({i, {128, 100}, true}).image));
    absl::StrAppend(&bare, i, ".png,p", i, ",malignant\n");
  }
  scratch_.Write("bare.csv", bare);
  const auto train = [&](Words words) {
    words.append_range(Words{"--amend=taught", "--more=bare.csv", "--teachers=hub"});
    return RunToEnd(Sonofold("train", words));
  };
  EXPECT_THAT(train({"--out=a"}), Exits(1, "tiny/convnext/resolve/main/model.safetensors"));
  scratch_.Write("hub/tiny/convnext/model.safetensors",
                 nn::EncodeSafetensors(TinyEncoder::ConvNext(), nn::KernelPrecision::kSingle));
  ASSERT_THAT(train({"--out=a"}), AllOf(Exits(0, "6 scans have model-labelled masks"),
                                        Exits(0, "fold 0 alone; the teacher saw the rest")));
  ASSERT_THAT(RunToEnd(Sonofold("evaluate", {"--bundle=a", "--studies=none", "--out=report"})),
              Exits(0, ""));
  EXPECT_GT(Measured("mean_dice"), 0.7);

  ASSERT_THAT(train({"--out=b", "--from=a", "--keep=fold,point", "--seed=2"}), Exits(0, "Wrote b"));
  EXPECT_EQ(scratch_.Read("b/fold-1.safetensors"), scratch_.Read("a/fold-1.safetensors"));
  EXPECT_NE(scratch_.Read("b/classifier-1.safetensors"),
            scratch_.Read("a/classifier-1.safetensors"));
}

TEST_F(TrainTest, FineTuningKeepsWhatHasNoStepsAndRemembersEveryPatient) {
  scratch_.Write("brief", R"pb(
    segmenter { fold { steps: 0 side: 64 } }
    point_network { member { steps: 0 side: 64 } }
    classifier { member { steps: 1 side: 64 batch: 4 } })pb");
  const std::string shipped = ShippedPath("models/default");
  scratch_.Write("manifest.csv",
                 absl::StrReplaceAll(scratch_.Read("manifest.csv"), {{",test", ",train"}}));
  ASSERT_THAT(
      RunToEnd(
          Sonofold("train", {"--from", shipped, "--recipe", ShippedPath("recipes/fine-tune.txtpb"),
                             "--amend=brief", "--out=a"})),
      AllOf(Exits(0, "Wrote a"), Exits(0, "4 new patients are held out"),
            Exits(0, "Those of --from are kept"), Exits(0, "than default, as far as 4 patients")));
  const auto kernel = [](const std::string& file) {
    return nn::DecodeSafetensors(ReadFile(file).value())->at("conv_stem.weight");
  };
  EXPECT_TRUE(kernel(scratch_ / "a/fold-3.safetensors") == kernel(shipped + "/fold-3.safetensors"));
  EXPECT_FALSE(kernel(scratch_ / "a/classifier-0.safetensors") ==
               kernel(shipped + "/classifier-0.safetensors"));
  EXPECT_THAT(scratch_.Read("a/manifest.json"), AllOf(HasSubstr("\"busbra-1\""), HasSubstr("\"p1"),
                                                      HasSubstr("\"name\": \"fine-tuned\"")));
  EXPECT_THAT(RunToEnd(Sonofold("train", {"--from=a", "--out=b"})), Exits(1, "for a fresh start"));
}

TEST_F(TrainTest, ThePapersRecipesTrainAndServe) {
  scratch_.Write("small", R"pb(
    width: 0.15
    segmenter {
      folds: 2
      published_width: 0.06
      fold { side: 48 steps: 300 batch: 4 learning_rate: 0.0005 }
    }
    point_network { member { side: 32 steps: 1 } }
    classifier {
      published_width: 0.1
      member { side: 63 steps: 4 batch: 4 snapshots: 2 }
    })pb");
  scratch_.Write("smaller", "segmenter { fold { side: 100 steps: 2 } }");
  const std::string paper = "--recipe=" + ShippedPath("recipes/paper.txtpb").string();
  ASSERT_THAT(RunToEnd(Sonofold("train", {paper, "--amend=small", "--out=a"})),
              Exits(0, "Wrote a"));
  ASSERT_THAT(
      RunToEnd(Sonofold("train", {paper, "--amend=small", "--amend",
                                  ShippedPath("recipes/paper/original-unet.txtpb"),
                                  "--amend=smaller", "--checkpoints=a.checkpoints", "--out=b"})),
      Exits(0, "classifier-0: resuming after step 4"));
  ASSERT_THAT(RunToEnd(Sonofold("evaluate",
                                {"--bundle=a", "--baselines=b", "--studies=none", "--out=report"})),
              Exits(0, ""));
  EXPECT_GT(Measured("mean_dice"), 0.7);
  EXPECT_THAT(scratch_.Read("report/summary.json"),
              AllOf(HasSubstr("original U-net"), HasSubstr("high sensitivity (0.100)"),
                    HasSubstr("high specificity (0.600)")));
  ASSERT_THAT(RunToEnd({Bin("sonofold"), "classify", scratch_ / "40.png", "--bundle",
                        scratch_ / "a", "--saliency", "--out", scratch_ / "out"}),
              Exits(0, "possibly"));
  EXPECT_THAT(scratch_.Read("out/40.json"), HasSubstr("METHOD_VOTE"));
  EXPECT_TRUE(cv::hasNonZero(DecodeImage(scratch_.Read("out/40.saliency.png")).value()));
}

TEST_F(TrainTest, RefusesBeforeAnyLongWork) {
  EXPECT_THAT(RunToEnd(Sonofold("train", {"--out=a", "--device=cuda:99"})), Exits(1, "cuda:99"));
  EXPECT_THAT(RunToEnd(Sonofold("train", {"--out=."})), Exits(1, "already exists"));
  EXPECT_THAT(RunToEnd(Sonofold("train", {"--out=a", "--only=fold-4"})),
              Exits(1, "no network fold-4"));
  scratch_.Write("3-mask.png", "");
  EXPECT_THAT(RunToEnd(Sonofold("train", {"--out=a"})), Exits(1, "manifest.csv: line 5: "));
}

}  // namespace
}  // namespace sonofold
