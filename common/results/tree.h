// Writing a Structured Report of PS3.16's TID 1500.

#pragma once

#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/dicom/header.h"
#include "common/results/attributes.h"
#include "common/results/results.h"

class DSRDocumentTree;

namespace sonofold::results {

enum class Relation : uint8_t { kContains, kModifier, kContext };

// Adds content items under the current one, and remembers the first failure.
class Tree {
 public:
  using Children = absl::FunctionRef<void()>;
  static void None() {}

  explicit Tree(DSRDocumentTree& tree) : tree_(tree) {}

  void Container(const Code& name, Children children, const char* template_id = nullptr);
  void Coded(Relation relation, const Code& name, const Code& value, Children children = None);
  void Text(Relation relation, const Code& name, const std::string& value);  // None if it is empty.
  void Comment(const std::string& words);
  void Uid(const Code& name, const std::string& value);
  void Person(const Code& name, const std::string& value);
  void Number(const Code& name, double value, const Code& unit);
  void Image(const dicom::Header& image, int frame);  // 0 for all frames.

  // What begins each measurement group: its tracking identifiers, and that it is a mass.
  void Track(const FindingName& name);
  void Site(v1::Laterality side);
  // A TID 1410 group: a lesion's outline, sizes and score in one image.
  void Lesion(const dicom::Header& image, const v1::Lesion& lesion, const FindingName& name,
              Children more);

  const absl::Status& status() const { return status_; }

 private:
  // `relation` and `type` are DCMTK's.
  void Add(int relation, int type, const Code& name, Children fill);
  void AddImage(int relation, const dicom::Header& image, int frame);
  void Note(const OFCondition& result);

  DSRDocumentTree& tree_;
  absl::Status status_;
};

inline const Code kMeasurementGroup = {"125007", "DCM", "Measurement Group"};
inline const Code kMillimetres = {"mm", "UCUM", "millimeter"};
inline const Code kNoUnits = {"1", "UCUM", "no units"};

struct ReportContent {
  const v1::Provenance& provenance;
  std::span<const dicom::Header> images;  // Of one study.
  std::string reader;                     // If one has signed it.
  absl::FunctionRef<void(Tree&)> measurements;
  absl::FunctionRef<void(Tree&)> evaluations;
};

// It is marked as preliminary, unless a reader has signed it.
absl::Status WriteMeasurementReport(const ReportContent& content, DcmDataset& object);

}  // namespace sonofold::results
