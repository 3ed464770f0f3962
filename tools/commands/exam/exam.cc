// `sonofold exam`.

#include <algorithm>
#include <iostream>
#include <ranges>

#include "common/base/progress.h"
#include "common/client/dicom_kinds.h"
#include "common/client/exam_upload.h"
#include "common/exam/prior.h"
#include "common/exam/words.h"
#include "common/lesion/messages/json.h"
#include "common/lesion/messages/messages.h"
#include "tools/commands/commands.h"
#include "tools/commands/exam/batches.h"
#include "tools/commands/exam/exam_folder.h"
#include "tools/support/client.h"
#include "tools/support/result_folder.h"
#include "tools/support/result_table.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;
using exam::Exam;

struct ExamOptions {
  std::vector<fs::path> inputs;
  fs::path out;
  std::vector<fs::path> priors;
  std::vector<double> spacing;
  std::string operating_point = "high-sensitivity";
  DicomKinds dicom;
  ClientOptions client;
};

absl::StatusOr<v1::ExamOptions> PlainOptions(const ExamOptions& options) {
  v1::ExamOptions asked;
  if (options.operating_point == "high-specificity")
    asked.set_operating_point(v1::OPERATING_POINT_HIGH_SPECIFICITY);
  if (options.spacing.size() > 2) return Invalid("--spacing takes one or two numbers");
  if (!options.spacing.empty())
    *asked.mutable_spacing() = ToMessage(Spacing{options.spacing.front(), options.spacing.back()});
  return asked;
}

absl::StatusOr<Exam> Analyze(const Client& client, const v1::ExamOptions& options,
                             const Batch& batch) {
  v1::AnalyzeExamRequest request;
  *request.mutable_options() = options;
  std::vector<NamedFile> files;
  for (const Input& input : batch.inputs) {
    NamedFile& file =
        files.emplace_back(FileOnDisk(input.name.empty() ? "" : SourceName(input), input.file));
    if (!input.fault.ok()) file.open = [] { return Invalid("the zip is damaged or too large"); };
  }
  ASSIGN_OR_RETURN(std::vector<Exam> exams,
                   UploadExam(client.api(), {}, std::move(request), std::move(files)));
  if (exams.size() != 1)
    return Invalid("these files make ", exams.size(), " examinations; give them apart");
  return std::move(exams[0]);
}

// Each is an exam.json, a folder that holds one, or the earlier study's images.
absl::StatusOr<std::vector<Exam>> ReadPriors(const Client& client, const v1::ExamOptions& options,
                                             const std::vector<fs::path>& names) {
  std::vector<Exam> priors;
  std::vector<fs::path> images;
  for (const fs::path& name : names) {
    const fs::path file = name.extension() == ".json" ? name : name / "exam.json";
    if (file != name && !fs::exists(file)) {
      images.push_back(name);
      continue;
    }
    ASSIGN_OR_RETURN(const std::string json, ReadTextFile(file));
    Exam& prior = priors.emplace_back();
    if (!google::protobuf::util::JsonStringToMessage(json, &prior, {.ignore_unknown_fields = true})
             .ok() ||
        prior.images().empty()) {
      return Invalid(file.string(), ": it is not an exam.json");
    }
  }
  const Inputs listed = ListInputs(images);
  if (!images.empty() && listed.images.empty())
    return Invalid("there are no images in ", images[0].string());
  for (const Batch& batch : SortIntoBatches(listed.images)) {
    ASSIGN_OR_RETURN(priors.emplace_back(), Analyze(client, options, batch));
    if (priors.back().images_size() == std::ssize(exam::ImagesNotAssessed(priors.back()))) {
      return Invalid(batch.inputs[0].name.string(), ": ",
                     priors.back().images(0).not_assessed_reason());
    }
  }
  return priors;
}

// Only what a comparison needs.
Exam AsPrior(const Exam& exam) {
  Exam prior;
  *prior.mutable_patient() = exam.patient();
  *prior.mutable_study() = exam.study();
  for (const v1::Finding& finding : exam.findings())
    (*prior.add_findings() = finding).clear_views();
  return prior;
}

const std::vector<std::string> kTableHeader = {
    "folder",  "outcome", "summary",    "patient_id", "accession_number", "date",
    "finding", "place",   "longest_mm", "change_mm",  "malignancy_score", "suggested_category"};

void AddRows(const Exam& exam, size_t index, ResultTable& table) {
  const std::vector<std::string> study = {
      v1::Outcome_Name(exam.outcome()), exam::SummaryLines(exam)[0], exam.patient().id(),
      exam.study().accession_number(), exam::DateText(exam.study().date())};
  if (exam.findings().empty()) table.Add(index, study);
  for (const v1::Finding& finding : exam.findings()) {
    std::vector<std::string> row = study;
    row.append_range(std::vector<std::string>{
        absl::StrCat(finding.number()), exam::PlaceText(finding),
        NumberCell(finding.has_size(), finding.size().longest_mm(), 1),
        NumberCell(finding.comparison().has_change_mm(), finding.comparison().change_mm(), 1),
        NumberCell(finding.has_malignancy_score(), finding.malignancy_score(), 4),
        // A spreadsheet would take "2-3" for a date.
        finding.suggested_category().empty() ? "" : "BI-RADS " + finding.suggested_category()});
    table.Add(index, row);
  }
}

