#include "common/imaging/codec.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "common/base/random.h"
#include "common/imaging/mask_image.h"
#include "common/imaging/phantom.h"
#include "tests/util/testing.h"

namespace sonofold {
namespace {

using std::string_literals::operator""s;

const Phantom& Sample() {
  static const Phantom kSample = DrawPhantom({.size = {128, 96}});
  return kSample;
}

std::string Encode(const std::string& ending, const cv::Mat& image,
                   const std::vector<int>& settings = {}) {
  std::vector<uchar> bytes;
  cv::imencode(ending, image, bytes, settings);
  return {bytes.begin(), bytes.end()};
}

cv::Mat Merge(const std::vector<cv::Mat>& channels) {
  cv::Mat merged;
  cv::merge(channels, merged);
  return merged;
}

double Difference(const cv::Mat& a, const cv::Mat& b) { return cv::norm(a, b, cv::NORM_INF); }

TEST(DecodeImage, LosslessFormatsGiveTheSamePixels) {
  const cv::Mat& grey = Sample().image;
  const cv::Mat opaque(grey.size(), CV_8U, 255);
  for (const char* ending : {".png", ".bmp", ".tiff"}) {
    for (const cv::Mat& image :
         {grey, Merge({grey, grey, grey}), Merge({grey, grey, grey, opaque})}) {
      EXPECT_EQ(Difference(ToGrey(DecodeImage(Encode(ending, image)).value()), grey), 0)
          << ending << " with " << image.channels() << " channels";
    }
  }
}

TEST(DecodeImage, DeepSamplesAreScaledNotClipped) {
  for (const double full_scale : {1023, 4095, 65535}) {
    cv::Mat deep;
    Sample().image.convertTo(deep, CV_16U, full_scale / 255);
    EXPECT_EQ(Difference(DecodeImage(Encode(".png", deep)).value(), Sample().image), 0);
    EXPECT_EQ(Difference(DecodeImage(Encode(".tiff", deep)).value(), Sample().image), 0);
  }
}

TEST(DecodeImage, WhatIsTransparentIsBlack) {
  const auto& [grey, mask] = Sample();
  const cv::Mat shown = DecodeImage(Encode(".png", Merge({grey, grey, grey, mask}))).value();
  EXPECT_EQ(Difference(ToGrey(shown), grey & mask), 0);
}

TEST(DecodeImage, ExifOrientationIsAppliedAsViewersDo) {
  for (const char* ending : {".jpg", ".png"}) {
    for (char orientation = 1; orientation <= 8; ++orientation) {
      std::string exif = "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0?\0\0\0\0\0\0\0"s;
      exif[exif.find('?')] = orientation;
      const std::vector<std::vector<uchar>> metadata = {{exif.begin(), exif.end()}};
      std::vector<uchar> file;
      cv::imencodeWithMetadata(ending, Sample().image, {cv::IMAGE_METADATA_EXIF}, metadata, file);
      const cv::Mat ours = DecodeImage(std::string(file.begin(), file.end())).value();
      ASSERT_EQ(ours.cols, orientation < 5 ? 128 : 96) << ending << int{orientation};
      EXPECT_EQ(Difference(ours, cv::imdecode(file, cv::IMREAD_GRAYSCALE)), 0)
          << ending << int{orientation};
    }
  }
}

TEST(DecodeImage, RefusalsNameTheCause) {
  EXPECT_THAT(DecodeImage(""), IsInvalid("empty"));
  EXPECT_THAT(DecodeImage("%PDF-1.7"), IsInvalid("not an image"));
  EXPECT_THAT(DecodeImage(Encode(".tiff", cv::Mat1f(9, 9, NAN))), IsInvalid("not finite"));
  std::vector<uchar> pages;
  cv::imencodemulti(".tiff", std::vector{Sample().image, Sample().image}, pages);
  EXPECT_THAT(DecodeImage(std::string(pages.begin(), pages.end())), IsInvalid("several pages"));
}

TEST(DecodeImage, TheSizeLimitIsExact) {
  for (const char* ending : {".png", ".jpg", ".bmp", ".tiff"}) {
    EXPECT_THAT(DecodeImage(Encode(ending, cv::Mat::zeros(2, 8192, CV_8U))), IsOk());
    EXPECT_THAT(DecodeImage(Encode(ending, cv::Mat::zeros(2, 8193, CV_8U))), IsInvalid("8193 x 2"));
    EXPECT_THAT(DecodeImage(Encode(ending, cv::Mat::zeros(8193, 2, CV_8U))), IsInvalid("2 x 8193"));
  }
}

TEST(DecodeImage, ASmallFileThatDeclaresAHugeImageIsRefusedByItsHeader) {
  std::string png = Encode(".png", Sample().image);
  png.replace(16, 8, "\x7F\xFF\xFF\xFF\x7F\xFF\xFF\xFF");
  EXPECT_THAT(DecodeImage(png), IsInvalid("over the limit"));
}

TEST(DecodeImage, NoTruncatedFileIsAccepted) {
  Random random(1);
  for (const char* ending : {".png", ".jpg", ".bmp", ".tiff"}) {
    const std::string whole = Encode(ending, Sample().image);
    for (int trial = 0; trial < 60; ++trial) {
      const int kept =
          trial < 30 ? trial : random.Between(30, static_cast<int>(whole.size()) - 200);
      EXPECT_THAT(DecodeImage(whole.substr(0, kept)), IsInvalid(""))
          << ending << " cut at " << kept;
    }
  }
}

TEST(DecodeImage, DamageGivesAnImageOrARefusal) {
  Random random(2);
  for (const char* ending : {".png", ".jpg", ".bmp", ".tiff"}) {
    const std::string whole = Encode(ending, Sample().image);
    for (int trial = 0; trial < 150; ++trial) {
      std::string file = whole;
      const int from_an_end = random.Between(0, 200);  // Where the headers are.
      file[random.Chance(0.5) ? from_an_end : file.size() - 1 - from_an_end] =
          static_cast<char>(random.Between(0, 255));
      EXPECT_THAT(DecodeImage(file), testing::AnyOf(IsOk(), IsInvalid(""))) << ending << trial;
    }
  }
}

TEST(DecodeMaskImage, EveryWayOfSavingGivesTheSameMask) {
  const cv::Mat& mask = Sample().mask;
  const cv::Mat none = cv::Mat::zeros(mask.size(), CV_8U);
  cv::Mat deep;
  mask.convertTo(deep, CV_16U, 1.0 / 255);
  const std::map<std::string, std::string> files = {
      {"0/255", Encode(".png", mask)},
      {"0/1", Encode(".png", mask / 255)},
      {"16-bit 0/1", Encode(".png", deep)},
      {"1-bit", Encode(".png", mask, {cv::IMWRITE_PNG_BILEVEL, 1})},
      {"red", Encode(".png", Merge({none, none, mask}))},
      {"opaque RGBA", Encode(".png", Merge({mask, mask, mask, ~none}))},
      {"white on clear", Encode(".png", Merge({~none, ~none, ~none, mask}))},
      {"black on clear", Encode(".png", Merge({none, none, none, mask}))},
      {"JPEG", Encode(".jpg", mask)}};
  for (const auto& [name, file] : files) {
    EXPECT_EQ(Difference(DecodeMaskImage(file).value(), mask), 0) << name;
  }
}

}  // namespace
}  // namespace sonofold
