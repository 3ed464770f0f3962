#include "tools/commands/dataset/join.h"

#include <algorithm>
#include <array>
#include <optional>
#include <print>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/progress.h"
#include "common/base/status.h"
#include "common/dicom/frame_splitter.h"
#include "common/dicom/toolkit.h"
#include "common/exam/studies.h"
#include "common/labels/places.h"
#include "common/scan/clip_reader.h"
#include "common/scan/views.h"
#include "tools/commands/dataset/signed.h"
#include "tools/support/dataset/cells.h"
#include "tools/support/inputs.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

struct Image {
  fs::path path;
  std::string patient, accession, uid, scanner;
  std::optional<std::string> side;  // As SideOf gives it, once a row has asked.
};

void Tell(const std::string& line) { std::println(stderr, "{}", Printable(line)); }

// A spreadsheet drops a number's leading zeros.
std::string IdKey(std::string_view id) {
  if (std::ranges::all_of(id, absl::ascii_isdigit))
    id.remove_prefix(std::min(id.find_first_not_of('0'), id.size()));
  return absl::AsciiStrToLower(id);
}

// "L", "R", or empty if its header and its label do not say.
absl::StatusOr<std::string> SideOf(const Image& image) {
  ASSIGN_OR_RETURN(const std::string file, ReadFile(image.path));
  ASSIGN_OR_RETURN(const Scan scan, About(image.path.string(), ReadScan(file)));
  ASSIGN_OR_RETURN(const std::vector<v1::Place> places,
                   labels::ReadPlaces(scan, ChooseViews(scan).analysed));
  std::set<v1::Laterality> sides;
  for (const v1::Place& place : places)
    sides.insert(place.side_in_doubt() ? v1::LATERALITY_UNSPECIFIED : place.laterality());
  if (sides.size() != 1 || sides.contains(v1::LATERALITY_UNSPECIFIED)) return "";
  return sides.contains(v1::LATERALITY_LEFT) ? "L" : "R";
}

absl::StatusOr<std::string> SideIn(const std::string& cell) {
  const std::string word = Plain(cell);
  if (word.empty()) return "";
  if (word == "l" || word == "lt" || word == "left") return "L";
  if (word == "r" || word == "rt" || word == "right") return "R";
  return Invalid("the side is '", cell, "'; it must be left or right");
}

class Joiner {
 public:
  Joiner(const JoinOptions& options, const Table& table) : options_(options), table_(table) {
    for (const Input& input : ListInputs({options.images}).images) {
      if (input.name != input.file || IsClip(input.file)) {
        Tell(input.name.string() + ": skipped: it is a clip, or in a zip");
        continue;
      }
      Index(input.file);
    }
  }

  absl::Status Add(const CsvRow& row) {
    if (table_.Cell(row, "label").empty()) return Skip(row, "it has no label");
    ASSIGN_OR_RETURN(const Label label, LabelIn(table_, row));
    ASSIGN_OR_RETURN(const std::vector<size_t> matches, Match(row));
    if (matches.empty()) return Skip(row, "no image matches it");
    for (const size_t i : matches) {
      const Image& image = images_[i];
      Listed entry{
          .image = image.path,
          .source = table_.Cell(row, "source"),
          .patient =
              table_.Cell(row, "patient").empty() ? image.patient : table_.Cell(row, "patient"),
          .label = std::string(LabelName(label)),
          .split = table_.columns.contains("split") ? table_.Cell(row, "split") : options_.split,
          .notes = NotesIn(table_, row),
          .group = NamesFiles() ? table_.Cell(row, "group") : absl::StrCat("line ", row.line)};
      if (entry.patient.empty())
        return Invalid("neither it nor ", image.path.string(), " names the patient");
      if (!image.patient.empty() && !NamesFiles() && IdKey(entry.patient) != IdKey(image.patient)) {
        return Invalid(image.path.string(), " has its accession number, but another patient");
      }
      if (entry.notes[kScanner].empty()) entry.notes[kScanner] = image.scanner;
      if (const std::string mask = table_.Cell(row, "mask"); !mask.empty())
        entry.masks = {options_.images / mask};
      const auto [earlier, fresh] = listed_.try_emplace(i, entry);
      if (!fresh && earlier->second.label != entry.label) {
        return Invalid("an earlier line gives ", image.path.string(),
                       " another label; add a column for the side, or the file");
      }
    }
    return absl::OkStatus();
  }

