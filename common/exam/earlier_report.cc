#include "common/exam/earlier_report.h"

#include <cstring>
#include <vector>

#include "common/base/status.h"
#include "common/dicom/subject.h"
#include "common/dicom/toolkit.h"
#include "common/exam/studies.h"

namespace sonofold::exam {
namespace {

// The value is the length of a binary Reading as four bytes, low first, and then that Reading.
constexpr Uint16 kGroup = 0x0099;
const DcmTagKey kCreator(kGroup, 0x0010);
const DcmTagKey kReading(kGroup, 0x1001);
constexpr const char* kCreatorName = "SONOFOLD READING 1";

absl::StatusOr<v1::Reading> LoadReading(DcmItem& report) {
  const Uint8* bytes = nullptr;
  unsigned long count = 0;
  uint32_t length = 0;
  if (report.findAndGetUint8Array(kReading, bytes, &count).good() && count >= sizeof length) {
    std::memcpy(&length, bytes, sizeof length);
  }
  v1::Reading reading;
  if (length == 0 || length > count - sizeof length ||
      !reading.ParseFromArray(bytes + sizeof length, static_cast<int>(length))) {
    return Invalid("it is a signed report whose reading is missing or damaged");
  }
  return reading;
}

}  // namespace

absl::StatusOr<std::optional<v1::EarlierReport>> ReadEarlierReport(const dicom::Header& object) {
  DcmItem& attributes = *object.attributes;
  const auto text = [&](const DcmTagKey& tag) { return dicom::ValidUtf8(attributes, tag); };
  const bool structured = text(DCM_SOPClassUID) == UID_ComprehensiveSRStorage;
  if (text(DCM_Manufacturer) != dicom::kManufacturer ||
      (!structured && text(DCM_SOPClassUID) != UID_EncapsulatedPDFStorage)) {
    return std::nullopt;
  }
  v1::EarlierReport report;
  report.set_kind(structured ? v1::DICOM_KIND_STRUCTURED_REPORT : v1::DICOM_KIND_PDF);
  report.set_sop_instance_uid(text(DCM_SOPInstanceUID));
  report.set_series_instance_uid(text(DCM_SeriesInstanceUID));
  *report.mutable_patient() = PatientOf(object);
  *report.mutable_study() = StudyOf(object);
  report.set_content_time(text(DCM_ContentDate) + text(DCM_ContentTime));
  report.set_verified(text(DCM_VerificationFlag) == "VERIFIED");
  if (structured && report.verified()) {
    ASSIGN_OR_RETURN(*report.mutable_reading(), LoadReading(attributes));
  }
  return report;
}

void StoreReading(const v1::Reading& reading, DcmDataset& report) {
  const auto length = static_cast<uint32_t>(reading.ByteSizeLong());
  std::vector<Uint8> bytes((sizeof length + length + 1) / 2 * 2);  // DICOM's values are even.
  std::memcpy(bytes.data(), &length, sizeof length);
  (void)reading.SerializeToArray(bytes.data() + sizeof length, static_cast<int>(length));
  report.putAndInsertString(DcmTag(kCreator, EVR_LO), kCreatorName);
  report.putAndInsertUint8Array(DcmTag(kReading, EVR_OB), bytes.data(), bytes.size());
}

}  // namespace sonofold::exam
