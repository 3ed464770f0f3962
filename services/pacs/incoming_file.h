#pragma once

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmdata/dcostrmf.h>
#include <dcmtk/dcmnet/dimse.h>

#include <filesystem>
#include <memory>

#include "absl/status/status.h"
#include "common/imaging/limits.h"

namespace sonofold::pacs {

// Where a C-STORE's data set goes, byte for byte. DCMTK would break the association off at a failed
// write, and overlook one at closing. This swallows all that comes and tells afterwards, so that
// the sender gets a proper refusal.
class IncomingFile final : private DcmConsumer, public DcmOutputStream {
 public:
  IncomingFile(std::filesystem::path path, const T_DIMSE_C_StoreRQ& request,
               const T_ASC_Association& association, T_ASC_PresentationContextID context)
      : DcmOutputStream(static_cast<DcmConsumer*>(this)), path_(std::move(path)) {
    DcmOutputFileStream* file = nullptr;
    DIMSE_createFilestream(path_.c_str(), &request, &association, context, /*writeMetaheader=*/1,
                           &file);
    file_.reset(file);
    if (file != nullptr) size_ = file->tell();
  }

  // Fails unless every byte reached the file.
  absl::Status Close() {
    file_.reset();
    if (size_ > kMaxClipBytes) return absl::ResourceExhaustedError(kClipTooLarge);
    std::error_code error;
    if (std::cmp_equal(std::filesystem::file_size(path_, error), size_)) return absl::OkStatus();
    return absl::ResourceExhaustedError("the spool's disk is full, or cannot be written to");
  }

  // These serve both base classes.
  OFBool good() const override { return OFTrue; }
  OFCondition status() const override { return EC_Normal; }
  OFBool isFlushed() const override { return OFTrue; }
  offile_off_t avail() const override { return kMaxClipBytes; }
  void flush() override {}
  offile_off_t write(const void* bytes, offile_off_t count) override {
    size_ += count;
    if (file_ != nullptr && (size_ > kMaxClipBytes || file_->write(bytes, count) != count)) {
      file_.reset();
    }
    return count;
  }

 private:
  std::filesystem::path path_;
  std::unique_ptr<DcmOutputFileStream> file_;
  offile_off_t size_ = 0;
};

}  // namespace sonofold::pacs
