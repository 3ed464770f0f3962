#include "services/gateway/clip_upload.h"

#include <fstream>

#include "common/dicom/header.h"
#include "common/imaging/limits.h"

namespace sonofold {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

}  // namespace

bool IsClip(const std::filesystem::path& file) {
  const absl::StatusOr<dicom::Header> header = dicom::ReadHeader(file);
  return header.ok() && header->frames > 1;
}

absl::StatusOr<v1::ClassifyResponse> UploadClip(
    const Api& api, const Call& call, const std::filesystem::path& file,
    const v1::ClipOptions& options, const std::function<void(v1::FrameResult)>& on_frame) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(file, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read the clip");
  if (size > kMaxClipBytes) return Invalid("the clip is over the limit of 1 GiB");

  std::ifstream input(file, std::ios::binary);
  uintmax_t sent = 0;
  const auto read = [&]() -> absl::StatusOr<std::optional<v1::AnalyzeClipRequest>> {
    if (sent == size) return std::nullopt;
    v1::AnalyzeClipRequest request;
    if (sent == 0) *request.mutable_options() = options;
    std::string& chunk = *request.mutable_chunk();
    chunk.resize(std::min(kChunkBytes, size - sent));
    if (!input.read(chunk.data(), std::ssize(chunk))) {
      return absl::DataLossError("cannot read the clip");
    }
    sent += chunk.size();
    return request;
  };
  v1::ClassifyResponse summary;
  const auto write = [&](v1::AnalyzeClipResponse response) {
    if (response.has_frame()) on_frame(std::move(*response.mutable_frame()));
    if (response.has_dicom_object()) {
      summary.add_dicom_objects()->Swap(response.mutable_dicom_object());
    }
    if (response.has_summary()) summary.MergeFrom(response.summary());
  };
  RETURN_IF_ERROR(api.analyze_clip(call, {[&] { return Ready(read()); }, write}).Wait().status());
  return summary;
}

}  // namespace sonofold
