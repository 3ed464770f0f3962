// `sonofold segment` and `sonofold classify`.

#include <algorithm>
#include <atomic>
#include <iostream>
#include <ranges>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "common/base/progress.h"
#include "common/client/clip_upload.h"
#include "common/imaging/limits.h"
#include "common/lesion/messages/messages.h"
#include "common/scan/clip_reader.h"
#include "tools/commands/analyze/outputs.h"
#include "tools/commands/analyze/requests.h"
#include "tools/commands/commands.h"
#include "tools/support/client.h"
#include "tools/support/inputs.h"
#include "tools/support/result_table.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxFilesAtOnce = 8;

struct AnalyzeOptions {
  std::vector<fs::path> inputs;
  fs::path out;
  RequestFlags request;
  ClientOptions client;
};

struct Answer {
  std::string summary;
  bool degraded = false;
  std::vector<std::vector<std::string>> rows;
  ResultFiles files;
};

absl::StatusOr<Answer> AnalyzeClipFile(const Client& client, const v1::ClipOptions& options,
                                       const Input& input, Progress& progress) {
  const auto show = [&](const v1::FrameResult& frame) {
    progress.Show(absl::StrCat("frame ", frame.frame(), " of ", frame.frame_count()));
  };
  ASSIGN_OR_RETURN(
      const ClipResult clip,
      About(input.name.string(), UploadClip(client.api(), {}, input.file, options, show)));
  Answer answer{absl::StrCat(clip.frames.size(), " frames: ", SummaryLine(clip.summary)), false,
                TableRows(clip.summary)};
  ASSIGN_OR_RETURN(answer.files, FilesOf(clip.summary, input, clip.frames));
  return answer;
}

template <typename Request>
absl::StatusOr<Answer> AnalyzeFile(const Client& client, Request request, const Input& input,
                                   Progress& progress) {
  RETURN_IF_ERROR(input.fault);
  if (!NeedsOneFrame(request) && IsClip(input.file)) {
    return AnalyzeClipFile(client, ClipOptionsFrom(request), input, progress);
  }
  absl::StatusOr<std::string> bytes = ReadFile(input.file, kMaxMessageBytes);
  if (!bytes.ok())
    return input.name == input.file ? bytes.status() : About(input.name.string(), bytes.status());
  request.mutable_image()->set_data(*std::move(bytes));
  ASSIGN_OR_RETURN(auto reply, About(input.name.string(), client.Send(std::move(request))));
  Answer answer{SummaryLine(reply), reply.degraded(), TableRows(reply)};
  ASSIGN_OR_RETURN(answer.files, FilesOf(std::move(reply), input));
  return answer;
}

// Those that no result may replace, such as a mask from an earlier run.
std::vector<fs::path> FilesRead(const RequestFlags& flags, const std::vector<Input>& inputs) {
  std::vector<fs::path> files = {flags.mask, flags.second_view, flags.second_mask};
  files.append_range(inputs | std::views::transform(&Input::file));
  return files;
}

template <typename Request>
absl::Status Analyze(const AnalyzeOptions& options) {
  KeepNewFilesPrivate();
  const Inputs listed = ListInputs(options.inputs, options.out);
  const std::vector<Input>& inputs = listed.images;
  Progress progress("images", std::ssize(inputs));
  for (const std::string& line : listed.skipped) progress.Print(line);
  if (inputs.empty()) return Invalid("there are no images in ", options.inputs[0].string());
  if (!options.request.second_view.empty() && inputs.size() > 1) {
    return Invalid("--second-view goes with one image");
  }
  ASSIGN_OR_RETURN(const Request request, options.request.Make<Request>());
  // Before anything else can fail, so that no earlier answer passes for this run's.
  ASSIGN_OR_RETURN(const std::vector<std::string> stems,
                   ClaimStems(options.out, inputs, FilesRead(options.request, inputs)));
  const auto names = inputs | std::views::transform(SourceName) | std::ranges::to<std::vector>();
  ASSIGN_OR_RETURN(ResultTable table, ResultTable::Claim(options.out, kTableHeader, names));
  ASSIGN_OR_RETURN(const Client client, Client::Open(options.client));
  RETURN_IF_ERROR(MakeFolder(options.out));

  std::atomic<int> failures = 0;
  const auto analyze = [&](int i) -> absl::Status {
    const Input& input = inputs[i];
    const std::string& stem = stems[i];
    ASSIGN_OR_RETURN(const Answer answer, AnalyzeFile(client, request, input, progress));
    RETURN_IF_ERROR(WriteResultSet(options.out, stem, answer.files));
    const std::string renamed = stem == StemOf(input.name) ? "" : " (as " + stem + ")";
    progress.Print(absl::StrCat(input.name.string(), renamed, ": ", answer.summary), std::cout);
    for (const std::vector<std::string>& row : answer.rows) table.Add(i, row);
    if (answer.degraded) ++failures;
    return absl::OkStatus();
  };
  const int at_once = std::min(options.client.process.threads + 1, kMaxFilesAtOnce);
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(inputs.size()), at_once, [&](int i) {
    if (const absl::Status done = CatchExceptions([&] { return analyze(i); }); !done.ok()) {
      ++failures;
      progress.Print(done.message());
      table.Add(i, {"FAILED", absl::CHexEscape(done.message())});
    }
    progress.Advance();
    return absl::OkStatus();
  }));
  if (inputs.size() > 1) RETURN_IF_ERROR(table.Write());
  if constexpr (std::is_same_v<Request, v1::ClassifyRequest>) {
    progress.Print(absl::StrFormat("At %s, a score of %.3f or more is called possibly malignant.",
                                   options.request.operating_point,
                                   request.operating_point() == v1::OPERATING_POINT_HIGH_SPECIFICITY
                                       ? client.model().high_specificity_threshold()
                                       : client.model().high_sensitivity_threshold()));
  }
  progress.Print(absl::StrCat("Results are in ", options.out.string(), ". ", kNotice));
  if (failures == 0) return absl::OkStatus();
  return absl::UnknownError(absl::StrCat(failures.load(), " of ", inputs.size(), " files failed"));
}

template <typename Request>
std::shared_ptr<AnalyzeOptions> AddSharedFlags(CommandLine& command) {
  const auto options = std::make_shared<AnalyzeOptions>();
  command.Required("FILE_OR_FOLDER", &options->inputs,
                   "DICOM, pictures or videos; folders and zips are searched");
  command.Required("--out", &options->out, "For STEM.json, STEM.mask.png and STEM.overlay.png");
  options->request.AddFlags(command);
  options->client.AddFlags(command);
  command.OnRun([options] { return Analyze<Request>(*options); });
  return options;
}

}  // namespace

void AddSegment(CommandLine& program) {
  CommandLine command = program.Subcommand("segment", "Outline and measure the lesions in images");
  AddSharedFlags<v1::SegmentRequest>(command);
  command.Examples(
      "  sonofold segment scan.png --out results\n"
      "  sonofold segment scans/ --out results --vote-map --server 127.0.0.1:50051");
}

void AddClassify(CommandLine& program) {
  CommandLine command = program.Subcommand("classify", "Outline lesions and score them");
  AddSharedFlags<v1::ClassifyRequest>(command)->request.AddClassifyFlags(command);
  command.Examples(
      "  sonofold classify scans/ --out results\n"
      "  sonofold classify clip.dcm --no-segmentation --out results\n"
      "  sonofold classify scan.png --spacing 0.07 --point 210,140 --out results\n"
      "  sonofold classify scan.png --mask outline.png --out results");
}

}  // namespace sonofold
