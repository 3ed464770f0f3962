#include "services/aggregator/extras.h"

#include <ranges>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/lesion/drawing/overlay.h"
#include "common/lesion/geometry/measure.h"
#include "common/lesion/messages/messages.h"
#include "common/results/results.h"

namespace sonofold {
namespace {

absl::StatusOr<cv::Mat> ScanOf(const internal::v1::Pixels& pixels, cv::Size size) {
  if (pixels.bgr().empty()) return ViewBytes(pixels.grey(), size);
  ASSIGN_OR_RETURN(const cv::Mat samples, ViewBytes(pixels.bgr(), {3 * size.width, size.height}));
  return samples.reshape(3);
}

}  // namespace

absl::StatusOr<v1::ClassifyResponse> WithExtras(const internal::v1::DrawRequest& request,
                                                const ForEach& for_each) {
  const v1::Extras& extras = request.extras();
  v1::ClassifyResponse reply = request.reply();
  RETURN_IF_ERROR(CheckMask(reply.mask()));
  const cv::Size size(reply.mask().width(), reply.mask().height());
  if (request.redraw_mask()) {
    const Lesions shown = LesionsIn(reply.lesions(), reply.frame());
    const auto regions = shown | std::views::transform(RegionOf) | std::ranges::to<std::vector>();
    *reply.mutable_mask() = EncodeMask(PaintRegions(regions, size));
  }
  Overlays overlays;
  for (const auto& [frame, pixels] : request.frames()) {
    ASSIGN_OR_RETURN(const cv::Mat scan, ScanOf(pixels, size));
    const bool shown = frame == reply.frame();
    if ((shown && extras.overlay()) ||
        (extras.secondary_capture() && !request.dicom_header().empty())) {
      overlays[frame] = DrawOverlay(scan, reply, frame);
    }
    if (shown && extras.scan()) {
      reply.mutable_pictures()->set_scan_png(EncodePng(extras.colour() ? scan : ToGrey(scan)));
    }
  }
  DicomObjects objects;
  std::string overlay_png;
  RETURN_IF_ERROR(TryEach(for_each, 2, [&](int part) -> absl::Status {
    if (part == 0 && !request.dicom_header().empty()) {
      ASSIGN_OR_RETURN(
          objects,
          MakeDicomResults({request.dicom_header(), reply, request.outlines()}, overlays, extras));
    } else if (part == 1 && extras.overlay() && overlays.contains(reply.frame())) {
      overlay_png = EncodePng(overlays.at(reply.frame()));
    }
    return absl::OkStatus();
  }));
  if (!request.dicom_header().empty()) *reply.mutable_dicom_objects() = std::move(objects);
  if (!overlay_png.empty()) reply.mutable_pictures()->set_overlay_png(std::move(overlay_png));
  return reply;
}

}  // namespace sonofold
