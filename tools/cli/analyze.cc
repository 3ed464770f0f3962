// `sonofold segment` and `sonofold classify`.

#include <algorithm>
#include <atomic>
#include <iostream>

#include "absl/strings/str_format.h"
#include "common/base/progress.h"
#include "common/imaging/limits.h"
#include "common/lesion/messages.h"
#include "services/gateway/clip_upload.h"
#include "tools/cli/client.h"
#include "tools/cli/commands.h"
#include "tools/cli/inputs.h"
#include "tools/cli/outputs.h"
#include "tools/cli/requests.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxFilesAtOnce = 8;

struct Options {
  std::vector<fs::path> inputs;
  fs::path out;
  RequestFlags request;
  ClientOptions client;
};

// These two return the summary line.
absl::StatusOr<std::string> AnalyzeClipFile(const Client& client, const v1::ClipOptions& options,
                                            const fs::path& input, const std::string& prefix,
                                            Progress& progress) {
  const auto show = [&](const v1::FrameResult& frame) {
    progress.Show(absl::StrCat("frame ", frame.frame(), " of ", frame.frame_count()));
  };
  ASSIGN_OR_RETURN(const ClipResult clip,
                   About(input.string(), UploadClip(client.api(), {}, input, options, show)));
  RETURN_IF_ERROR(WriteResults(clip.summary, prefix, clip.frames));
  return absl::StrCat(clip.frames.size(), " frames: ", SummaryLine(clip.summary));
}

template <typename Request>
absl::StatusOr<std::string> AnalyzeFile(const Client& client, Request request,
                                        const fs::path& input, const std::string& prefix,
                                        Progress& progress) {
  if (!NeedsOneFrame(request) && IsClip(input)) {
    return AnalyzeClipFile(client, ClipOptionsFrom(request), input, prefix, progress);
  }
  ASSIGN_OR_RETURN(*request.mutable_image()->mutable_data(), ReadFile(input, kMaxMessageBytes));
  ASSIGN_OR_RETURN(auto reply, About(input.string(), client.Send(std::move(request))));
  std::string summary = SummaryLine(reply);
  RETURN_IF_ERROR(WriteResults(std::move(reply), prefix));
  return summary;
}

// A result must not replace a file that the same command reads, such as a corrected mask.
absl::Status CheckNothingIsLost(std::vector<fs::path> read, const Options& options,
                                const std::vector<std::string>& stems) {
  read.insert(read.end(),
              {options.request.mask, options.request.second_view, options.request.second_mask});
  for (const fs::path& file : read) {
    const std::string name = file.filename();
    for (const std::string_view ending : kResultEndings) {
      std::error_code missing;
      if (name.ends_with(ending) && fs::equivalent(file, options.out / name, missing) &&
          std::ranges::contains(stems, name.substr(0, name.size() - ending.size()))) {
        return Invalid("the results would replace ", file.string(), "; choose another --out");
      }
    }
  }
  return absl::OkStatus();
}

template <typename Request>
absl::Status Analyze(const Options& options) {
  const std::vector<fs::path> inputs = ListInputs(options.inputs, options.out);
  if (inputs.empty()) return Invalid("there are no images in ", options.inputs[0].string());
  if (!options.request.second_view.empty() && inputs.size() > 1) {
    return Invalid("--second-view goes with one image");
  }
  const std::vector<std::string> stems = OutputStems(inputs);
  RETURN_IF_ERROR(CheckNothingIsLost(inputs, options, stems));
  ASSIGN_OR_RETURN(const Request request, options.request.Make<Request>());
  ASSIGN_OR_RETURN(const Client client, Client::Open(options.client));
  RETURN_IF_ERROR(MakeFolder(options.out));

  std::atomic<int> failures = 0;
  Progress progress("images", std::ssize(inputs));
  const int at_once = std::min(options.client.process.threads + 1, kMaxFilesAtOnce);
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(inputs.size()), at_once, [&](int i) {
    const absl::StatusOr<std::string> summary = CatchExceptions(
        [&] { return AnalyzeFile(client, request, inputs[i], options.out / stems[i], progress); });
    if (summary.ok()) {
      const std::string renamed = stems[i] == inputs[i].stem() ? "" : " (as " + stems[i] + ")";
      progress.Print(absl::StrCat(inputs[i].string(), renamed, ": ", *summary), std::cout);
    } else {
      ++failures;
      progress.Print(summary.status().message());
    }
    progress.Advance();
    return absl::OkStatus();
  }));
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
std::shared_ptr<Options> AddSharedFlags(CommandLine& command) {
  const auto options = std::make_shared<Options>();
  command.Required("FILE_OR_FOLDER", &options->inputs,
                   "DICOM, PNG, JPEG, BMP or TIFF; folders are searched");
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
