#include "common/results/filing.h"

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcostrmb.h>

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/dicom/subject.h"
#include "common/dicom/uid.h"

namespace sonofold::results {
namespace {

constexpr int kSeriesNumberBase = 9900;  // After any scanner's series.

// Copied byte for byte, with the character set. The first list must be there even if empty.
const std::array kRequired = {DCM_PatientName,      DCM_PatientID,
                              DCM_PatientBirthDate, DCM_PatientSex,
                              DCM_StudyInstanceUID, DCM_StudyDate,
                              DCM_StudyTime,        DCM_StudyID,
                              DCM_AccessionNumber,  DCM_ReferringPhysicianName};
const std::array kOptional = {DCM_SpecificCharacterSet,
                              DCM_IssuerOfPatientID,
                              DCM_IssuerOfPatientIDQualifiersSequence,
                              DCM_OtherPatientIDsSequence,
                              DCM_PatientAge,
                              DCM_PatientIdentityRemoved,
                              DCM_DeidentificationMethod,
                              DCM_DeidentificationMethodCodeSequence,
                              DCM_StudyDescription,
                              DCM_IssuerOfAccessionNumberSequence,
                              DCM_TimezoneOffsetFromUTC};

std::string SeriesDescription(const Filing& filing) {
  static const std::map<v1::DicomKind, const char*> kNames = {
      {v1::DICOM_KIND_SECONDARY_CAPTURE, "outlines"},
      {v1::DICOM_KIND_STRUCTURED_REPORT, "report"},
      {v1::DICOM_KIND_SEGMENTATION, "segmentation"},
      {v1::DICOM_KIND_PDF, "summary"}};
  return absl::StrCat("Sonofold ", kNames.at(filing.kind), " (",
                      filing.signed_by_reader ? "signed" : "computer-generated", ", research)");
}

// Some viewers show only the last segmentation of a series.
std::string SeriesUid(const dicom::Header& source, const Filing& filing) {
  if (filing.kind == v1::DICOM_KIND_SEGMENTATION) return dicom::UidFor(filing.instance_uid);
  return dicom::UidFor(absl::StrCat(dicom::Text(*source.attributes, DCM_StudyInstanceUID), "/",
                                    v1::DicomKind_Name(filing.kind),
                                    filing.signed_by_reader ? "/signed" : ""));
}

// All of an object's times are in the zone that it names, such as "-0330".
absl::TimeZone ZoneOf(const std::string& offset) {
  int value = 0;
  if (offset.size() != 5 || !absl::SimpleAtoi(offset, &value)) return absl::LocalTimeZone();
  return absl::FixedTimeZone(value / 100 * 3600 + value % 100 * 60);
}

absl::Status CopyPatientAndStudy(const dicom::Header& source, DcmDataset& object) {
  DcmDataset copied;
  for (const DcmTagKey& tag : kRequired) {
    if (source.attributes->findAndInsertCopyOfElement(tag, &copied).bad())
      copied.insertEmptyElement(tag);
  }
  for (const DcmTagKey& tag : kOptional) {
    if (source.attributes->tagExistsWithValue(tag))
      source.attributes->findAndInsertCopyOfElement(tag, &copied);
  }
  object.findAndDeleteElement(DCM_SpecificCharacterSet);
  if (object.containsExtendedCharacters()) {
    RETURN_IF_ERROR(dicom::Check(copied.convertToUTF8(),
                                 "the header is not in the character set that it names"));
    Put(copied, {{DCM_SpecificCharacterSet, "ISO_IR 192"}});
  }
  while (copied.card() > 0) object.insert(copied.remove(0UL), /*replaceOld=*/true);
  return absl::OkStatus();
}

void Identify(const dicom::Header& source, const Filing& filing, DcmDataset& object) {
  const absl::Time now = absl::Now();
  const absl::TimeZone zone = ZoneOf(dicom::Text(*source.attributes, DCM_TimezoneOffsetFromUTC));
  const std::string date = absl::FormatTime("%Y%m%d", now, zone);
  const std::string time = absl::FormatTime("%H%M%S", now, zone);
  Put(object, {{DCM_SeriesInstanceUID, SeriesUid(source, filing)},
               {DCM_SeriesNumber,
                absl::StrCat(kSeriesNumberBase + filing.kind + (filing.signed_by_reader ? 10 : 0))},
               {DCM_SeriesDescription, SeriesDescription(filing)},
               {DCM_SOPInstanceUID, filing.instance_uid},
               {DCM_InstanceNumber, absl::StrCat(filing.instance_number)},
               {DCM_ContentDate, date},
               {DCM_ContentTime, time},
               {DCM_InstanceCreationDate, date},
               {DCM_InstanceCreationTime, time},
               {DCM_ContentQualification, "RESEARCH"},
               {DCM_Manufacturer, dicom::kManufacturer},
               {DCM_ManufacturerModelName, dicom::kManufacturer},
               {DCM_DeviceSerialNumber, "none"},
               {DCM_SoftwareVersions, filing.version}});
}

absl::StatusOr<std::string> Serialize(DcmFileFormat& file) {
  constexpr size_t kRoomForMetaHeader = 1024;
  constexpr E_TransferSyntax kSyntax = EXS_LittleEndianExplicit;
  std::string bytes(
      file.getDataset()->calcElementLength(kSyntax, EET_UndefinedLength) + kRoomForMetaHeader,
      '\0');
  DcmOutputBufferStream stream(bytes.data(), std::ssize(bytes));
  file.transferInit();
  const OFCondition written = file.write(stream, kSyntax, EET_UndefinedLength, nullptr);
  file.transferEnd();
  RETURN_IF_ERROR(dicom::Check(written, "cannot write DICOM", absl::StatusCode::kInternal));
  bytes.resize(stream.tell());
  return bytes;
}

}  // namespace

std::string Version(const v1::Provenance& provenance) {
  return absl::StrCat(SONOFOLD_VERSION, " ", provenance.bundle_digest().substr(0, 23));
}

bool CanBeReferenced(const dicom::Header& image) {
  return std::ranges::none_of(
      std::array{DCM_StudyInstanceUID, DCM_SeriesInstanceUID, DCM_SOPInstanceUID, DCM_SOPClassUID},
      [&](const DcmTagKey& tag) { return dicom::Text(*image.attributes, tag).empty(); });
}

std::string CopiedText(const dicom::Header& source) {
  std::string text;
  for (const DcmTagKey& tag : kRequired)
    absl::StrAppend(&text, "/", dicom::Utf8(*source.attributes, tag));
  for (const DcmTagKey& tag : kOptional)
    absl::StrAppend(&text, "/", dicom::Utf8(*source.attributes, tag));
  return text;
}

absl::StatusOr<v1::DicomObject> MakeObject(const dicom::Header& source, const Filing& filing,
                                           absl::FunctionRef<absl::Status(DcmDataset&)> write) {
  DcmFileFormat file;
  RETURN_IF_ERROR(write(*file.getDataset()));
  RETURN_IF_ERROR(CopyPatientAndStudy(source, *file.getDataset()));
  Identify(source, filing, *file.getDataset());
  v1::DicomObject object;
  object.set_kind(filing.kind);
  ASSIGN_OR_RETURN(*object.mutable_data(), Serialize(file));
  return object;
}

}  // namespace sonofold::results
