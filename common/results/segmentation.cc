// Filled in directly: DCMTK's writer demands a frame of reference, which ultrasound lacks.

#include <algorithm>
#include <ranges>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/dicom/uid.h"
#include "common/imaging/codec.h"
#include "common/imaging/limits.h"
#include "common/lesion/drawing/overlay.h"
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
               {DCM_ContentCreatorName, origin.answer().reader},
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
}

void DescribeGeometry(const Origin& origin, DcmDataset& object) {
  const std::string organization = dicom::UidFor("segments through frames");
  Put(AddItem(object, DCM_DimensionOrganizationSequence),
      {{DCM_DimensionOrganizationUID, organization}});
  for (const auto& [attribute, group] :
       {std::pair(DCM_ReferencedSegmentNumber, DCM_SegmentIdentificationSequence),
        {DCM_TemporalPositionIndex, DCM_FrameContentSequence}}) {
    DcmItem& index = AddItem(object, DCM_DimensionIndexSequence);
    Put(index, {{DCM_DimensionOrganizationUID, organization}});
    index.putAndInsertTagKey(DCM_DimensionIndexPointer, attribute);
    index.putAndInsertTagKey(DCM_FunctionalGroupPointer, group);
  }
  // Ultrasound has no place in the patient, but viewers lay a segmentation over its image by this.
  const bool oriented = !origin.Text(DCM_ImageOrientationPatient).empty();
  Put(AddItem(AddItem(object, DCM_SharedFunctionalGroupsSequence), DCM_PlaneOrientationSequence),
      {{DCM_ImageOrientationPatient,
        oriented ? dicom::Utf8(*origin.source().attributes, DCM_ImageOrientationPatient)
                 : R"(1\0\0\0\1\0)"}});
}

const char* AlgorithmType(v1::Method method) {
  if (method == v1::METHOD_UNSPECIFIED) return "MANUAL";  // The caller's own mask.
  return method == v1::METHOD_VOTE || method == v1::METHOD_SECOND_LOOK ? "AUTOMATIC"
                                                                       : "SEMIAUTOMATIC";
}

void DescribeSegment(const Origin& origin, int number, DcmDataset& object) {
  const bool real = !origin.reply().lesions().empty();
  const FindingName name = real ? origin.NameOf(number - 1) : FindingName{origin.Outcome()};
  const v1::Method method = origin.reply().provenance().method();
  DcmItem& segment = AddItem(object, DCM_SegmentSequence);
  Put(segment, {{DCM_SegmentNumber, absl::StrCat(number)},
                {DCM_SegmentLabel, name.label},
                {DCM_SegmentAlgorithmType, AlgorithmType(method)}});
  if (method != v1::METHOD_UNSPECIFIED) Put(segment, {{DCM_SegmentAlgorithmName, "Sonofold"}});
  if (real) {
    Put(segment, {{DCM_SegmentDescription,
                   absl::StrCat(SizeText(origin.reply().lesions(number - 1)), " ", name.category)},
                  {DCM_TrackingID, name.label},
                  {DCM_TrackingUID, name.tracking_uid}});
  }
  AddCode(segment, DCM_SegmentedPropertyCategoryCodeSequence,
          {"49755003", "SCT", "Morphologically Abnormal Structure"});
  AddCode(segment, DCM_SegmentedPropertyTypeCodeSequence, kMass);
  if (const std::optional<Code> side = SideCode(name.side)) {
    AddCode(AddCode(segment, DCM_AnatomicRegionSequence, kBreast),
            DCM_AnatomicRegionModifierSequence, *side);
  }
}

struct Slice {
  int segment = 0;
  int frame = 0;
  const v1::Mask* mask = nullptr;
};

