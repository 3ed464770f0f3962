#include "services/preprocess/preprocessor.h"

#include <malloc.h>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/colour.h"
#include "common/imaging/fan.h"
#include "common/imaging/network_input.h"
#include "common/imaging/phantom.h"
#include "common/labels/places.h"
#include "common/lesion/messages/layout.h"
#include "common/scan/mask_file.h"
#include "common/scan/views.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

// Such decodes take turns, since two may not fit in memory.
constexpr size_t kLargeBytes = 128 << 20;
// The colours of a larger image would take more memory than a whole call may have.
constexpr size_t kMaxColourPixels = 16 << 20;

absl::StatusOr<Scan> Read(const pb::PreprocessRequest& request, const ReserveMemory& reserve) {
  const v1::Image& image = request.image();
  ScanOptions options{.frame = image.frame(), .raw_width = image.raw_width(), .reserve = reserve};
  if (image.has_spacing()) options.spacing = FromMessage(image.spacing());
  if (request.has_clip_frame()) return ReadClipFrame(image.data(), request.clip_frame(), options);
  return ReadScan(image.data(), options);
}

absl::Status AddViews(const Bundle& bundle, const pb::PreprocessRequest& request, const Scan& scan,
                      pb::PreprocessResponse& response) {
  const Views views = ChooseViews(scan);
  response.set_out_of_scope(views.out_of_scope);
  for (const LeftOutView& view : views.left_out) {
    v1::LeftOut& left_out = *response.add_left_out();
    *left_out.mutable_box() = ToMessage(view.box);
    left_out.set_reason(view.reason);
  }
  const cv::Mat filled = WithFansFilled(scan.grey, views.analysed);
  for (const ScanArea& area : views.analysed) {
    const Transform transform =
        FitToSquare(area, bundle.fold_side(), bundle.segmenter().max_stretch());
    *response.mutable_layout()->add_views() = MakeView(area, transform);
    response.add_network_inputs(ToBytes(MakeNetworkInput(filled, transform, bundle.fold_side())));
    if (request.want_colour() && scan.image.channels() == 3) {
      *response.mutable_pixels()->add_colours() = EncodeMask(FindColourFlow(scan.image(area.box)));
    }
  }
  if (request.want_places()) {
    ASSIGN_OR_RETURN(std::vector<v1::Place> places, labels::ReadPlaces(scan, views.analysed));
    for (int view = 0; v1::Place& place : places) {
      *response.mutable_layout()->mutable_views(view++)->mutable_place() = std::move(place);
    }
  }
  if (request.want_preview()) {
    response.set_preview_jpeg(EncodePreview(request.colour_preview() ? scan.image : scan.grey));
  }
  if (!request.want_pixels()) return absl::OkStatus();
  pb::Pixels& pixels = *response.mutable_pixels();
  pixels.set_grey(ToBytes(scan.grey));
  if (filled.data != scan.grey.data) pixels.set_filled_grey(ToBytes(filled));
  if (request.want_bgr() && scan.image.channels() == 3 && scan.image.total() <= kMaxColourPixels) {
    pixels.set_bgr(ToBytes(scan.image));
  }
  return absl::OkStatus();
}

absl::StatusOr<pb::PreprocessResponse> ReadImage(const Bundle& bundle,
                                                 const pb::PreprocessRequest& request,
                                                 const ReserveMemory& reserve) {
  ASSIGN_OR_RETURN(Scan scan, About("image", Read(request, reserve)));
  pb::PreprocessResponse response;
  response.mutable_layout()->set_width(scan.image.cols);
  response.mutable_layout()->set_height(scan.image.rows);
  response.set_frame_count(scan.frame_count);
  response.set_no_spacing_reason(scan.no_spacing_reason);
  response.set_sop_instance_uid(scan.instance_uid);
  response.set_scanner(scan.scanner);
  RETURN_IF_ERROR(AddViews(bundle, request, scan, response));
  response.set_dicom_header(std::move(scan.dicom_header));
  return response;
}

}  // namespace

absl::StatusOr<pb::PreprocessResponse> Preprocessor::Preprocess(
    const Call& call, const pb::PreprocessRequest& request) const {
  RETURN_IF_ERROR(bundle_.CheckDigest(request.bundle_digest()));
  std::unique_lock turn(large_decodes_, std::defer_lock);
  Lease memory;
  const ReserveMemory reserve = [&](size_t bytes) -> absl::Status {
    if (bytes > kLargeBytes && !turn) {
      turn.lock();
      malloc_trim(0);  // What the allocator keeps for ordinary images would come on top.
    }
    memory.reset();  // The step before is over.
    ASSIGN_OR_RETURN(memory, call.Reserve(bytes));
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(pb::PreprocessResponse response, ReadImage(bundle_, request, reserve));
  if (request.has_mask_image()) {
    ASSIGN_OR_RETURN(const cv::Mat mask,
                     About("mask_image", ReadMaskFile(request.mask_image().data(),
                                                      response.dicom_header(), reserve)));
    RETURN_IF_ERROR(CheckMaskSize(mask.size(), ImageSize(response.layout())));
    ASSIGN_OR_RETURN(*response.mutable_mask(), EncodeCallersMask(mask));
  }
  return response;
}

absl::Status Preprocessor::WarmUp() const {
  pb::PreprocessRequest request;
  request.set_bundle_digest(bundle_.digest());
  request.mutable_image()->set_data(EncodePng(DrawPhantom().image));
  return Preprocess({}, request).status();
}

}  // namespace sonofold
