#include "tools/commands/exam/batches.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/sha256.h"
#include "common/dicom/frame_splitter.h"
#include "common/exam/studies.h"
#include "common/imaging/image_header.h"
#include "common/scan/video.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

constexpr int kHeaderBytes = 64 << 10;

std::string Name(std::string words, const std::string& identity) {
  words.resize(std::min<size_t>(words.size(), 48));
  std::ranges::replace_if(words, std::not_fn(absl::ascii_isalnum), '-');
  words.erase(0, words.find_first_not_of('-'));
  return absl::StrCat(words, words.empty() || words.ends_with('-') ? "" : "-",
                      Sha256(identity).substr(0, 8));
}

// A zip is the folder of its members.
fs::path FolderOf(const Input& input) { return AbsoluteName(input.name).parent_path(); }

// Also of a file whose pixels are damaged.
std::optional<dicom::Header> HeaderOf(const Input& input, const std::string& start) {
  absl::StatusOr<dicom::Header> header = dicom::ReadHeader(input.file);
  if (!header.ok()) header = dicom::ParseAttributes(start);
  if (!header.ok() || dicom::InstanceUid(*header).empty()) return std::nullopt;
  return *header;
}

}  // namespace

std::vector<Batch> SortIntoBatches(const std::vector<Input>& inputs) {
  std::vector<const Input*> identified;
  std::vector<dicom::Identity> identities;
  std::vector<v1::Patient> patients;
  std::vector<v1::Study> studies;
  std::map<fs::path, std::vector<Input>> pictures;
  std::vector<Input> strays;
  for (const Input& input : inputs) {
    const std::string start = ReadFileStart(input.file, kHeaderBytes).value_or("");
    if (const std::optional<dicom::Header> header = HeaderOf(input, start)) {
      identified.push_back(&input);
      identities.push_back(dicom::IdentityOf(*header));
      patients.push_back(exam::PatientOf(*header));
      studies.push_back(exam::StudyOf(*header));
    } else {
      const bool picture = !dicom::IsDicom(start) && (FormatOf(start) || IsVideo(start));
      (picture ? pictures[FolderOf(input)] : strays).push_back(input);
    }
  }
  std::vector<std::vector<size_t>> groups = exam::GroupByStudy(identities);
  std::ranges::stable_sort(groups, {}, [&](const auto& group) {
    return studies[group[0]].date() + studies[group[0]].time();
  });

  std::vector<Batch> batches;
  for (const std::vector<size_t>& group : groups) {
    const v1::Study& study = studies[group[0]];
    const dicom::Identity& who = identities[group[0]];
    Batch& batch =
        batches.emplace_back(Name(study.date() + "-" + study.accession_number(),
                                  absl::StrCat(who.study_uid, "/", who.patient_id, "/", who.issuer,
                                               "/", who.name, "/", who.birth_date)));
    *batch.whose.mutable_patient() = patients[group[0]];
    *batch.whose.mutable_study() = study;
    for (const size_t i : group) batch.inputs.push_back(*identified[i]);
  }
  for (auto& [folder, files] : pictures)
    batches.push_back({Name(folder.filename(), folder), std::move(files)});

  std::map<fs::path, std::set<size_t>> beside;
  for (size_t i = 0; i < batches.size() && !strays.empty(); ++i) {
    for (const Input& input : batches[i].inputs) beside[FolderOf(input)].insert(i);
  }
  for (const Input& stray : strays) {
    const fs::path folder = FolderOf(stray);
    std::set<size_t>& hosts = beside[folder];
    if (hosts.empty()) {
      hosts = {batches.size()};
      batches.push_back({Name(folder.filename(), folder)});
    }
    // Its name may be that of one of the patients.
    for (const size_t i : hosts)
      batches[i].inputs.push_back({hosts.size() > 1 ? "" : stray.name, stray.file, stray.fault});
  }
  return batches;
}

}  // namespace sonofold
