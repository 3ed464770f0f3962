#include "services/preprocess/preprocessor.h"

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/network_input.h"
#include "common/imaging/phantom.h"
#include "common/imaging/scope.h"
#include "common/lesion/messages.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

pb::Frame MakeFrame(const Bundle& bundle, const cv::Mat& image,
                    const pb::PreprocessRequest& request) {
  const cv::Mat grey = ToGrey(image);
  const cv::Rect scan_area = FindScanArea(grey);
  const Transform transform =
      FitToSquare(scan_area, bundle.fold_side(), bundle.segmenter().max_stretch());

  pb::Frame frame;
  pb::Placement& placement = *frame.mutable_placement();
  placement.set_width(image.cols);
  placement.set_height(image.rows);
  *placement.mutable_scan_area() = ToMessage(transform.source);
  *placement.mutable_network_area() = ToMessage(transform.network);
  if (request.want_pixels()) frame.set_grey(ToBytes(grey));

  if (const std::optional<std::string> why = WhyNotBMode(image(scan_area))) {
    frame.set_out_of_scope("the image does not look like B-mode ultrasound: " + *why);
    return frame;
  }
  frame.set_network_input(ToBytes(MakeNetworkInput(grey, transform, bundle.fold_side())));
  if (request.want_colour() && image.channels() == 3) {
    *frame.mutable_colour() = EncodeMask(FindColourFlow(image(scan_area)));
  }
  return frame;
}

}  // namespace

absl::StatusOr<pb::PreprocessResponse> Preprocessor::Preprocess(
    const pb::PreprocessRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  ASSIGN_OR_RETURN(const cv::Mat image, About("image", DecodeImage(request.image().data())));
  pb::PreprocessResponse response;
  *response.mutable_frame() = MakeFrame(bundle_, image, request);
  if (request.has_mask_image()) {
    ASSIGN_OR_RETURN(const cv::Mat mask,
                     About("mask_image", DecodeMaskImage(request.mask_image().data())));
    RETURN_IF_ERROR(CheckMaskSize(mask.size(), image.size()));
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
