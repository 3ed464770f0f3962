// PS3.16's TID 1500, with a TID 1410 group for each lesion.

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmsr/dsrdoc.h>

#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "common/base/status.h"
#include "common/results/objects.h"

namespace sonofold::results {
namespace {

using Relation = DSRTypes::E_RelationshipType;
constexpr Relation kContains = DSRTypes::RT_contains;
constexpr Relation kModifier = DSRTypes::RT_hasConceptMod;
constexpr Relation kContext = DSRTypes::RT_hasObsContext;

constexpr const char* kOurScheme = "99SONOFOLD";
constexpr Code kComment = {"121106", "DCM", "Comment"};
constexpr Code kNoUnits = {"1", "UCUM", "no units"};

DSRCodedEntryValue Entry(const Code& code) { return {code.value, code.scheme, code.meaning}; }

// Adds content items under the current one, and remembers the first failure.
class Tree {
 public:
  using Children = absl::FunctionRef<void()>;
  static void None() {}

  Tree(DSRDocumentTree& tree, const Origin& origin) : tree_(tree), origin_(origin) {}

  void Container(Relation relation, const Code& name, Children children,
                 const char* tid = nullptr) {
    Add(relation, DSRTypes::VT_Container, name, [&] {
      if (tid != nullptr) Note(item().setTemplateIdentification(tid, "DCMR"));
      children();
    });
  }

  void Coded(Relation relation, const Code& name, const Code& value, Children children = None) {
    Add(relation, DSRTypes::VT_Code, name, [&] {
      Note(item().setCodeValue(Entry(value)));
      children();
    });
  }

  void Text(Relation relation, const Code& name, const std::string& value,
            DSRTypes::E_ValueType type = DSRTypes::VT_Text) {
    if (value.empty()) return;
    Add(relation, type, name, [&] { Note(item().setStringValue(value.c_str())); });
  }

  void Number(const Code& name, double value, const Code& unit) {
    Add(kContains, DSRTypes::VT_Num, name, [&] {
      Note(item().setNumericValue({absl::StrFormat("%.9g", value).c_str(), Entry(unit)}));
    });
  }

  void Image(Relation relation, int frame) {
    Add(relation, DSRTypes::VT_Image, {"121112", "DCM", "Source of Measurement"}, [&] {
      DSRImageReferenceValue image(origin_.Text(DCM_SOPClassUID).c_str(),
                                   origin_.Text(DCM_SOPInstanceUID).c_str(), /*check=*/OFFalse);
      if (origin_.source().frames > 1) image.getFrameList().addItem(frame);
      Note(item().setImageReference(image, /*check=*/OFFalse));
    });
  }

  void Outline(const v1::Lesion& lesion) {
    DSRSpatialCoordinatesValue polygon(DSRTypes::GT_Polyline);
    for (int i = 0; i <= lesion.contour_size(); ++i) {  // It ends where it began.
      const v1::Point& point = lesion.contour(i % lesion.contour_size());
      // DICOM's whole numbers are the corners of pixels, and ours their centres.
      polygon.getGraphicDataList().addItem(static_cast<float>(point.x() + 0.5),
                                           static_cast<float>(point.y() + 0.5));
    }
    Add(kContains, DSRTypes::VT_SCoord, {"111030", "DCM", "Image Region"}, [&] {
      Note(item().setSpatialCoordinates(polygon));
      Image(DSRTypes::RT_selectedFrom, lesion.frame());
    });
  }

  const absl::Status& status() const { return status_; }

 private:
  void Add(Relation relation, DSRTypes::E_ValueType type, const Code& name, Children fill) {
    if (tree_.addContentItem(relation, type, DSRTypes::AM_belowCurrent) == 0) {
      status_.Update(absl::InternalError(absl::StrCat("the report cannot hold ", name.meaning)));
      return;
    }
    Note(item().setConceptName(Entry(name)));
    fill();
    tree_.goUp();
  }

  DSRContentItem& item() { return tree_.getCurrentContentItem(); }
  void Note(const OFCondition& result) {
    status_.Update(dicom::Check(result, "cannot make the report", absl::StatusCode::kInternal));
  }

