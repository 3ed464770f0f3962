#include "common/dicom/toolkit.h"

#include <dcmtk/dcmdata/dcrledrg.h>
#include <dcmtk/dcmdata/dcsequen.h>
#include <dcmtk/dcmjpeg/djdecode.h>
#include <dcmtk/dcmjpls/djdecode.h>
#include <dcmtk/oflog/appender.h>
#include <dcmtk/oflog/oflog.h>
#include <dcmtk/oflog/spi/logevent.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"

namespace sonofold::dicom {
namespace {

namespace log = dcmtk::log4cplus;

// DCMTK would look for its dictionaries where it was installed. Before main, as setenv must be.
[[maybe_unused]] const int kDictionariesNamed =
    setenv("DCMDICTPATH",
           absl::StrCat(ShippedPath("dicom.dic").string(), ":", ShippedPath("private.dic").string())
               .c_str(),
           /*replace=*/1);

thread_local bool damage_reported = false;

// Takes the place of DCMTK's log, and writes nothing.
class DamageListener final : public log::Appender {
 public:
  DamageListener() = default;
  ~DamageListener() override { destructorImpl(); }
  DamageListener(const DamageListener&) = delete;
  DamageListener& operator=(const DamageListener&) = delete;

  void close() override {}

 private:
  void append(const log::spi::InternalLoggingEvent& event) override {
    const std::string_view message = event.getMessage().c_str();
    for (const char* words :
         {"insufficient data", "remature end", "bad Huffman", "instead of RST"}) {
      damage_reported |= message.contains(words);
    }
  }
};

}  // namespace

void StartToolkit() {
  static std::once_flag once;
  std::call_once(once, [] {
    OFLog::configure(OFLogger::WARN_LOG_LEVEL);
    log::Logger::getRoot().removeAllAppenders();
    log::Logger::getRoot().addAppender(log::SharedAppenderPtr(new DamageListener));
    dcmIgnoreFileMetaInformationGroupLength.set(OFTrue);  // Some writers get it wrong.
    dcmEnableUnknownVRConversion.set(OFTrue);  // Archives turn attributes new to them into UN.
    DcmRLEDecoderRegistration::registerCodecs();
    DJDecoderRegistration::registerCodecs(EDC_never);  // Colours are converted once, by us.
    DJLSDecoderRegistration::registerCodecs();
  });
}

bool TakeDamageReport() { return std::exchange(damage_reported, false); }

std::string Text(DcmItem& item, const DcmTagKey& tag, int index) {
  OFString value;
  item.findAndGetOFString(tag, value, index);
  return value.c_str();
}

std::optional<double> Number(DcmItem& item, const DcmTagKey& tag, int index) {
  double value = 0;
  if (!absl::SimpleAtod(Text(item, tag, index), &value) || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

int Integer(DcmItem& item, const DcmTagKey& tag, int absent, int index) {
  constexpr double kHuge = 1e9;  // Past every limit, yet the sum of two fits.
  return static_cast<int>(std::clamp(Number(item, tag, index).value_or(absent), -kHuge, kHuge));
}

std::vector<DcmItem*> Items(DcmItem& item, const DcmTagKey& tag) {
  std::vector<DcmItem*> items;
  DcmSequenceOfItems* sequence = nullptr;
  if (item.findAndGetSequence(tag, sequence).bad()) return items;
  for (DcmObject* next = nullptr; (next = sequence->nextInContainer(next)) != nullptr;) {
    if (auto* found = dynamic_cast<DcmItem*>(next)) items.push_back(found);
  }
  return items;
}

absl::Status Check(const OFCondition& condition, std::string_view what, absl::StatusCode code) {
  if (condition.good()) return absl::OkStatus();
  return {code, absl::StrCat(what, ": ", condition.text())};
}

}  // namespace sonofold::dicom
