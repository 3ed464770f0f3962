// Filled in directly: DCMTK's writer demands a frame of reference, which ultrasound lacks.

#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/imaging/limits.h"
#include "common/lesion/overlay.h"
#include "common/results/objects.h"

namespace sonofold::results {
namespace {

void DescribeImage(const Origin& origin, int frames, DcmDataset& object) {
  Put(object, {{DCM_SOPClassUID, UID_SegmentationStorage},
               {DCM_Modality, "SEG"},
               {DCM_ImageType, "DERIVED\\PRIMARY"},
               {DCM_SegmentationType, "BINARY"},
               {DCM_ContentLabel, "SONOFOLD"},
               {DCM_ContentDescription, origin.Outcome()},
               {DCM_ContentCreatorName, ""},
               {DCM_ImageComments,
                absl::StrCat(origin.reply().provenance().notice(), " ", origin.reply().reason())},
               {DCM_PatientOrientation, ""},
               {DCM_SamplesPerPixel, "1"},
               {DCM_PhotometricInterpretation, "MONOCHROME2"},
               {DCM_NumberOfFrames, absl::StrCat(frames)},
               {DCM_Rows, absl::StrCat(origin.source().size.height)},
               {DCM_Columns, absl::StrCat(origin.source().size.width)},
               {DCM_BitsAllocated, "1"},
               {DCM_BitsStored, "1"},
               {DCM_HighBit, "0"},
               {DCM_PixelRepresentation, "0"}});
  origin.CarryLoss(object);

  DcmItem& series = AddItem(object, DCM_ReferencedSeriesSequence);
  Put(series, {{DCM_SeriesInstanceUID, origin.Text(DCM_SeriesInstanceUID)}});
  origin.AddReference(series, DCM_ReferencedInstanceSequence, std::nullopt);
  origin.AddReference(object, DCM_SourceImageSequence, std::nullopt);

  const std::string organization = UidFor("one frame a segment");
  Put(AddItem(object, DCM_DimensionOrganizationSequence),
      {{DCM_DimensionOrganizationUID, organization}});
  DcmItem& index = AddItem(object, DCM_DimensionIndexSequence);
  Put(index, {{DCM_DimensionOrganizationUID, organization}});
  index.putAndInsertTagKey(DCM_DimensionIndexPointer, DCM_ReferencedSegmentNumber);
  index.putAndInsertTagKey(DCM_FunctionalGroupPointer, DCM_SegmentIdentificationSequence);
  AddItem(object, DCM_SharedFunctionalGroupsSequence);
}

const char* AlgorithmType(v1::Method method) {
  if (method == v1::METHOD_UNSPECIFIED) return "MANUAL";  // The caller's own mask.
  return method == v1::METHOD_VOTE || method == v1::METHOD_SECOND_LOOK ? "AUTOMATIC"
                                                                       : "SEMIAUTOMATIC";
}

void DescribeSegment(const Origin& origin, const v1::Lesion& lesion, int number,
                     DcmDataset& object) {
  const bool real = lesion.has_mask();
  const std::string label = real ? absl::StrCat("Lesion ", number) : origin.Outcome();
  const v1::Method method = origin.reply().provenance().method();
  DcmItem& segment = AddItem(object, DCM_SegmentSequence);
  Put(segment, {{DCM_SegmentNumber, absl::StrCat(number)},
                {DCM_SegmentLabel, label},
                {DCM_SegmentAlgorithmType, AlgorithmType(method)}});
  if (method != v1::METHOD_UNSPECIFIED) Put(segment, {{DCM_SegmentAlgorithmName, "Sonofold"}});
  if (real) {
    Put(segment,
        {{DCM_SegmentDescription, absl::StrCat(SizeText(lesion), " ", VerdictText(lesion))},
         {DCM_TrackingID, label},
         {DCM_TrackingUID, origin.Uid(label)}});
  }
  AddCode(segment, DCM_SegmentedPropertyCategoryCodeSequence,
          {"49755003", "SCT", "Morphologically Abnormal Structure"});
  AddCode(segment, DCM_SegmentedPropertyTypeCodeSequence, kMass);
  if (origin.side()) {
    AddCode(AddCode(segment, DCM_AnatomicRegionSequence, kBreast),
            DCM_AnatomicRegionModifierSequence, *origin.side());
  }

  DcmItem& frame = AddItem(object, DCM_PerFrameFunctionalGroupsSequence);
  DcmItem& derivation = AddItem(frame, DCM_DerivationImageSequence);
  AddCode(derivation, DCM_DerivationCodeSequence, {"113076", "DCM", "Segmentation"});
  Put(origin.AddSourceImage(derivation, lesion.frame()), {{DCM_SpatialLocationsPreserved, "YES"}});
  Put(AddItem(frame, DCM_FrameContentSequence), {{DCM_DimensionIndexValues, absl::StrCat(number)}});
  Put(AddItem(frame, DCM_SegmentIdentificationSequence),
      {{DCM_ReferencedSegmentNumber, absl::StrCat(number)}});
}

// Frames follow one another without padding, each byte's lowest bit first.
void SetBits(const v1::Mask& mask, size_t at, std::vector<Uint8>& bits) {
  for (int run = 0; run < mask.runs_size(); at += mask.runs(run++)) {
    for (size_t i = at; run % 2 == 1 && i < at + mask.runs(run); ++i) bits[i / 8] |= 1 << (i % 8);
  }
}

}  // namespace

absl::Status WriteSegmentation(const Origin& origin, DcmDataset& object) {
  Lesions lesions = origin.reply().lesions();
  // A segmentation cannot be without a segment. An empty one carries the outcome as its label.
  if (lesions.empty()) lesions.Add()->set_frame(origin.reply().frame());
  const size_t pixels = origin.source().size.area();
  if (lesions.size() * pixels / 8 > kMaxMessageBytes) {
    return Invalid(
        "a DICOM segmentation of so many lesions in so large an image would be over 32 MiB");
  }
  DescribeImage(origin, lesions.size(), object);
  std::vector<Uint8> bits((lesions.size() * pixels + 15) / 16 * 2);
  for (int i = 0; i < lesions.size(); ++i) {
    DescribeSegment(origin, lesions[i], i + 1, object);
    SetBits(lesions[i].mask(), i * pixels, bits);
  }
  return dicom::Check(object.putAndInsertUint8Array(DCM_PixelData, bits.data(), bits.size()),
                      "cannot store the segments", absl::StatusCode::kInternal);
}

}  // namespace sonofold::results
