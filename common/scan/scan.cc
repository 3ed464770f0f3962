#include "common/scan/scan.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/dicom/identity.h"
#include "common/dicom/pixels.h"
#include "common/dicom/regions.h"
#include "common/dicom/samples.h"
#include "common/dicom/subject.h"
#include "common/imaging/codec.h"
#include "common/imaging/image_header.h"
#include "common/imaging/limits.h"
#include "common/scan/clip_reader.h"
#include "common/scan/views.h"
#include "common/scan/zip.h"

namespace sonofold {
namespace {

// Beside the decoder's own: the 8-bit pixels in colour and in grey.
constexpr size_t kResultBytesAPixel = 4;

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
  for (ScanArea& region : scan.regions) {
    if (spacing && !region.spacing) region = {region.box, spacing->y / spacing->x, spacing};
  }
  scan.areas = FindViews(scan);
  if (spacing) scan.no_spacing_reason.clear();
  if (scan.no_spacing_reason.empty() && !std::ranges::all_of(scan.areas, [](const ScanArea& area) {
        return area.spacing.has_value();
      })) {
    scan.no_spacing_reason = "the file declares no ultrasound region for one of its views";
  }
  if (scan.areas.empty()) {
    scan.out_of_scope = "the image has only M-mode or spectral Doppler, and no B-mode region";
  }
  return scan;
}

absl::StatusOr<cv::Mat> DecodeRaw(std::string_view pixels, int width) {
  if (width < 0 || pixels.size() % width != 0) {
    return Invalid(pixels.size(), " bytes are not whole rows of ", width, " pixels");
  }
  const auto height = static_cast<int>(pixels.size() / width);
  RETURN_IF_ERROR(CheckImageSize(width, height));
  cv::Mat image(height, width, CV_8U);
  pixels.copy(image.ptr<char>(), pixels.size());
  return image;
}

absl::StatusOr<cv::Mat> DecodePicture(std::string_view file, const ReserveMemory& reserve) {
  ASSIGN_OR_RETURN(const ImageHeader header, ReadImageHeader(file));
  RETURN_IF_ERROR(
      CheckMemory(header.decoding_bytes + kResultBytesAPixel * header.size.area(), reserve));
  return DecodeImage(file);
}

absl::StatusOr<Scan> ReadPicture(std::string_view file, const ScanOptions& options) {
  ASSIGN_OR_RETURN(const cv::Mat image, options.raw_width == 0
                                            ? DecodePicture(file, options.reserve)
                                            : DecodeRaw(file, options.raw_width));
  return Complete({.image = image,
                   .regions = {{.box = {{}, image.size()}}},
                   .no_spacing_reason = "the file is not DICOM, and no spacing was given"},
                  options.spacing);
}

absl::StatusOr<Scan> ReadOneFrame(std::string_view file, const ScanOptions& options) {
  std::string header;
  std::string wanted;
  int frame_count = 0;
  {
    ClipReader reader;
    RETURN_IF_ERROR(reader.Append(file));
    reader.End();
    // To the end, so that a file that lacks frames or hides some is never answered.
    for (int number = 1;; ++number) {
      ASSIGN_OR_RETURN(std::optional<std::string> frame, reader.Next());
      RETURN_IF_ERROR(CheckFrameNumber(options.frame, reader.frame_count()));
      if (!frame) break;
      if (number == 1) RETURN_IF_ERROR(CheckMemory(reader.held_bytes(), options.reserve));
      if (number == std::max(1, options.frame)) wanted = *std::move(frame);
    }
    if (const std::string why = reader.WhyFramesAreLeftOut(); options.frame == 0 && !why.empty()) {
      return Invalid(why);
    }
    header = reader.dicom_header();
    frame_count = reader.frame_count();
  }
  ASSIGN_OR_RETURN(Scan scan, ReadClipFrame(header, wanted, options));
  scan.frame_count = frame_count;
  return scan;
}

absl::StatusOr<Scan> ReadUnpacked(std::string_view file, const ScanOptions& options) {
  // First, because a DICOM file's preamble may hold a TIFF header.
  if (options.raw_width == 0 && (dicom::IsDicom(file) || IsVideo(file))) {
    return ReadOneFrame(file, options);
  }
  RETURN_IF_ERROR(CheckFrameNumber(options.frame, 1));
  return ReadPicture(file, options);
}

}  // namespace

absl::Status CheckMemory(size_t bytes, const ReserveMemory& reserve) {
  if (bytes > kMaxDecodingBytes) {
    return Invalid("decoding the image would take ", bytes >> 20, " MiB, over the limit of ",
                   kMaxDecodingBytes >> 20, "; save it smaller, or with 8 bits a sample");
  }
  return reserve ? reserve(bytes) : absl::OkStatus();
}

absl::StatusOr<Scan> ReadScan(std::string_view file, const ScanOptions& options) {
  if (options.raw_width != 0 || !IsZip(file)) return ReadUnpacked(file, options);
  ASSIGN_OR_RETURN(const std::string image, OnlyImageInZip(file));
  return ReadUnpacked(image, options);
}

absl::StatusOr<Scan> ReadClipFrame(std::string_view header, std::string_view frame,
                                   const ScanOptions& options) {
  if (header.empty()) return ReadPicture(frame, options);
  ASSIGN_OR_RETURN(const dicom::Header parsed, dicom::ParseHeader(header));
  RETURN_IF_ERROR(CheckMemory(dicom::DecodingBytes(parsed), options.reserve));
  ASSIGN_OR_RETURN(const cv::Mat image, dicom::DecodeFrame(parsed, frame));
  dicom::Layout layout = dicom::ReadLayout(parsed);
  return Complete({.image = image,
                   .frame_count = parsed.frames,
                   .regions = std::move(layout.areas),
                   .traces = std::move(layout.traces),
                   .no_spacing_reason = std::move(layout.no_spacing_reason),
                   .out_of_scope = WhyOutOfScope(dicom::ReadSubject(parsed)),
                   .dicom_header = std::string(header),
                   .instance_uid = dicom::InstanceUid(parsed),
                   .scanner = dicom::Scanner(parsed)},
                  options.spacing);
}

}  // namespace sonofold
