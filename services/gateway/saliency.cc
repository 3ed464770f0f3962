#include "services/gateway/saliency.h"

#include <opencv2/core.hpp>

#include "common/imaging/codec.h"
#include "common/imaging/network_input.h"
#include "common/lesion/crop.h"
#include "common/lesion/layout.h"
#include "common/lesion/measure.h"
#include "common/lesion/overlay.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

absl::StatusOr<bool> Paint(const Bundle& bundle, const pb::PreprocessResponse& image,
                           const pb::ExplainResponse& explained, v1::ClassifyResponse& reply) {
  ASSIGN_OR_RETURN(const cv::Mat grey, GreyOf(image));
  cv::Mat saliency = cv::Mat::zeros(grey.size(), CV_8U);
  const int side = bundle.crop_style().side;
  int next = 0;
  for (const v1::Lesion& lesion : reply.lesions()) {
    if (!lesion.has_malignancy_score()) continue;
    if (next == explained.maps_size()) return absl::InternalError("a saliency map is missing");
    ASSIGN_OR_RETURN(const cv::Mat map, ViewBytes(explained.maps(next++), {side, side}));
    const Transform view = CropView(AreaOf(image.layout().frames(lesion.scan_area())),
                                    RegionOf(lesion), bundle.crop_style());
    cv::Mat place = saliency(view.source);
    cv::max(place, Resample(map(view.network), view.source.size()), place);
  }
  reply.mutable_pictures()->set_saliency_png(EncodePng(saliency));
  reply.mutable_pictures()->set_saliency_overlay_png(EncodePng(DrawHeat(grey, saliency)));
  return true;
}

}  // namespace

Future<bool> AddSaliency(const Services& services, const Call& call,
                         const pb::PreprocessResponse& image, const pb::ScoreRequest& crops,
                         v1::ClassifyResponse& reply) {
  pb::ExplainRequest request;
  *request.mutable_scored() = crops;
  const pb::ExplainResponse explained =
      co_await services.backends.explain(call, std::move(request));
  co_return co_await services.workers.Submit(
      call, [&] { return Paint(services.bundle, image, explained, reply); });
}

}  // namespace sonofold
