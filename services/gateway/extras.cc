#include "services/gateway/extras.h"

#include "common/imaging/codec.h"
#include "common/lesion/layout.h"
#include "common/lesion/overlay.h"
#include "common/results/results.h"
#include "services/gateway/stage_clock.h"

namespace sonofold {
namespace {

absl::StatusOr<bool> Draw(const v1::Extras& extras, const KeyImages& images,
                          v1::ClassifyResponse& reply) {
  Overlays overlays;
  for (const auto& [frame, image] : images) {
    const bool shown = extras.overlay() && frame == reply.frame();
    if (!shown && !extras.secondary_capture()) continue;
    ASSIGN_OR_RETURN(const cv::Mat grey, GreyOf(image));
    overlays[frame] = DrawOverlay(grey, reply, frame);
  }
  if (extras.overlay()) {
    reply.mutable_pictures()->set_overlay_png(EncodePng(overlays.at(reply.frame())));
  }
  if (extras.scan()) {
    ASSIGN_OR_RETURN(const cv::Mat grey, GreyOf(images.at(reply.frame())));
    reply.mutable_pictures()->set_scan_png(EncodePng(grey));
  }
  const std::string& header = images.at(reply.frame()).dicom_header();
  if (!header.empty()) {
    ASSIGN_OR_RETURN(*reply.mutable_dicom_objects(),
                     MakeDicomResults(header, reply, overlays, extras));
  }
  return true;
}

}  // namespace

Future<v1::ClassifyResponse> AddExtras(const Services& services, Call call, v1::Extras extras,
                                       KeyImages images, v1::ClassifyResponse reply) {
  if (WantsDicom(extras) || extras.overlay() || extras.scan()) {
    StageClock clock(services.metrics, *reply.mutable_provenance());
    clock.Start("pictures");
    co_await services.workers.Submit(call, [&] { return Draw(extras, images, reply); });
  }
  co_return reply;
}

}  // namespace sonofold
