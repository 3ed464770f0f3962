// `sonofold segment` and `sonofold classify`.

#include <algorithm>
#include <atomic>
#include <iostream>
#include <map>
#include <ranges>

#include "absl/strings/str_format.h"
#include "common/base/progress.h"
#include "common/imaging/limits.h"
#include "common/lesion/messages.h"
#include "services/gateway/clip_upload.h"
#include "services/gateway/dicom_kinds.h"
#include "tools/cli/client.h"
#include "tools/cli/commands.h"
#include "tools/cli/inputs.h"
#include "tools/cli/outputs.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxFilesAtOnce = 8;

const std::map<std::string, v1::Method> kMethods = {{"vote", v1::METHOD_VOTE},
                                                    {"second-look", v1::METHOD_SECOND_LOOK},
                                                    {"point-network", v1::METHOD_POINT_NETWORK}};

struct Options {
  std::vector<fs::path> inputs;
  fs::path out;
  std::vector<double> point;
  int frame = 0;
  std::vector<double> spacing;
  std::string method;
  DicomKinds dicom;
  std::optional<double> vote_threshold;
  std::vector<int> folds;
  bool vote_map = false;
  fs::path mask;
  std::string operating_point = "high-sensitivity";
  ClientOptions client;
};

// All of the request but the image's bytes.
template <typename Request>
absl::StatusOr<Request> MakeRequest(const Options& options) {
  Request request;
  if (!options.point.empty()) {
    if (options.point.size() != 2) return Invalid("--point takes X,Y");
    *request.mutable_point() = ToMessage(SourcePoint{options.point[0], options.point[1]});
  }
  request.mutable_image()->set_frame(options.frame);
  if (!options.spacing.empty()) {
    if (options.spacing.size() > 2) return Invalid("--spacing takes MM, or X,Y");
    *request.mutable_image()->mutable_spacing() =
        ToMessage(Spacing{options.spacing.front(), options.spacing.back()});
  }
  if (!options.method.empty()) request.set_method(kMethods.at(options.method));
  if (options.vote_threshold) request.mutable_vote()->set_threshold(*options.vote_threshold);
  request.mutable_vote()->mutable_folds()->Assign(options.folds.begin(), options.folds.end());
  *request.mutable_extras() = options.dicom.extras();
  request.mutable_extras()->set_overlay(true);
  request.mutable_extras()->set_vote_map(options.vote_map);
  if constexpr (std::is_same_v<Request, v1::ClassifyRequest>) {
    if (!options.mask.empty()) {
      ASSIGN_OR_RETURN(*request.mutable_mask_image(), ReadImage(options.mask));
    }
    if (options.operating_point == "high-specificity") {
      request.set_operating_point(v1::OPERATING_POINT_HIGH_SPECIFICITY);
    }
  }
  return request;
}

template <typename Request>
v1::ClipOptions ClipOptionsFrom(const Request& request) {
  v1::ClipOptions options;
  *options.mutable_vote() = request.vote();
  *options.mutable_extras() = request.extras();
  options.set_method(request.method());
  if (request.image().has_spacing()) *options.mutable_spacing() = request.image().spacing();
  if constexpr (std::is_same_v<Request, v1::ClassifyRequest>) {
    options.set_operating_point(request.operating_point());
  } else {
    options.set_outline_only(true);
  }
  return options;
}

// These two return the summary line.
absl::StatusOr<std::string> AnalyzeClipFile(const Client& client, const v1::ClipOptions& options,
                                            const fs::path& input, const std::string& prefix,
                                            Progress& progress) {
  std::vector<v1::FrameResult> frames;
  const auto keep = [&](v1::FrameResult frame) {
    progress.Show(absl::StrCat("frame ", frame.frame(), " of ", frame.frame_count()));
    frames.push_back(std::move(frame));
  };
  ASSIGN_OR_RETURN(const v1::ClassifyResponse summary,
                   About(input.string(), UploadClip(client.api(), {}, input, options, keep)));
  RETURN_IF_ERROR(WriteResults(summary, prefix, frames));
  return absl::StrCat(frames.size(), " frames: ", SummaryLine(summary));
}

template <typename Request>
absl::StatusOr<std::string> AnalyzeFile(const Client& client, Request request,
                                        const fs::path& input, const std::string& prefix,
                                        Progress& progress) {
  if (request.image().frame() == 0 && request.target_case() == Request::TARGET_NOT_SET &&
      IsClip(input)) {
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
  if (!options.mask.empty()) read.push_back(options.mask);
  for (const fs::path& file : read) {
    const std::string name = file.filename();
    for (const std::string_view ending : kResultEndings) {
      std::error_code missing;
      if (name.ends_with(ending) && fs::equivalent(file, options.out / name, missing) &&
          std::ranges::count(stems, name.substr(0, name.size() - ending.size())) > 0) {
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
  const std::vector<std::string> stems = OutputStems(inputs);
  RETURN_IF_ERROR(CheckNothingIsLost(inputs, options, stems));
  ASSIGN_OR_RETURN(const Request request, MakeRequest<Request>(options));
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
                                   options.operating_point,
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
  command.Flag("--point", &options->point, "X,Y: only the lesion at this pixel");
  command.Flag("--frame", &options->frame, "Only this frame of a clip, counted from 1");
  command.Flag("--spacing", &options->spacing,
               "MM or X,Y: a pixel's size, where the file gives none");
  command.Flag(
      "--method", &options->method,
      "How to outline [point-network with --point, vote with a flag for it, else second-look]");
  const auto methods = std::views::keys(kMethods);
  command.Choices("--method", {methods.begin(), methods.end()});
  options->dicom.AddFlags(command);
  command.Flag("--vote-threshold", &options->vote_threshold,
               "The share of folds that must mark a pixel [0.5]");
  command.Flag("--folds", &options->folds, "Only these vote, such as 0,3,7");
  command.Flag("--vote-map", &options->vote_map, "Also write STEM.votes.png");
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
  const std::shared_ptr<Options> options = AddSharedFlags<v1::ClassifyRequest>(command);
  command.Flag("--mask", &options->mask, "Score this outline instead of finding one");
  command.Excludes("--mask", "--point");
  command.Flag("--operating-point", &options->operating_point, "Which kind of mistake to avoid");
  command.Choices("--operating-point", {"high-sensitivity", "high-specificity"});
  command.Examples(
      "  sonofold classify scans/ --out results\n"
      "  sonofold classify clip.dcm --no-segmentation --out results\n"
      "  sonofold classify scan.png --spacing 0.07 --point 210,140 --out results\n"
      "  sonofold classify scan.png --mask outline.png --out results");
}

}  // namespace sonofold