  DSRDocumentTree& tree_;
  const Origin& origin_;
  absl::Status status_;
};

Code VerdictCode(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_POSSIBLY_BENIGN) return {"BENIGN", kOurScheme, "Possibly benign"};
  if (verdict == v1::VERDICT_POSSIBLY_MALIGNANT) {
    return {"MALIGNANT", kOurScheme, "Possibly malignant"};
  }
  return {"NOT_ASSESSED", kOurScheme, "Not assessed"};
}

Code OutcomeCode(v1::Outcome outcome) {
  if (outcome == v1::OUTCOME_LESIONS_FOUND) return {"FOUND", kOurScheme, "Lesions found"};
  if (outcome == v1::OUTCOME_NO_LESION_FOUND) return {"NONE_FOUND", kOurScheme, "No lesion found"};
  return VerdictCode(v1::VERDICT_NOT_ASSESSED);
}

void AddSizes(Tree& tree, const v1::Lesion& lesion) {
  const bool metric = lesion.has_area_mm2();
  const auto add_axis = [&](const Code& name, const v1::Axis& axis) {
    metric ? tree.Number(name, axis.length_mm(), {"mm", "UCUM", "millimeter"})
           : tree.Number(name, axis.length_px(), {"{pixels}", "UCUM", "pixels"});
  };
  add_axis({"103339001", "SCT", "Long axis"}, lesion.longest_axis());
  add_axis({"103340004", "SCT", "Short axis"}, lesion.perpendicular_axis());
  tree.Number(
      {"42798000", "SCT", "Area"}, metric ? lesion.area_mm2() : lesion.area_px(),
      metric ? Code{"mm2", "UCUM", "square millimeter"} : Code{"{pixels}", "UCUM", "pixels"});
  if (lesion.cut_off()) {
    tree.Text(kContains, kComment,
              "The edge of the scan cuts the lesion off: its sizes are lower bounds");
  }
}

void AddLesion(Tree& tree, const Origin& origin, const v1::Lesion& lesion, int number) {
  const std::string label = absl::StrCat("Lesion ", number);
  tree.Text(kContext, {"112039", "DCM", "Tracking Identifier"}, label);
  tree.Text(kContext, {"112040", "DCM", "Tracking Unique Identifier"}, origin.Uid(label),
            DSRTypes::VT_UIDRef);
  tree.Coded(kContains, {"121071", "DCM", "Finding"}, kMass);
  tree.Outline(lesion);
  tree.Coded(kModifier, {"363698007", "SCT", "Finding Site"}, kBreast, [&] {
    if (origin.side()) tree.Coded(kModifier, {"272741003", "SCT", "Laterality"}, *origin.side());
  });
  AddSizes(tree, lesion);
  if (lesion.has_malignancy_score()) {
    tree.Number({"SCORE", kOurScheme, "Malignancy score"}, lesion.malignancy_score(), kNoUnits);
    tree.Number({"THRESHOLD", kOurScheme, "Score threshold"}, origin.reply().threshold(), kNoUnits);
  }
  if (lesion.verdict() != v1::VERDICT_UNSPECIFIED) {
    tree.Coded(kContains, {"VERDICT", kOurScheme, "Verdict"}, VerdictCode(lesion.verdict()));
  }
  tree.Text(kContains, kComment, lesion.reason());
}

void AddContent(Tree& tree, const Origin& origin) {
  const v1::ClassifyResponse& reply = origin.reply();
  tree.Coded(kModifier, {"121049", "DCM", "Language of Content Item and Descendants"},
             {"en", "RFC5646", "English"});
  tree.Coded(kContext, {"121005", "DCM", "Observer Type"}, {"121007", "DCM", "Device"});
  tree.Text(kContext, {"121012", "DCM", "Device Observer UID"},
            UidFor(reply.provenance().bundle_digest()), DSRTypes::VT_UIDRef);
  tree.Text(kContext, {"121013", "DCM", "Device Observer Name"}, "Sonofold");
  tree.Coded(kModifier, {"121058", "DCM", "Procedure reported"}, {"24601-7", "LN", "US Breast"});
  tree.Container(kContains, {"111028", "DCM", "Image Library"}, [&] {
    tree.Container(kContains, {"126200", "DCM", "Image Library Group"},
                   [&] { tree.Image(kContains, reply.frame()); });
  });
  tree.Container(kContains, {"126010", "DCM", "Imaging Measurements"}, [&] {
    tree.Text(kModifier, {"111001", "DCM", "Algorithm Name"}, "Sonofold");
    tree.Text(kModifier, {"111003", "DCM", "Algorithm Version"}, origin.Version());
    tree.Text(kModifier, {"111002", "DCM", "Algorithm Parameters"},
              "bundle " + reply.provenance().bundle_digest());
    if (!reply.provenance().calibration().empty()) {
      tree.Text(kModifier, {"111002", "DCM", "Algorithm Parameters"},
                "calibration " + absl::CHexEscape(reply.provenance().calibration()));
    }
    for (int i = 0; i < reply.lesions_size(); ++i) {
      tree.Container(
          kContains, {"125007", "DCM", "Measurement Group"},
          [&] { AddLesion(tree, origin, reply.lesions(i), i + 1); }, "1410");
    }
  });
  tree.Container(kContains, {"C0034375", "UMLS", "Qualitative Evaluations"}, [&] {
    tree.Coded(kContains, {"OUTCOME", kOurScheme, "Outcome"}, OutcomeCode(reply.outcome()));
    tree.Text(kContains, kComment, reply.reason());
    tree.Text(kContains, kComment, reply.no_spacing_reason());
    tree.Text(kContains, kComment, reply.provenance().notice());
  });
}

}  // namespace

absl::Status WriteReport(const Origin& origin, DcmDataset& object) {
  DSRDocument document(DSRTypes::DT_ComprehensiveSR);
  Tree tree(document.getTree(), origin);
  tree.Container(
      DSRTypes::RT_isRoot, {"126000", "DCM", "Imaging Measurement Report"},
      [&] { AddContent(tree, origin); }, "1500");
  RETURN_IF_ERROR(tree.status());
  document.getCodingSchemeIdentification().addItem(kOurScheme);
  document.getCodingSchemeIdentification().setCodingSchemeName("Sonofold");
  document.completeDocument();
  RETURN_IF_ERROR(
      dicom::Check(document.write(object), "cannot write the report", absl::StatusCode::kInternal));

  DcmItem& study = AddItem(object, DCM_CurrentRequestedProcedureEvidenceSequence);
  Put(study, {{DCM_StudyInstanceUID, origin.Text(DCM_StudyInstanceUID)}});
  DcmItem& series = AddItem(study, DCM_ReferencedSeriesSequence);
  Put(series, {{DCM_SeriesInstanceUID, origin.Text(DCM_SeriesInstanceUID)}});
  origin.AddReference(series, DCM_ReferencedSOPSequence, std::nullopt);
  return absl::OkStatus();
}

}  // namespace sonofold::results
