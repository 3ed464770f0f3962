#pragma once

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmdata/dcerror.h>
#include <dcmtk/dcmdata/dcistrmb.h>
#include <dcmtk/dcmdata/dcistrmf.h>

#include <cstdint>
#include <ctime>
#include <string_view>

namespace sonofold::dicom {

// Feeds DCMTK's parser, which has no limits of its own: it recurses for each nested sequence, takes
// quadratic time over unsorted tags, and inflates whatever it is given. This stream runs dry before
// any of those can hurt.
class GuardedStream final : public DcmInputBufferStream {
 public:
  explicit GuardedStream(std::string_view bytes) {
    setBuffer(bytes.data(), static_cast<offile_off_t>(bytes.size()));
    setEos();
  }

  bool exhausted() const { return exhausted_; }

  // The offset of the last tag that the parser read.
  size_t last_tag() const { return last_tag_; }

  // The parser marks its place before every tag.
  void mark() override {
    DcmInputBufferStream::mark();
    last_tag_ = tell();
    ++tags_;
    exhausted_ |= tags_ > kMaxTags || stack_top_ - StackAddress() > kMaxStackBytes ||
                  (tags_ % 1024 == 0 && ThreadSeconds() - start_ > kMaxSeconds);
  }

  offile_off_t avail() override { return exhausted_ ? 0 : DcmInputBufferStream::avail(); }

  // The parser allocates whatever length a value declares, unless it is over its `maxReadLength`
  // and the stream offers to read it later. Then it skips the value, and sees that the bytes run
  // out.
  DcmInputStreamFactory* newFactory() const override {
    return new DcmInputFileStreamFactory("", 0);
  }

  OFCondition installCompressionFilter(E_StreamCompression /*filter*/) override {
    return EC_UnsupportedEncoding;
  }

 private:
  static constexpr int kMaxTags = 200'000;
  static constexpr intptr_t kMaxStackBytes = 128 << 10;  // Dozens of levels; files use about five.
  static constexpr double kMaxSeconds = 1;

  static intptr_t StackAddress() { return reinterpret_cast<intptr_t>(__builtin_frame_address(0)); }

  static double ThreadSeconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
  }

  const intptr_t stack_top_ = StackAddress();
  const double start_ = ThreadSeconds();
  int tags_ = 0;
  size_t last_tag_ = 0;
  bool exhausted_ = false;
};

}  // namespace sonofold::dicom
