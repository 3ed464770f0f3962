#include "common/exam/exam.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/dicom/uid.h"
#include "common/exam/join.h"
#include "common/exam/prior.h"
#include "common/exam/words.h"
#include "common/imaging/limits.h"

namespace sonofold::exam {
namespace {

constexpr size_t kMaxReaderBytes = 64;  // Of a name in DICOM.

absl::Status AddFindings(const v1::Reading& reading, const Scale& scale, Exam& exam) {
  const std::set<std::string> read(reading.image_ids().begin(), reading.image_ids().end());
  ImagesById images;
  std::vector<const v1::ExamImage*> unread;
  int views = 0;
  for (v1::ExamImage& image : *exam.mutable_images()) {
    image.clear_findings();
    images[image.id()] = &image;
    if (read.contains(image.id())) continue;
    unread.push_back(&image);
    views += image.record().result().lesions_size();
  }
  for (const v1::Finding& finding : reading.findings()) views += finding.views_size();
  if (views > kMaxExamLesions) {
    return Invalid("the examination has ", views, " lesions, over the limit of ", kMaxExamLesions);
  }
  *exam.mutable_findings() = reading.findings();
  for (v1::Finding& finding : JoinLesions(unread)) *exam.add_findings() = std::move(finding);

  std::set<std::string> uids;
  for (auto&& [index, finding] : std::views::enumerate(*exam.mutable_findings())) {
    finding.set_number(static_cast<int>(index + 1));
    finding.clear_comparison();
    // Before the views are sorted: the first stays the same as more images arrive.
    while (!dicom::IsUid(finding.tracking_uid()) || !uids.insert(finding.tracking_uid()).second) {
      const v1::FindingView first = finding.views().empty() ? v1::FindingView() : finding.views(0);
      finding.set_tracking_uid(dicom::UidFor(
          absl::StrCat(finding.tracking_uid(), exam.study().uid(), first.image_id(), "/",
                       first.lesion().frame(), first.lesion().mask().SerializeAsString())));
    }
    RETURN_IF_ERROR(About(NameOf(finding), CompleteFinding(images, scale, finding)));
    for (const v1::FindingView& view : finding.views()) {
      v1::ExamImage& image = *images.at(view.image_id());
      if (!std::ranges::contains(image.findings(), finding.number())) {
        image.add_findings(finding.number());
      }
    }
  }
  return absl::OkStatus();
}

absl::Status AddReading(const v1::Reading& given, Exam& exam) {
  v1::Reading& reading = *exam.mutable_reading() = given;
  reading.clear_findings();
  reading.clear_signed_at();
  for (const auto& [index, image] : std::views::enumerate(exam.images())) {
    if (!image.findings().empty() && std::ranges::contains(given.normal_image_ids(), image.id())) {
      return Invalid("image ", index + 1, " is called normal, but shows a finding");
    }
  }
  ASSIGN_OR_RETURN(int urgency, Urgency(given.category()));
  if (given.category() == "1" && !exam.findings().empty()) {
    return Invalid("category 1 means that there is no finding");
  }
  for (const v1::Finding& finding : exam.findings()) {
    if (Urgency(finding.category()).value() <= urgency) continue;
    if (!given.category().empty()) {
      return Invalid("the examination's category is below that of finding ", finding.number());
    }
    reading.set_category(finding.category());
    urgency = Urgency(finding.category()).value();
  }
  return absl::OkStatus();
}

absl::Status Sign(const Setting& setting, Exam& exam) {
  v1::Reading& reading = *exam.mutable_reading();
  if (!setting.caller.empty()) reading.set_reader(setting.caller);
  const std::string_view reader = absl::StripAsciiWhitespace(reading.reader());
  const auto unfit = [](char c) { return absl::ascii_iscntrl(c) || c == '\\' || c == '='; };
  if (reader.empty() || reader.size() > kMaxReaderBytes || std::ranges::any_of(reader, unfit)) {
    return Invalid("name the reader, in at most 64 bytes and without \\ or =");
  }
  for (const auto& [index, image] : std::views::enumerate(exam.images())) {
    if (!std::ranges::contains(reading.image_ids(), image.id())) {
      return Invalid("the reading does not cover image ", index + 1);
    }
  }
  for (const v1::Finding& finding : exam.findings()) {
    if (finding.category().empty() || finding.laterality() == v1::LATERALITY_UNSPECIFIED) {
      return Invalid("finding ", finding.number(), " needs a side and a category");
    }
  }
  if (reading.category().empty()) return Invalid("the examination needs a category");
  reading.set_signed_at(absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", setting.now, absl::UTCTimeZone()));
  return absl::OkStatus();
}

void Conclude(Exam& exam) {
  std::string highest;
  bool unscored = false;
  bool calls_for_a_look = false;
  for (const v1::Finding& finding : exam.findings()) {
    highest = std::max(highest, finding.suggested_category());  // Their names sort as they do.
    unscored |= !finding.has_malignancy_score() && finding.category().empty();
    calls_for_a_look |= ToneOf(finding) == v1::VERDICT_POSSIBLY_MALIGNANT;
  }
  const bool gaps = unscored || !ImagesNotAssessed(exam).empty() ||
                    std::ranges::all_of(exam.images(), &v1::ExamImage::other_kind);
  if (!gaps || highest != kBandNames[0]) exam.set_suggested_category(highest);
  if (gaps && !calls_for_a_look) {
    exam.set_outcome(v1::OUTCOME_NOT_ASSESSED);
  } else {
    exam.set_outcome(exam.findings().empty() ? v1::OUTCOME_NO_LESION_FOUND
                                             : v1::OUTCOME_LESIONS_FOUND);
  }
  exam.set_summary(absl::StrJoin(SummaryLines(exam), " "));
}

// Those that made the records, which may be from before an upgrade.
std::string Bundles(const Exam& exam, const std::string& served) {
  std::set<std::string> digests;
  for (const v1::ExamImage& image : exam.images()) {
    if (image.record().has_result())
      digests.insert(image.record().result().provenance().bundle_digest());
  }
  return digests.empty() ? served : absl::StrJoin(digests, ", ");
}

}  // namespace

absl::StatusOr<std::vector<Exam>> ComposeExams(v1::AnalyzeExamRequest analysed,
                                               const Setting& setting) {
  const v1::ExamOptions options = std::move(*analysed.mutable_options());
  ASSIGN_OR_RETURN(std::vector<Exam> exams, SortIntoExams(std::move(analysed)));
  if ((options.has_reading() || options.sign()) && exams.size() != 1) {
    return Invalid("a reading is of one examination, and the files make ", exams.size());
  }
  for (const Exam& prior : options.priors()) {
    if (std::ranges::none_of(exams,
                             [&](const Exam& exam) { return IsOfSamePatient(exam, prior); })) {
      return Invalid("priors: one is not known to be another study of the same patient");
    }
  }
  for (Exam& exam : exams) {
    *exam.mutable_provenance() = setting.provenance;
    exam.mutable_provenance()->set_bundle_digest(Bundles(exam, setting.provenance.bundle_digest()));
    RETURN_IF_ERROR(AddFindings(options.reading(), setting.scale, exam));
    if (options.has_reading()) RETURN_IF_ERROR(AddReading(options.reading(), exam));
    if (options.sign()) RETURN_IF_ERROR(About("cannot sign", Sign(setting, exam)));
    CompareWithPrior(options.priors(), exam);
    Conclude(exam);
  }
  return exams;
}

}  // namespace sonofold::exam
