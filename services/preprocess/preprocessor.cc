#include "services/preprocess/preprocessor.h"

#include "common/base/status.h"
#include "common/dicom/header.h"
#include "common/imaging/codec.h"
#include "common/imaging/colour.h"
#include "common/imaging/network_input.h"
#include "common/imaging/phantom.h"
#include "common/imaging/scope.h"
#include "common/lesion/layout.h"
#include "common/scan/scan.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

absl::StatusOr<Scan> Read(const pb::PreprocessRequest& request) {
  const v1::Image& image = request.image();
  const auto spacing =
      image.has_spacing() ? std::optional(FromMessage(image.spacing())) : std::nullopt;
  if (request.has_clip_frame()) return ReadDicomFrame(image.data(), request.clip_frame(), spacing);
  return ReadScan(image.data(),
                  {.frame = image.frame(), .spacing = spacing, .raw_width = image.raw_width()});
}

// Adds a frame for each area that looks like B-mode. Of the others it says why not.
void AddFrames(const Bundle& bundle, const Scan& scan, bool want_colour,
               pb::PreprocessResponse& response) {
  std::string why_not;
  for (const ScanArea& area : scan.areas) {
    if (const std::optional<std::string> fault = WhyNotBMode(scan.image(area.box))) {
      why_not = " does not look like B-mode ultrasound: " + *fault;
      continue;
    }
    const Transform transform =
        FitToSquare(area, bundle.fold_side(), bundle.segmenter().max_stretch());
    *response.mutable_layout()->add_frames() = MakeFrame(area, transform);
    response.add_network_inputs(
        ToBytes(MakeNetworkInput(scan.grey, transform, bundle.fold_side())));
    if (want_colour && scan.image.channels() == 3) {
      *response.add_colours() = EncodeMask(FindColourFlow(scan.image(area.box)));
    }
  }
  if (response.layout().frames().empty()) {
    response.set_out_of_scope("the image" + why_not);
  } else if (!why_not.empty()) {
    response.set_view_left_out("a part of the image" + why_not);
  }
}

}  // namespace

absl::StatusOr<pb::PreprocessResponse> Preprocessor::Preprocess(
    const pb::PreprocessRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  ASSIGN_OR_RETURN(Scan scan, About("image", Read(request)));
  pb::PreprocessResponse response;
  response.mutable_layout()->set_width(scan.image.cols);
  response.mutable_layout()->set_height(scan.image.rows);
  response.set_frame_count(scan.frame_count);
  response.set_no_spacing_reason(scan.no_spacing_reason);
  response.set_out_of_scope(scan.out_of_scope);
  response.set_dicom_header(std::move(scan.dicom_header));
  if (request.want_pixels()) response.set_grey(ToBytes(scan.grey));
  if (scan.out_of_scope.empty()) AddFrames(bundle_, scan, request.want_colour(), response);

  if (request.has_mask_image()) {
    if (dicom::IsDicom(request.mask_image().data())) {
      return Invalid("mask_image: a mask must be PNG, JPEG, BMP or TIFF, not DICOM");
    }
    ASSIGN_OR_RETURN(const cv::Mat mask,
                     About("mask_image", DecodeMaskImage(request.mask_image().data())));
    RETURN_IF_ERROR(CheckMaskSize(mask.size(), scan.image.size()));
    ASSIGN_OR_RETURN(*response.mutable_mask(), EncodeCallersMask(mask));
  }
  return response;
}

absl::Status Preprocessor::WarmUp() const {
  pb::PreprocessRequest request;
  request.set_bundle_digest(bundle_.digest());
  request.mutable_image()->set_data(EncodePng(DrawPhantom().image));
  return Preprocess(request).status();
}

}  // namespace sonofold
