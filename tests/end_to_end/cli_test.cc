#include <nlohmann/json.hpp>
#include <opencv2/core.hpp>

#include "absl/strings/str_replace.h"
#include "common/base/sha256.h"
#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "common/lesion/geometry/level_set.h"
#include "common/lesion/geometry/region.h"
#include "tests/util/process.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

class CliTest : public testing::Test {
 protected:
  std::string WriteScan(const std::string& name, uint32_t seed = 1) const {
    return scratch_.Write(name, EncodePng(DrawPhantom({seed}).image));
  }

  Finished Sonofold(Words words) const {
    words.insert(words.begin(), {"env", "--chdir", scratch_ / "", "-i", Bin("sonofold")});
    return RunToEnd(words);
  }

  cv::Mat Mask(const std::string& name) const { return DecodeImage(scratch_.Read(name)).value(); }

  // A manifest without its quotes, leading dots and empty notes.
  std::string Listed(const std::string& name) const {
    const std::string plain = absl::StrReplaceAll(scratch_.Read(name), {{"\"", ""}, {"./", ""}});
    return absl::StrReplaceAll(plain, {{",,,,,,,,,,,", ""}});
  }

  Scratch scratch_;
};

TEST_F(CliTest, WritesTheReplyTheMaskAndTheOverlay) {
  WriteScan("scan.png");
  ASSERT_THAT(Sonofold({"classify", "scan.png", "--out", "out"}), Exits(0, "scan.png: lesion at"));
  const nlohmann::json reply = nlohmann::json::parse(scratch_.Read("out/scan.json"));
  EXPECT_EQ(reply["operating_point"], "OPERATING_POINT_HIGH_SENSITIVITY");
  EXPECT_TRUE(reply["lesions"][0]["malignancy_score"].is_number());
  EXPECT_EQ(reply["lesions"][0]["area_px"], cv::countNonZero(Mask("out/scan.mask.png")));
  EXPECT_EQ(Mask("out/scan.overlay.png").channels(), 3);

  ASSERT_THAT(Sonofold({"classify", "scan.png", "--mask", "out/scan.mask.png", "--out", "again"}),
              Exits(0, ""));
  EXPECT_EQ(
      nlohmann::json::parse(scratch_.Read("again/scan.json"))["lesions"][0]["malignancy_score"],
      reply["lesions"][0]["malignancy_score"]);
  EXPECT_THAT(Sonofold({"classify", "scan.png", "--mask", "out/scan.mask.png", "--out", "out"}),
              Exits(0, "scan.png (as "));
}

TEST_F(CliTest, ABadFileFailsAloneAndSetsTheExitCode) {
  scratch_.Write("in/a\nbroken.png", "not a picture");
  scratch_.Write("in/notes.txt", "");
  WriteScan("in/no-extension");
  EXPECT_THAT(Sonofold({"segment", "absent.png", "in", "--out", "in/out"}),
              AllOf(Exits(1, "a?broken.png: image: not an image"), Exits(1, "absent.png: No such"),
                    Exits(1, "2 of 3 files failed")));
  EXPECT_TRUE(fs::exists(scratch_ / "in/out/no-extension.json"));
}

TEST_F(CliTest, InputsWithOneStemKeepTheirOwnResults) {
  WriteScan("in/a/scan.png", 1);
  WriteScan("in/a/SCAN.bmp", 2);
  WriteScan("in/b/scan.png", 3);
  ASSERT_THAT(Sonofold({"segment", "in", "in/a/scan.png", "--out", "out"}), Exits(0, "3/3"));
  uint32_t seed = 0;
  for (const std::string stem : {"a-scan.png", "a-SCAN.bmp", "b-scan.png"}) {
    EXPECT_GT(Dice(Mask("out/" + stem + ".mask.png"), DrawPhantom({++seed}).mask), 0.85) << stem;
  }
  WriteScan("in/0/a/scan.png", 4);
  EXPECT_THAT(Sonofold({"segment", "in", "--out", "out"}),
              AllOf(Exits(0, "in/a/scan.png (as a-scan.png)"),
                    Exits(0, "in/0/a/scan.png (as a-scan.png-")));
}

