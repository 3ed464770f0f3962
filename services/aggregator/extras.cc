#include "services/aggregator/extras.h"

#include <ranges>

#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/lesion/measure.h"
#include "common/lesion/messages.h"
#include "common/lesion/overlay.h"
#include "common/results/results.h"

namespace sonofold {

absl::StatusOr<v1::ClassifyResponse> WithExtras(const internal::v1::DrawRequest& request) {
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
  for (const auto& [frame, bytes] : request.greys()) {
    ASSIGN_OR_RETURN(const cv::Mat grey, ViewBytes(bytes, size));
    const bool shown = frame == reply.frame();
    if ((shown && extras.overlay()) ||
        (extras.secondary_capture() && !request.dicom_header().empty())) {
      overlays[frame] = DrawOverlay(grey, reply, frame);
    }
    if (shown && extras.overlay())
      reply.mutable_pictures()->set_overlay_png(EncodePng(overlays[frame]));
    if (shown && extras.scan()) reply.mutable_pictures()->set_scan_png(EncodePng(grey));
  }
  if (!request.dicom_header().empty()) {
    ASSIGN_OR_RETURN(*reply.mutable_dicom_objects(),
                     MakeDicomResults(request.dicom_header(), reply, overlays, extras));
  }
  return reply;
}

}  // namespace sonofold