// Each lesion as the reply has it, and in every `step`-th other frame of its track.
std::vector<Slice> SlicesOf(const ImageAnswer& answer, int step) {
  std::vector<Slice> slices;
  for (int segment = 1; const v1::Lesion& lesion : answer.reply.lesions()) {
    slices.push_back({segment, lesion.frame(), &lesion.mask()});
    for (const v1::TrackedOutline& outline : answer.outlines) {
      if (outline.track() == lesion.track().id() && outline.frame() != lesion.frame() &&
          outline.frame() % step == 0) {
        slices.push_back({segment, outline.frame(), &outline.mask()});
      }
    }
    ++segment;
  }
  std::ranges::sort(slices, {}, [](const Slice& one) { return std::pair(one.segment, one.frame); });
  // A segmentation cannot be without a segment. An empty one carries the outcome as its label.
  if (slices.empty()) slices.push_back({1, answer.reply.frame()});
  return slices;
}

void DescribeSlice(const Origin& origin, const Slice& slice, int time_index, DcmDataset& object) {
  DcmItem& frame = AddItem(object, DCM_PerFrameFunctionalGroupsSequence);
  DcmItem& derivation = AddItem(frame, DCM_DerivationImageSequence);
  AddCode(derivation, DCM_DerivationCodeSequence, {"113076", "DCM", "Segmentation"});
  Put(origin.AddSourceImage(derivation, slice.frame), {{DCM_SpatialLocationsPreserved, "YES"}});
  Put(AddItem(frame, DCM_FrameContentSequence),
      {{DCM_DimensionIndexValues, absl::StrCat(slice.segment, "\\", time_index)},
       {DCM_TemporalPositionIndex, absl::StrCat(time_index)}});
  Put(AddItem(frame, DCM_SegmentIdentificationSequence),
      {{DCM_ReferencedSegmentNumber, absl::StrCat(slice.segment)}});
}

// Frames follow one another without padding, each byte's lowest bit first.
void SetBits(const v1::Mask& mask, size_t at, std::vector<Uint8>& bits) {
  Uint8* const bytes = bits.data();
  for (int run = 0; run < mask.runs_size(); ++run) {
    const size_t end = at + mask.runs(run);
    for (; run % 2 == 1 && at < end; ++at) bytes[at / 8] |= 1 << (at % 8);
    at = end;
  }
}

}  // namespace

absl::Status WriteSegmentation(const Origin& origin, DcmDataset& object) {
  const cv::Size size = origin.source().size;
  const size_t pixels = size.area();
  const int segments = std::max(1, origin.reply().lesions_size());
  const size_t most_slices = size_t{8} * kMaxSegmentationBytes / pixels;
  if (std::cmp_greater(segments, most_slices)) {
    return Invalid("a DICOM segmentation of so many lesions in so large an image would be over ",
                   kMaxSegmentationBytes >> 20, " MiB");
  }
  int step = 1;
  std::vector<Slice> slices;
  while ((slices = SlicesOf(origin.answer(), step)).size() > most_slices && step <= kMaxClipFrames)
    step *= 2;
  if (slices.size() > most_slices) return Invalid("the clip's outlines are not of its frames");

  DescribeImage(origin, static_cast<int>(slices.size()), object);
  DescribeGeometry(origin, object);
  if (step > 1) {
    Put(object, {{DCM_ContentDescription,
                  absl::StrCat(origin.Outcome(), "; only 1 frame in ", step, " is given")}});
  }
  for (int number = 1; number <= segments; ++number) DescribeSegment(origin, number, object);
  const auto frames = std::ranges::to<std::set>(slices | std::views::transform(&Slice::frame));
  std::vector<Uint8> bits((slices.size() * pixels + 15) / 16 * 2);
  for (const auto& [i, slice] : std::views::enumerate(slices)) {
    const auto earlier = std::distance(frames.begin(), frames.find(slice.frame));
    DescribeSlice(origin, slice, static_cast<int>(earlier + 1), object);
    if (slice.mask == nullptr) continue;
    RETURN_IF_ERROR(CheckMask(*slice.mask));
    RETURN_IF_ERROR(CheckMaskSize({slice.mask->width(), slice.mask->height()}, size));
    SetBits(*slice.mask, i * pixels, bits);
  }
  return dicom::Check(object.putAndInsertUint8Array(DCM_PixelData, bits.data(), bits.size()),
                      "cannot store the segments", absl::StatusCode::kInternal);
}

}  // namespace sonofold::results