TEST_F(CliTest, AServerAndTheReferenceEngineAgreeWithTheDefault) {
  WriteScan("scan.png");
  Process server({Bin("sonofold"), "serve", "--listen", "127.0.0.1:0"});
  const std::string address = server.Await("ready on ");
  ASSERT_THAT(Sonofold({"segment", "scan.png", "--out", "own"}), Exits(0, ""));
  ASSERT_THAT(Sonofold({"segment", "scan.png", "--out", "far", "--server", address}), Exits(0, ""));
  ASSERT_THAT(Sonofold({"segment", "scan.png", "--out", "fp32", "--engine", "torch"}),
              Exits(0, ""));
  EXPECT_EQ(Dice(Mask("own/scan.mask.png"), Mask("far/scan.mask.png")), 1);
  EXPECT_GT(Dice(Mask("own/scan.mask.png"), Mask("fp32/scan.mask.png")), 0.98);

  server.Signal(SIGTERM);
  ASSERT_EQ(server.Wait(), 0);
  EXPECT_THAT(Sonofold({"segment", "scan.png", "--out", "far", "--server", address}),
              Exits(1, "cannot reach " + address));
}

TEST_F(CliTest, SaliencyLiesRoundTheLesion) {
  WriteScan("scan.png");
  ASSERT_THAT(Sonofold({"classify", "scan.png", "--saliency", "--out", "out"}), Exits(0, ""));
  const cv::Mat saliency = Mask("out/scan.saliency.png");
  const cv::Mat lesion = Mask("out/scan.mask.png");
  EXPECT_GT(cv::norm(saliency, cv::NORM_INF), 240);
  EXPECT_GT(cv::mean(saliency, lesion)[0], 3 * cv::mean(saliency, ~lesion)[0]);
  EXPECT_EQ(Mask("out/scan.heat.png").size(), lesion.size());
}

TEST_F(CliTest, TheLevelSetGrowsFromAPointOrAMask) {
  WriteScan("scan.png");
  const cv::Mat truth = DrawPhantom().mask;
  scratch_.Write("seed.png", EncodePng(PublishedSeed(truth, {{{}, truth.size()}})));
  const cv::Rect box = FindRegions(truth)[0].box;
  const std::string centre =
      absl::StrCat("--point=", box.x + box.width / 2, ",", box.y + box.height / 2);
  for (const std::string& seed : Words{"--mask=seed.png", centre}) {
    ASSERT_THAT(Sonofold({"segment", "scan.png", "--method=level-set", seed, "--out=out"}),
                Exits(0, ""));
    EXPECT_GT(Dice(Mask("out/scan.mask.png"), truth), 0.75) << seed;
  }
}

TEST_F(CliTest, ASitesCalibrationSetsTheThresholdAndIsNamed) {
  std::string manifest = "image,mask,patient,label\n";
  for (uint32_t i = 0; i < 90; ++i) {
    const Phantom phantom = DrawPhantom({i, {256, 200}, i % 2 == 1});
    absl::StrAppend(&manifest, scratch_.Write(absl::StrCat(i, ".png"), EncodePng(phantom.image)),
                    ",", scratch_.Write(absl::StrCat(i, "-mask.png"), EncodePng(phantom.mask)),
                    ",p", i, i % 2 == 1 ? ",malignant\n" : ",benign\n");
    if (i == 5) scratch_.Write("few.csv", manifest);
  }
  scratch_.Write("all.csv", manifest);
  EXPECT_THAT(Sonofold({"calibrate", "--manifest=few.csv", "--out=ward.json"}),
              Exits(1, "too few cases"));
  ASSERT_THAT(Sonofold({"calibrate", "--manifest=all.csv", "--out=ward.json"}),
              Exits(0, "95% intervals"));
  ASSERT_THAT(Sonofold({"classify", "0.png", "--second-view=2.png", "--calibration=ward.json",
                        "--out=out"}),
              Exits(0, "from both views, possibly"));
  const nlohmann::json reply = nlohmann::json::parse(scratch_.Read("out/0.json"));
  EXPECT_EQ(reply["provenance"]["calibration"], "ward");
  EXPECT_EQ(reply["threshold"],
            nlohmann::json::parse(scratch_.Read("ward.json"))["high_sensitivity"]["threshold"]);
}

