#include "services/gateway/extras.h"

#include "services/gateway/stage_clock.h"

namespace sonofold {

namespace pb = internal::v1;

Future<v1::ClassifyResponse> AddExtras(const Services& services, Call call, v1::Extras extras,
                                       KeyImages images, v1::ClassifyResponse reply,
                                       TrackedOutlines outlines) {
  pb::DrawRequest request;
  request.set_redraw_mask(!reply.lesions().empty() && reply.lesions(0).has_track());
  if (WantsDicom(extras)) request.set_dicom_header(images.at(reply.frame()).dicom_header());
  if (!ShowsScan(extras) && request.dicom_header().empty() && !request.redraw_mask())
    co_return reply;

  v1::Provenance provenance = reply.provenance();
  StageClock clock(services.metrics, provenance);
  clock.Start("pictures");
  request.set_bundle_digest(services.bundle.digest());
  *request.mutable_extras() = extras;
  for (auto& [frame, image] : images) {
    if (extras.secondary_capture() || (ShowsScan(extras) && frame == reply.frame())) {
      (*request.mutable_frames())[frame] = std::move(*image.mutable_pixels());
    }
  }
  *request.mutable_outlines() = std::move(outlines);
  *request.mutable_reply() = std::move(reply);
  pb::DrawResponse drawn = co_await services.backends.draw(call, std::move(request));
  clock.Stop();
  *drawn.mutable_reply()->mutable_provenance() = provenance;
  co_return std::move(*drawn.mutable_reply());
}

}  // namespace sonofold