void Print(const Exam& exam, const fs::path& folder, Progress& progress) {
  progress.Print((folder / "report.pdf").string(), std::cout);
  for (const std::string& line : exam::SummaryLines(exam)) progress.Print("  " + line, std::cout);
  for (const auto& [number, reason] : exam::ImagesNotAssessed(exam)) {
    progress.Print(
        absl::StrCat("  Image ", number, " ", exam.images(number - 1).name(), ": ", reason),
        std::cout);
  }
}

absl::Status Run(const ExamOptions& options) {
  KeepNewFilesPrivate();
  ASSIGN_OR_RETURN(v1::ExamOptions asked, PlainOptions(options));
  const Inputs listed = ListInputs(options.inputs, options.out);
  const std::vector<Batch> batches = SortIntoBatches(listed.images);
  Progress progress("examinations", std::ssize(batches));
  for (const std::string& line : listed.skipped) progress.Print(line);
  if (batches.empty()) return Invalid("there are no images in ", options.inputs[0].string());
  ASSIGN_OR_RETURN(const Client client, Client::Open(options.client));
  ASSIGN_OR_RETURN(std::vector<Exam> priors,
                   About("--prior", ReadPriors(client, asked, options.priors)));
  for (const Exam& prior : priors) {
    if (std::ranges::any_of(
            batches, [&](const Batch& batch) { return exam::IsOfSamePatient(batch.whose, prior); }))
      continue;
    return Invalid("--prior: it is not known to be another study of the same patient");
  }
  RETURN_IF_ERROR(MakeFolder(options.out));
  *asked.mutable_extras() = options.dicom.exam_extras();
  asked.mutable_extras()->set_pdf(true);
  asked.mutable_extras()->set_fhir(true);

  const auto report = [&](const Batch& batch) -> absl::StatusOr<Exam> {
    // First, so that no earlier answer passes for this run's.
    ASSIGN_OR_RETURN(const fs::path folder, ClaimExamFolder(options.out / batch.name));
    asked.clear_priors();
    for (const Exam& prior : priors) {
      if (exam::IsOfSamePatient(batch.whose, prior)) *asked.add_priors() = AsPrior(prior);
    }
    ASSIGN_OR_RETURN(Exam exam, Analyze(client, asked, batch));
    RETURN_IF_ERROR(WriteExamFolder(folder, exam));
    if (!exam.study().uid().empty()) priors.push_back(AsPrior(exam));
    Print(exam, folder, progress);
    return exam;
  };
  const auto names = batches | std::views::transform(&Batch::name) | std::ranges::to<std::vector>();
  ASSIGN_OR_RETURN(ResultTable table, ResultTable::Claim(options.out, kTableHeader, names));
  int failures = 0;
  for (const auto& [index, batch] : std::views::enumerate(batches)) {
    const absl::StatusOr<Exam> exam =
        About(batch.name, CatchExceptions([&] { return report(batch); }));
    exam.ok() ? AddRows(*exam, index, table) : table.Add(index, {"FAILED"});
    if (!exam.ok()) progress.Print(exam.status().message());
    failures += exam.ok() && exam::ImagesNotAssessed(*exam).empty() ? 0 : 1;
    progress.Advance();
  }
  if (batches.size() > 1) RETURN_IF_ERROR(table.Write());
  progress.Print(kNotice);
  if (failures == 0) return absl::OkStatus();
  return absl::UnknownError(
      absl::StrCat(failures, " of ", batches.size(), " examinations failed or are incomplete"));
}

}  // namespace

void AddExam(CommandLine& program) {
  CommandLine command =
      program.Subcommand("exam", "Report on whole examinations, a finding for each mass");
  const auto options = std::make_shared<ExamOptions>();
  command.Required("FILE_OR_FOLDER", &options->inputs,
                   "DICOM, pictures or videos; folders and zips are searched");
  command.Required("--out", &options->out,
                   "It gets a folder for each study, with exam.json and report.pdf");
  command.Flag("--prior", &options->priors, "An earlier study: its exam.json, or its images");
  command.Flag("--spacing", &options->spacing,
               "A pixel's size in mm, for files that give none: X or X,Y");
  command.Setting("--operating-point", &options->operating_point, "Which kind of mistake to avoid");
  command.Choices("--operating-point", {"high-sensitivity", "high-specificity"});
  options->dicom.AddFlags(command);
  options->client.AddFlags(command);
  command.Examples(
      "  sonofold exam study/ --out reports\n"
      "  sonofold exam today.zip --prior reports/20260101-A17-1c2d3e4f --out reports");
  command.OnRun([options] { return Run(*options); });
}

}  // namespace sonofold
