#include "common/results/origin.h"

#include <dcmtk/config/osconfig.h>
#include <dcmtk/ofstd/ofuuid.h>

#include <algorithm>
#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/sha256.h"
#include "common/dicom/identity.h"
#include "common/dicom/subject.h"
#include "common/lesion/overlay.h"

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

const char* SeriesDescription(v1::DicomKind kind) {
  if (kind == v1::DICOM_KIND_SECONDARY_CAPTURE) {
    return "Sonofold outlines (computer-generated, research)";
  }
  if (kind == v1::DICOM_KIND_STRUCTURED_REPORT) {
    return "Sonofold report (computer-generated, research)";
  }
  return "Sonofold segmentation (computer-generated, research)";
}

// All of an object's times are in the zone that it names, such as "-0330".
absl::TimeZone ZoneOf(const std::string& offset) {
  int value = 0;
  if (offset.size() != 5 || !absl::SimpleAtoi(offset, &value)) return absl::LocalTimeZone();
  return absl::FixedTimeZone(value / 100 * 3600 + value % 100 * 60);
}

}  // namespace

std::string UidFor(std::string_view name) {
  std::string digest;
  (void)absl::HexStringToBytes(Sha256(absl::StrCat("sonofold/", name)), &digest);
  OFUUID::BinaryRepresentation uuid{};
  std::copy_n(digest.begin(), sizeof uuid.value, uuid.value);
  uuid.value[6] = (uuid.value[6] & 0x0F) | 0x80;  // RFC 9562's version 8, which suits a hash.
  uuid.value[8] = (uuid.value[8] & 0x3F) | 0x80;
  OFString uid;
  return OFUUID(uuid).toString(uid, OFUUID::ER_RepresentationOID).c_str();
}

Origin::Origin(const dicom::Header& source, const v1::ClassifyResponse& reply)
    : source_(source), reply_(reply) {
  findings_ = absl::StrCat(Text(DCM_StudyInstanceUID), "/", Text(DCM_SOPInstanceUID), "/",
                           reply.provenance().bundle_digest(), reply.reason(), reply.threshold());
  // An image that comes again with a corrected name, ID or side must get new results.
  absl::StrAppend(&findings_, "/", dicom::SideOf(source), "/", Text(DCM_SeriesInstanceUID));
  for (const DcmTagKey& tag : kRequired)
    absl::StrAppend(&findings_, "/", dicom::Utf8(*source.attributes, tag));
  for (const DcmTagKey& tag : kOptional)
    absl::StrAppend(&findings_, "/", dicom::Utf8(*source.attributes, tag));
  for (const v1::Lesion& lesion : reply.lesions()) {
    // Not the score, whose last digits may differ from one processor to the next.
    absl::StrAppend(&findings_, lesion.mask().SerializeAsString(), lesion.frame(), SizeText(lesion),
                    VerdictText(lesion));
  }
  findings_ = Sha256(findings_);
}

bool Origin::can_be_referenced() const {
  return std::ranges::none_of(
      std::array{DCM_StudyInstanceUID, DCM_SeriesInstanceUID, DCM_SOPInstanceUID, DCM_SOPClassUID},
      [&](const DcmTagKey& tag) { return Text(tag).empty(); });
}

std::optional<Code> Origin::side() const {
  if (dicom::SideOf(source_) == "L") return Code{"7771000", "SCT", "Left"};
  if (dicom::SideOf(source_) == "R") return Code{"24028007", "SCT", "Right"};
  return std::nullopt;
}

std::string Origin::Outcome() const {
  if (reply_.outcome() != v1::OUTCOME_LESIONS_FOUND) return OutcomeText(reply_.outcome());
  return absl::StrCat(reply_.lesions_size(), reply_.lesions_size() == 1 ? " lesion" : " lesions",
                      " found");
}

std::string Origin::Version() const {
  return absl::StrCat(SONOFOLD_VERSION, " ", reply_.provenance().bundle_digest().substr(0, 23));
}