TEST_F(CliTest, DatasetListsEachLayout) {
  for (const char* image :
       {"bra/Images/bus_0001-l.png", "bra/Images/bus_0002-s.png", "uclm/images/ALWI_000.png",
        "pl/case001.png", "site/Benign/7/a.png", "site/normal/8/a.png"}) {
    scratch_.Write(image, "");
  }
  scratch_.Write("site/Benign/7/a_mask.png", "");
  scratch_.Write("bra/bus_data.csv",
                 "ID,Case,Pathology\r\nbus_0001-l,1,malignant\r\nbus_0002-s,2,benign\r\n");
  scratch_.Write("bra/10-fold-cv.csv",
                 "ID,Pathology,kFold\nbus_0001-l,malignant,10\nbus_0002-s,benign,2\n");
  scratch_.Write("uclm/INFO.csv",
                 "\xEF\xBB\xBFImage;Label\nALWI_000.png;Benign\nHESN_000.png;Normal\n");
  scratch_.Write(
      "pl/cases.csv",
      "CaseID,Image_filename,Mask_tumor_filename,Mask_other_filename,Classification,Shape\n1,"
      "case001.png,t.png,o.png&t.png,benign,oval\n");
  scratch_.Write("pl/t.png", EncodePng(DrawPhantom({1}).mask));
  scratch_.Write("pl/o.png", EncodePng(DrawPhantom({2}).mask));
  ASSERT_THAT(Sonofold({"dataset", "--busbra=bra", "--uclm=uclm", "--breast=pl/cases.csv",
                        "--folders=site/", "--out=all.csv"}),
              Exits(0, "Listed 6"));
  EXPECT_EQ(
      Listed("all.csv"),
      "image,mask,source,patient,split,label,birads,histology,scanner,marks,size_mm,mm_per_pixel,"
      "shape,margin,echo_pattern,posterior_features,group\n"
      "bra/Images/bus_0001-l.png,bra/Masks/mask_0001-l.png,busbra,busbra-1,train,malignant\n"
      "bra/Images/bus_0002-s.png,bra/Masks/mask_0002-s.png,busbra,busbra-2,test,benign\n"
      "uclm/images/ALWI_000.png,uclm/masks/ALWI_000.png,uclm,uclm-ALWI,train,benign\n"
      "pl/case001.png,all.csv.masks/4.png,breast,breast-1,external,benign,,,,,,,oval,,,,\n"
      "site/Benign/7/a.png,site/Benign/7/a_mask.png,site,site-7,train,benign\n"
      "site/normal/8/a.png,,site,site-8,train,normal\n");
  EXPECT_EQ(Dice(Mask("all.csv.masks/4.png"), DrawPhantom({1}).mask | DrawPhantom({2}).mask), 1);
  scratch_.Write("site/normal/b.png", "");
  EXPECT_THAT(Sonofold({"dataset", "--folders=site", "--out=site.csv"}),
              Exits(1, "LABEL/PATIENT/"));
}

TEST_F(CliTest, DatasetPacksTheTrainingImagesUnderTheSamePatients) {
  const Phantom phantom = DrawPhantom();
  scratch_.Write("scan.png", EncodePng(phantom.image));
  scratch_.Write("mask.png", EncodePng(phantom.mask));
  scratch_.Write("test.png", "");
  scratch_.Write("all.csv",
                 "image,mask,patient,label,split,source\nscan.png,mask.png,p1,benign,train,site\n"
                 "test.png,,p2,normal,test,site\n");
  ASSERT_THAT(Sonofold({"dataset", "--pack=all.csv", "--out=small.csv"}), Exits(0, "Listed 1"));
  EXPECT_THAT(Listed("small.csv"), testing::EndsWith("1.png,site,p1,train,benign\n"));
  const cv::Mat mask = Mask("small.csv.images/1.png");
  EXPECT_EQ(mask.cols, 320);
  EXPECT_NEAR(cv::mean(mask)[0], cv::mean(phantom.mask)[0], 0.5);
}

TEST_F(CliTest, ABundleWithoutAPointNetworkAnswersByTheVote) {
  WriteScan("scan.png");
  fs::copy(ShippedPath("models/default"), scratch_ / "old");
  nlohmann::json manifest = nlohmann::json::parse(scratch_.Read("old/manifest.json"));
  manifest.erase("point_network");
  scratch_.Write("old/manifest.json", manifest.dump());
  scratch_.Write("old/manifest.sha256", Sha256(manifest.dump()));
  ASSERT_THAT(Sonofold({"classify", "scan.png", "--bundle=old", "--out=old"}),
              Exits(0, "possibly"));
  ASSERT_THAT(Sonofold({"classify", "scan.png", "--method=vote", "--out=new"}), Exits(0, ""));
  EXPECT_EQ(Dice(Mask("old/scan.mask.png"), Mask("new/scan.mask.png")), 1);
}

TEST_F(CliTest, BenchShowsPercentilesAndThroughput) {
  EXPECT_THAT(Sonofold({"bench", "--calls", "4"}), AllOf(Exits(0, "p99"), Exits(0, "calls/s")));
}

TEST_F(CliTest, EveryCommandHasHelpWithExamples) {
  for (const char* command :
       {"segment", "classify", "inspect", "serve", "train", "evaluate", "calibrate", "dataset",
        "descriptors", "stream", "bench", "phantom"}) {
    EXPECT_THAT(Sonofold({command, "--help"}),
                Exits(0, std::string("Examples:\n  sonofold ") + command));
  }
  EXPECT_THAT(Sonofold({"segment", "scan.png"}), Exits(2, "--out is required"));
}

}  // namespace
}  // namespace sonofold
