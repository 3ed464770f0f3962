#include "common/client/clip_upload.h"

#include <fstream>

#include "common/imaging/limits.h"

namespace sonofold {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

}  // namespace

absl::StatusOr<ClipResult> UploadClip(const Api& api, const Call& call,
                                      const std::filesystem::path& file,
                                      const v1::ClipOptions& options, const OnFrame& on_frame) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(file, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read the clip");
  std::ifstream input(file, std::ios::binary);
  return UploadClip(api, call, ClipSource{input, size}, options, on_frame);
}

absl::StatusOr<ClipResult> UploadClip(const Api& api, const Call& call, ClipSource source,
                                      const v1::ClipOptions& options, const OnFrame& on_frame) {
  const uintmax_t size = source.size;
  if (size > kMaxClipBytes) return Invalid(kClipTooLarge);
  uintmax_t sent = 0;
  const auto read = [&]() -> absl::StatusOr<std::optional<v1::AnalyzeClipRequest>> {
    if (sent == size) return std::nullopt;
    v1::AnalyzeClipRequest request;
    if (sent == 0) *request.mutable_options() = options;
    std::string& chunk = *request.mutable_chunk();
    chunk.resize(std::min(kChunkBytes, size - sent));
    if (!source.input.read(chunk.data(), std::ssize(chunk))) {
      return absl::DataLossError("cannot read the clip");
    }
    sent += chunk.size();
    return request;
  };
  ClipResult result;
  const auto write = [&](v1::AnalyzeClipResponse response) {
    if (response.has_frame() && on_frame) on_frame(response.frame());
    if (response.has_frame()) result.frames.push_back(std::move(*response.mutable_frame()));
    if (response.has_dicom_object()) {
      result.summary.add_dicom_objects()->Swap(response.mutable_dicom_object());
    }
    if (response.has_summary()) result.summary.MergeFrom(response.summary());
  };
  RETURN_IF_ERROR(api.analyze_clip(call, {[&] { return Ready(read()); }, write}).Wait().status());
  return result;
}

}  // namespace sonofold