std::string Origin::Uid(std::string_view part) const {
  return UidFor(absl::StrCat(findings_, "/", part));
}

DcmItem& Origin::AddReference(DcmItem& parent, const DcmTagKey& sequence,
                              std::optional<int> frame) const {
  DcmItem& item = AddItem(parent, sequence);
  Put(item, {{DCM_ReferencedSOPClassUID, Text(DCM_SOPClassUID)},
             {DCM_ReferencedSOPInstanceUID, Text(DCM_SOPInstanceUID)}});
  if (frame && source_.frames > 1) Put(item, {{DCM_ReferencedFrameNumber, absl::StrCat(*frame)}});
  return item;
}

DcmItem& Origin::AddSourceImage(DcmItem& parent, int frame) const {
  DcmItem& item = AddReference(parent, DCM_SourceImageSequence, frame);
  AddCode(item, DCM_PurposeOfReferenceCodeSequence,
          {"121322", "DCM", "Source image for image processing operation"});
  return item;
}

void Origin::CarryLoss(DcmDataset& image) const {
  const bool lossy = source_.syntax.lossy || Text(DCM_LossyImageCompression) == "01";
  Put(image, {{DCM_LossyImageCompression, lossy ? "01" : "00"}});
  for (const DcmTagKey& tag : {DCM_LossyImageCompressionRatio, DCM_LossyImageCompressionMethod}) {
    if (lossy && source_.attributes->tagExistsWithValue(tag))
      source_.attributes->findAndInsertCopyOfElement(tag, &image);
  }
}

void Origin::Identify(v1::DicomKind kind, int frame, DcmDataset& object) const {
  for (const DcmTagKey& tag : kRequired) {
    if (source_.attributes->findAndInsertCopyOfElement(tag, &object).bad()) {
      object.insertEmptyElement(tag);
    }
  }
  for (const DcmTagKey& tag : kOptional) {
    if (!source_.attributes->tagExistsWithValue(tag)) continue;
    source_.attributes->findAndInsertCopyOfElement(tag, &object);
  }
  // One series holds both breasts, so the side is the image's, never the series'.
  if (side()) {
    Put(object, {{DCM_ImageLaterality, dicom::SideOf(source_)}});
  } else if (kind == v1::DICOM_KIND_SECONDARY_CAPTURE) {
    object.insertEmptyElement(DCM_Laterality);
  }

  const std::string kind_name = v1::DicomKind_Name(kind);
  const absl::Time now = absl::Now();
  const absl::TimeZone zone = ZoneOf(Text(DCM_TimezoneOffsetFromUTC));
  const std::string date = absl::FormatTime("%Y%m%d", now, zone);
  const std::string time = absl::FormatTime("%H%M%S", now, zone);
  Put(object,
      {{DCM_SeriesInstanceUID, UidFor(absl::StrCat(Text(DCM_StudyInstanceUID), "/", kind_name))},
       {DCM_SeriesNumber, absl::StrCat(kSeriesNumberBase + kind)},
       {DCM_SeriesDescription, SeriesDescription(kind)},
       {DCM_SOPInstanceUID, Uid(absl::StrCat(kind_name, "/", frame))},
       {DCM_InstanceNumber,
        absl::StrCat(dicom::Integer(*source_.attributes, DCM_InstanceNumber, 1))},
       {DCM_ContentDate, date},
       {DCM_ContentTime, time},
       {DCM_InstanceCreationDate, date},
       {DCM_InstanceCreationTime, time},
       {DCM_ContentQualification, "RESEARCH"},
       {DCM_Manufacturer, dicom::kManufacturer},
       {DCM_ManufacturerModelName, dicom::kManufacturer},
       {DCM_DeviceSerialNumber, "none"},
       {DCM_SoftwareVersions, Version()}});
}

}  // namespace sonofold::results
