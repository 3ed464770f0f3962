#include "tools/commands/analyze/requests.h"

#include <map>
#include <ranges>

#include "common/base/status.h"
#include "common/lesion/messages/messages.h"
#include "tools/support/inputs.h"

namespace sonofold {
namespace {

const std::map<std::string, v1::Method> kMethods = {{"vote", v1::METHOD_VOTE},
                                                    {"second-look", v1::METHOD_SECOND_LOOK},
                                                    {"point-network", v1::METHOD_POINT_NETWORK},
                                                    {"level-set", v1::METHOD_LEVEL_SET}};

// `view` is a request or its second view.
template <typename View>
absl::Status SetTarget(const std::vector<double>& point, const std::filesystem::path& mask,
                       View& view) {
  if (!point.empty()) {
    if (point.size() != 2) return Invalid("a point is X,Y");
    *view.mutable_point() = ToMessage(SourcePoint{point[0], point[1]});
  }
  if (!mask.empty()) {
    ASSIGN_OR_RETURN(*view.mutable_mask_image(), ReadImage(mask));
  }
  return absl::OkStatus();
}

absl::Status AddScoring(const RequestFlags& flags, v1::ClassifyRequest& request) {
  request.mutable_extras()->set_saliency(flags.saliency);
  if (flags.operating_point == "high-specificity") {
    request.set_operating_point(v1::OPERATING_POINT_HIGH_SPECIFICITY);
  }
  if (flags.second_view.empty()) {
    if (flags.second_point.empty() && flags.second_mask.empty()) return absl::OkStatus();
    return Invalid("--second-point and --second-mask need --second-view");
  }
  ASSIGN_OR_RETURN(*request.mutable_second_view()->mutable_image(), ReadImage(flags.second_view));
  return SetTarget(flags.second_point, flags.second_mask, *request.mutable_second_view());
}

}  // namespace

void RequestFlags::AddFlags(CommandLine& command) {
  command.Flag("--point", &point, "X,Y: only the lesion at this pixel");
  command.Flag("--mask", &mask,
               "Take this outline instead of finding one, or start the level set from it");
  command.Excludes("--mask", "--point");
  command.Flag("--frame", &frame, "Only this frame of a clip, counted from 1");
  command.Flag("--spacing", &spacing, "MM or X,Y: a pixel's size, where the file gives none");
  command.Flag(
      "--method", &method,
      "How to outline [point-network with --point, vote with a flag for it, else second-look]");
  const auto methods = std::views::keys(kMethods);
  command.Choices("--method", {methods.begin(), methods.end()});
  command.Flag("--vote-threshold", &vote_threshold,
               "The share of folds that must mark a pixel [0.5]");
  command.Flag("--folds", &folds, "Only these vote, such as 0,3,7");
  command.Flag("--all-folds", &all_folds, "Fail if a fold is down, and take no degraded answer");
  command.Flag("--vote-map", &vote_map, "Also write STEM.votes.png");
  dicom.AddFlags(command);
}

void RequestFlags::AddClassifyFlags(CommandLine& command) {
  command.Flag("--operating-point", &operating_point, "Which kind of mistake to avoid");
  command.Choices("--operating-point", {"high-sensitivity", "high-specificity"});
  command.Flag("--saliency", &saliency, "Also write STEM.saliency.png and STEM.heat.png");
  command.Flag("--second-view", &second_view,
               "Another image of the same lesion, for one verdict on both");
  command.Flag("--second-point", &second_point, "X,Y: the lesion in that");
  command.Flag("--second-mask", &second_mask, "Or its outline");
  command.Excludes("--second-mask", "--second-point");
}

template <typename Request>
absl::StatusOr<Request> RequestFlags::Make() const {
  Request request;
  RETURN_IF_ERROR(SetTarget(point, mask, request));
  request.mutable_image()->set_frame(frame);
  if (!spacing.empty()) {
    if (spacing.size() > 2) return Invalid("--spacing takes MM, or X,Y");
    *request.mutable_image()->mutable_spacing() =
        ToMessage(Spacing{spacing.front(), spacing.back()});
  }
  if (!method.empty()) request.set_method(kMethods.at(method));
  if (vote_threshold) request.mutable_vote()->set_threshold(*vote_threshold);
  request.mutable_vote()->mutable_folds()->Assign(folds.begin(), folds.end());
  request.mutable_vote()->set_require_all(all_folds);
  *request.mutable_extras() = dicom.extras();
  request.mutable_extras()->set_overlay(true);
  request.mutable_extras()->set_vote_map(vote_map);
  if constexpr (std::is_same_v<Request, v1::ClassifyRequest>)
    RETURN_IF_ERROR(AddScoring(*this, request));
  return request;
}

template <typename Request>
bool NeedsOneFrame(const Request& request) {
  if constexpr (std::is_same_v<Request, v1::ClassifyRequest>) {
    if (request.has_second_view()) return true;
  }
  return request.image().frame() != 0 || request.target_case() != Request::TARGET_NOT_SET ||
         request.extras().saliency();
}

template <typename Request>
v1::ClipOptions ClipOptionsFrom(const Request& request) {
  v1::ClipOptions options;
  *options.mutable_vote() = request.vote();
  *options.mutable_extras() = request.extras();
  options.set_method(request.method());
  if (request.image().has_spacing()) *options.mutable_spacing() = request.image().spacing();
  if constexpr (std::is_same_v<Request, v1::ClassifyRequest>) {
    options.set_operating_point(request.operating_point());
  } else {
    options.set_outline_only(true);
  }
  return options;
}

template absl::StatusOr<v1::SegmentRequest> RequestFlags::Make() const;
template bool NeedsOneFrame(const v1::SegmentRequest&);
template v1::ClipOptions ClipOptionsFrom(const v1::SegmentRequest&);
template absl::StatusOr<v1::ClassifyRequest> RequestFlags::Make() const;
template bool NeedsOneFrame(const v1::ClassifyRequest&);
template v1::ClipOptions ClipOptionsFrom(const v1::ClassifyRequest&);

}  // namespace sonofold
