#include "common/dicom/inflater.h"

#include <zlib.h>

#include <utility>

#include "common/base/status.h"
#include "common/imaging/limits.h"

namespace sonofold::dicom {
namespace {

constexpr size_t kPieceBytes = 256 << 10;

}  // namespace

Inflater::Inflater()
    : stream_(new z_stream{}, [](z_stream* stream) {
        inflateEnd(stream);
        delete stream;
      }) {
  if (inflateInit2(stream_.get(), -MAX_WBITS) != Z_OK) throw std::bad_alloc();  // It has no header.
}

void Inflater::Append(std::string_view bytes) {
  input_.erase(0, std::exchange(read_, 0)).append(bytes);
}

absl::Status Inflater::InflateSome(std::string& out) {
  const size_t before = out.size();
  out.resize(before + kPieceBytes);
  stream_->next_in = reinterpret_cast<Bytef*>(input_.data() + read_);
  stream_->avail_in = input_.size() - read_;
  stream_->next_out = reinterpret_cast<Bytef*>(out.data() + before);
  stream_->avail_out = kPieceBytes;
  const int result = inflate(stream_.get(), Z_NO_FLUSH);
  read_ = input_.size() - stream_->avail_in;
  out.resize(out.size() - stream_->avail_out);
  if (stream_->total_out > kMaxClipBytes) return Invalid(kClipTooLarge);
  if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR) return absl::OkStatus();
  return Invalid("the deflated DICOM file is damaged");
}

}  // namespace sonofold::dicom
