#include "common/scan/scan.h"

#include "common/base/status.h"
#include "common/dicom/frame_splitter.h"
#include "common/dicom/pixels.h"
#include "common/dicom/regions.h"
#include "common/dicom/subject.h"
#include "common/imaging/codec.h"
#include "common/imaging/image_header.h"
#include "common/imaging/limits.h"
#include "common/imaging/scan_area.h"

namespace sonofold {
namespace {

absl::Status CheckFrameNumber(int frame, int count) {
  if (frame == 0 && count > 1) {
    return Invalid("the file is a clip of ", count,
                   " frames; name one of them, or send it to AnalyzeClip");
  }
  if (frame >= 0 && frame <= count) return absl::OkStatus();
  return Invalid("there is no frame ", frame, "; they are counted from 1 to ", count);
}

std::string WhyOutOfScope(const dicom::Subject& subject) {
  if (subject.kind == dicom::Subject::kOwnOutput) return "the image is one of Sonofold's results";
  if (subject.kind != dicom::Subject::kOtherBodyPart) return "";
  return "the DICOM header names another body part than the breast: " + subject.body_part;
}

// Fills in what follows from the image and its regions.
Scan Complete(Scan scan, std::optional<Spacing> spacing) {
  scan.grey = ToGrey(scan.image);
  if (spacing) scan.no_spacing_reason.clear();
  for (ScanArea& region : scan.regions) {
    if (spacing && !region.spacing) region = {region.box, spacing->y / spacing->x, spacing};
    for (const ScanArea& view : FindScanAreas(scan.grey(region.box))) {
      ScanArea& area = scan.areas.emplace_back(region);
      area.box = view.box + region.box.tl();
      for (const cv::Point corner : view.fan) area.fan.push_back(corner + region.box.tl());
    }
  }
  if (scan.areas.empty()) {
    scan.out_of_scope = "the image has only M-mode or spectral Doppler, and no B-mode region";
  } else if (scan.areas.size() > kMaxScanAreas) {
    scan.out_of_scope = absl::StrCat("the image shows over ", kMaxScanAreas, " views");
  }
  return scan;
}

absl::StatusOr<Scan> ReadFrame(const dicom::Header& header, std::string_view header_bytes,
                               std::string_view frame, std::optional<Spacing> spacing) {
  ASSIGN_OR_RETURN(const cv::Mat image, dicom::DecodeFrame(header, frame));
  dicom::Layout layout = dicom::ReadLayout(header);
  return Complete({.image = image,
                   .frame_count = header.frames,
                   .regions = std::move(layout.areas),
                   .no_spacing_reason = std::move(layout.no_spacing_reason),
                   .out_of_scope = WhyOutOfScope(dicom::ReadSubject(header)),
                   .dicom_header = std::string(header_bytes)},
                  spacing);
}

absl::StatusOr<cv::Mat> ReadRaw(std::string_view pixels, int width) {
  if (width < 0 || pixels.size() % width != 0) {
    return Invalid(pixels.size(), " bytes are not whole rows of ", width, " pixels");
  }
  const auto height = static_cast<int>(pixels.size() / width);
  RETURN_IF_ERROR(CheckImageSize(width, height));
  cv::Mat image(height, width, CV_8U);
  pixels.copy(image.ptr<char>(), pixels.size());
  return image;
}

absl::StatusOr<Scan> ReadDicom(std::string_view file, const ScanOptions& options) {
  dicom::FrameSplitter splitter;
  splitter.Append(file);
  splitter.End();
  std::string wanted;
  // To the end, so that a file that lacks frames or hides some is never answered.
  for (int number = 1;; ++number) {
    ASSIGN_OR_RETURN(std::optional<std::string> frame, splitter.Next());
    if (!frame) break;
    RETURN_IF_ERROR(CheckFrameNumber(options.frame, splitter.header().frames));
    if (number == std::max(1, options.frame)) wanted = *std::move(frame);
  }
  return ReadFrame(splitter.header(), splitter.header_bytes(), wanted, options.spacing);
}

}  // namespace

absl::StatusOr<Scan> ReadScan(std::string_view file, const ScanOptions& options) {
  // First, because a DICOM file's preamble may hold a TIFF header.
  if (options.raw_width == 0 && dicom::IsDicom(file)) return ReadDicom(file, options);
  RETURN_IF_ERROR(CheckFrameNumber(options.frame, 1));
  ASSIGN_OR_RETURN(const cv::Mat image,
                   options.raw_width == 0 ? DecodeImage(file) : ReadRaw(file, options.raw_width));
  return Complete({.image = image,
                   .regions = {{.box = {{}, image.size()}}},
                   .no_spacing_reason = "the file is not DICOM, and no spacing was given"},
                  options.spacing);
}

absl::StatusOr<Scan> ReadDicomFrame(std::string_view header, std::string_view frame,
                                    std::optional<Spacing> spacing) {
  ASSIGN_OR_RETURN(const dicom::Header parsed, dicom::ParseHeader(header));
  return ReadFrame(parsed, header, frame, spacing);
}

}  // namespace sonofold