  Listing Finish() {
    ASSIGN_OR_RETURN(const SignedOutlines outlines, SignedOutlines::In(options_.images));
    std::vector<Listed> all;
    for (auto& [i, entry] : listed_) {
      ASSIGN_OR_RETURN(const bool kept,
                       outlines.Apply(images_[i].uid,
                                      options_.masks / absl::StrCat("signed-", i, ".png"), entry));
      if (kept) all.push_back(entry);
    }
    if (all.size() < images_.size()) {
      Tell(absl::StrCat(images_.size() - all.size(), " of ", images_.size(),
                        " images match no row, or show several findings, and are left out"));
    }
    return all;
  }

 private:
  bool NamesFiles() const { return table_.columns.contains("image"); }

  void Index(const fs::path& path) {
    const size_t index = images_.size();
    Image& image = images_.emplace_back(path);
    const fs::path relative = path.lexically_relative(options_.images);
    for (const std::string& name : std::set<std::string>{relative, path.filename(), StemOf(path)}) {
      by_["image"].emplace(IdKey(name), index);
    }
    const absl::StatusOr<dicom::Header> header = dicom::ReadHeader(path);
    if (!header.ok()) return;
    image = {path, exam::PatientOf(*header).id(), exam::StudyOf(*header).accession_number(),
             dicom::InstanceUid(*header),
             dicom::ValidUtf8(*header->attributes, DCM_ManufacturerModelName)};
    by_["patient"].emplace(IdKey(image.patient), index);
    by_["accession"].emplace(IdKey(image.accession), index);
  }

  absl::StatusOr<std::vector<size_t>> Match(const CsvRow& row) {
    const char* column = NamesFiles()                            ? "image"
                         : table_.Cell(row, "accession").empty() ? "patient"
                                                                 : "accession";
    std::string cell = table_.Cell(row, column);
    std::ranges::replace(cell, '\\', '/');
    if (cell.empty()) return Invalid("the ", column, " is missing");
    ASSIGN_OR_RETURN(const std::string side,
                     NamesFiles() ? std::string() : SideIn(table_.Cell(row, "side")));
    std::vector<size_t> matches;
    for (auto [next, last] = by_[column].equal_range(IdKey(cell)); next != last; ++next) {
      Image& image = images_[next->second];
      if (!matches.empty() && (NamesFiles() || image.patient != images_[matches[0]].patient)) {
        return Invalid("it fits both ", images_[matches[0]].path.string(), " and ",
                       image.path.string());
      }
      if (!side.empty() && !image.side) {
        ASSIGN_OR_RETURN(image.side, SideOf(image));
      }
      if (side.empty() || image.side == side) matches.push_back(next->second);
    }
    return matches;
  }

  absl::Status Skip(const CsvRow& row, const char* why) const {
    Tell(absl::StrCat(options_.sheet.string(), ": line ", row.line, ": skipped: ", why));
    return absl::OkStatus();
  }

  const JoinOptions& options_;
  const Table& table_;
  std::vector<Image> images_;
  std::map<std::string, std::multimap<std::string, size_t>> by_;  // By column, and then by key.
  std::map<size_t, Listed> listed_;
};

}  // namespace

Listing JoinToSheet(const JoinOptions& options) {
  ASSIGN_OR_RETURN(const Table table,
                   ReadTable(options.sheet, KnownColumns({"label"}), options.columns));
  if (std::ranges::none_of(std::array{"image", "accession", "patient"},
                           [&](const char* name) { return table.columns.contains(name); })) {
    return Invalid(options.sheet.string(),
                   ": no column is plainly the image, accession or patient; say which with "
                   "--column patient=HEADER");
  }
  Joiner joiner(options, table);
  for (const CsvRow& row : table.rows) {
    RETURN_IF_ERROR(
        About(absl::StrCat(options.sheet.string(), ": line ", row.line), joiner.Add(row)));
  }
  return joiner.Finish();
}

}  // namespace sonofold
