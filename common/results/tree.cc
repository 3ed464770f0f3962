#include "common/results/tree.h"

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmsr/dsrdoc.h>

#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "common/base/status.h"
#include "common/dicom/uid.h"
#include "common/results/filing.h"

namespace sonofold::results {
namespace {

using enum Relation;

DSRCodedEntryValue Entry(const Code& code) {
  return {code.value.c_str(),   code.scheme.c_str(), code.scheme == "BI" ? "4.0" : "",
          code.meaning.c_str(), DSRTypes::CVT_auto,  /*check=*/OFFalse};
}

int Of(Relation relation) {
  if (relation == kContains) return DSRTypes::RT_contains;
  return relation == kModifier ? DSRTypes::RT_hasConceptMod : DSRTypes::RT_hasObsContext;
}

std::string TextOf(const dicom::Header& image, const DcmTagKey& tag) {
  return dicom::Text(*image.attributes, tag);
}

void AddSizes(Tree& tree, const v1::Lesion& lesion) {
  const bool metric = lesion.has_area_mm2();
  const Code pixels = {"{pixels}", "UCUM", "pixels"};
  const auto add_axis = [&](const Code& name, const v1::Axis& axis) {
    tree.Number(name, metric ? axis.length_mm() : axis.length_px(), metric ? kMillimetres : pixels);
  };
  add_axis(kLongAxis, lesion.longest_axis());
  add_axis(kShortAxis, lesion.perpendicular_axis());
  tree.Number({"42798000", "SCT", "Area"}, metric ? lesion.area_mm2() : lesion.area_px(),
              metric ? Code{"mm2", "UCUM", "square millimeter"} : pixels);
  if (lesion.cut_off())
    tree.Comment("The edge of the scan cuts the lesion off: its sizes are lower bounds");
}

void AddContent(const ReportContent& content, Tree& tree) {
  const v1::Provenance& provenance = content.provenance;
  const Code observer = {"121005", "DCM", "Observer Type"};
  tree.Coded(kModifier, {"121049", "DCM", "Language of Content Item and Descendants"},
             {"en", "RFC5646", "English"});
  if (!content.reader.empty()) {
    tree.Coded(kContext, observer, {"121006", "DCM", "Person"});
    tree.Person({"121008", "DCM", "Person Observer Name"}, content.reader);
  }
  tree.Coded(kContext, observer, {"121007", "DCM", "Device"});
  tree.Uid({"121012", "DCM", "Device Observer UID"}, dicom::UidFor(provenance.bundle_digest()));
  tree.Text(kContext, {"121013", "DCM", "Device Observer Name"}, "Sonofold");
  tree.Coded(kModifier, {"121058", "DCM", "Procedure reported"}, kBreastUltrasound);
  tree.Container({"111028", "DCM", "Image Library"}, [&] {
    tree.Container({"126200", "DCM", "Image Library Group"}, [&] {
      for (const dicom::Header& image : content.images) tree.Image(image, 0);
    });
  });
  tree.Container({"126010", "DCM", "Imaging Measurements"}, [&] {
    const Code parameters = {"111002", "DCM", "Algorithm Parameters"};
    tree.Text(kModifier, {"111001", "DCM", "Algorithm Name"}, "Sonofold");
    tree.Text(kModifier, {"111003", "DCM", "Algorithm Version"}, Version(provenance));
    tree.Text(kModifier, parameters, "bundle " + provenance.bundle_digest());
    if (!provenance.calibration().empty()) {
      tree.Text(kModifier, parameters, "calibration " + absl::CHexEscape(provenance.calibration()));
    }
    content.measurements(tree);
  });
  tree.Container({"C0034375", "UMLS", "Qualitative Evaluations"}, [&] {
    content.evaluations(tree);
    tree.Comment(provenance.notice());
  });
}

void AddEvidence(std::span<const dicom::Header> images, DcmDataset& object) {
  DcmItem& study = AddItem(object, DCM_CurrentRequestedProcedureEvidenceSequence);
  Put(study, {{DCM_StudyInstanceUID, TextOf(images[0], DCM_StudyInstanceUID)}});
  std::map<std::string, DcmItem*> by_uid;
  for (const dicom::Header& image : images) {
    const std::string uid = TextOf(image, DCM_SeriesInstanceUID);
    DcmItem*& series = by_uid[uid];
    if (series == nullptr) series = &AddItem(study, DCM_ReferencedSeriesSequence);
    Put(*series, {{DCM_SeriesInstanceUID, uid}});
    Put(AddItem(*series, DCM_ReferencedSOPSequence),
        {{DCM_ReferencedSOPClassUID, TextOf(image, DCM_SOPClassUID)},
         {DCM_ReferencedSOPInstanceUID, TextOf(image, DCM_SOPInstanceUID)}});
  }
}

}  // namespace

void Tree::Container(const Code& name, Children children, const char* template_id) {
  Add(tree_.isEmpty() ? DSRTypes::RT_isRoot : DSRTypes::RT_contains, DSRTypes::VT_Container, name,
      [&] {
        if (template_id != nullptr) {
          Note(tree_.getCurrentContentItem().setTemplateIdentification(template_id, "DCMR"));
        }
        children();
      });
}

void Tree::Coded(Relation relation, const Code& name, const Code& value, Children children) {
  Add(Of(relation), DSRTypes::VT_Code, name, [&] {
    Note(tree_.getCurrentContentItem().setCodeValue(Entry(value), /*check=*/OFFalse));
    children();
  });
}

void Tree::Text(Relation relation, const Code& name, const std::string& value) {
  if (value.empty()) return;
  Add(Of(relation), DSRTypes::VT_Text, name, [&] {
    Note(tree_.getCurrentContentItem().setStringValue(value.c_str(), /*check=*/OFFalse));
  });
}

void Tree::Comment(const std::string& words) {
  Text(kContains, {"121106", "DCM", "Comment"}, words);
}

void Tree::Uid(const Code& name, const std::string& value) {
  Add(Of(kContext), DSRTypes::VT_UIDRef, name, [&] {
    Note(tree_.getCurrentContentItem().setStringValue(value.c_str(), /*check=*/OFFalse));
  });
}

void Tree::Person(const Code& name, const std::string& value) {
  Add(Of(kContext), DSRTypes::VT_PName, name, [&] {
    Note(tree_.getCurrentContentItem().setStringValue(value.c_str(), /*check=*/OFFalse));
  });
}

void Tree::Number(const Code& name, double value, const Code& unit) {
  Add(Of(kContains), DSRTypes::VT_Num, name, [&] {
    Note(tree_.getCurrentContentItem().setNumericValue(
        {absl::StrFormat("%.9g", value).c_str(), Entry(unit)}));
  });
}

void Tree::Image(const dicom::Header& image, int frame) { AddImage(Of(kContains), image, frame); }

void Tree::Track(const FindingName& name) {
  Text(kContext, {"112039", "DCM", "Tracking Identifier"}, name.label);
  Uid({"112040", "DCM", "Tracking Unique Identifier"}, name.tracking_uid);
  Coded(kContains, {"121071", "DCM", "Finding"}, kMass);
}

void Tree::Site(v1::Laterality side) {
  Coded(kModifier, {"363698007", "SCT", "Finding Site"}, kBreast, [&] {
    if (const auto code = SideCode(side))
      Coded(kModifier, {"272741003", "SCT", "Laterality"}, *code);
  });
}

void Tree::Lesion(const dicom::Header& image, const v1::Lesion& lesion, const FindingName& name,
                  Children more) {
  DSRSpatialCoordinatesValue polygon(DSRTypes::GT_Polyline);
  for (int i = 0; i <= lesion.contour_size(); ++i) {  // It ends where it began.
    const v1::Point& point = lesion.contour(i % lesion.contour_size());
    // DICOM's whole numbers are the corners of pixels, and ours their centres.
    polygon.getGraphicDataList().addItem(static_cast<float>(point.x() + 0.5),
                                         static_cast<float>(point.y() + 0.5));
  }
  const auto fill = [&] {
    Track(name);
    Add(Of(kContains), DSRTypes::VT_SCoord, {"111030", "DCM", "Image Region"}, [&] {
      Note(tree_.getCurrentContentItem().setSpatialCoordinates(polygon));
      AddImage(DSRTypes::RT_selectedFrom, image, lesion.frame());
    });
    Site(name.side);
    AddSizes(*this, lesion);
    if (lesion.has_malignancy_score()) Number(kScore, lesion.malignancy_score(), kNoUnits);
    more();
    Comment(lesion.reason());
  };
  Container(kMeasurementGroup, fill, "1410");
}

void Tree::Add(int relation, int type, const Code& name, Children fill) {
  if (tree_.addContentItem(static_cast<DSRTypes::E_RelationshipType>(relation),
                           static_cast<DSRTypes::E_ValueType>(type),
                           DSRTypes::AM_belowCurrent) == 0) {
    status_.Update(absl::InternalError("the report cannot hold " + name.meaning));
    return;
  }
  Note(tree_.getCurrentContentItem().setConceptName(Entry(name)));
  fill();
  tree_.goUp();
}

void Tree::AddImage(int relation, const dicom::Header& image, int frame) {
  Add(relation, DSRTypes::VT_Image, {"121112", "DCM", "Source of Measurement"}, [&] {
    DSRImageReferenceValue reference(TextOf(image, DCM_SOPClassUID).c_str(),
                                     TextOf(image, DCM_SOPInstanceUID).c_str(), /*check=*/OFFalse);
    if (frame > 0 && image.frames > 1) reference.getFrameList().addItem(frame);
    Note(tree_.getCurrentContentItem().setImageReference(reference, /*check=*/OFFalse));
  });
}

void Tree::Note(const OFCondition& result) {
  status_.Update(dicom::Check(result, "cannot make the report", absl::StatusCode::kInternal));
}

absl::Status WriteMeasurementReport(const ReportContent& content, DcmDataset& object) {
  DSRDocument document(DSRTypes::DT_ComprehensiveSR);
  document.setSpecificCharacterSetType(DSRTypes::CS_UTF8);
  Tree tree(document.getTree());
  tree.Container(
      {"126000", "DCM", "Imaging Measurement Report"}, [&] { AddContent(content, tree); }, "1500");
  RETURN_IF_ERROR(tree.status());
  document.getCodingSchemeIdentification().addItem(kOurScheme);
  document.getCodingSchemeIdentification().setCodingSchemeName("Sonofold");
  document.completeDocument();
  RETURN_IF_ERROR(
      dicom::Check(document.write(object), "cannot write the report", absl::StatusCode::kInternal));
  Put(object, {{DCM_PreliminaryFlag, content.reader.empty() ? "PRELIMINARY" : "FINAL"}});
  AddEvidence(content.images, object);
  return absl::OkStatus();
}

}  // namespace sonofold::results
