// `sonofold segment` and `sonofold classify`.

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <atomic>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/progress.h"
#include "common/imaging/codec.h"
#include "common/lesion/messages.h"
#include "common/lesion/overlay.h"
#include "tools/cli/client.h"
#include "tools/cli/commands.h"
#include "tools/cli/inputs.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxFilesAtOnce = 8;

struct Options {
  std::vector<fs::path> inputs;
  fs::path out;
  std::vector<double> point;
  std::optional<double> vote_threshold;
  std::vector<int> folds;
  bool vote_map = false;
  fs::path mask;
  std::string operating_point = "high-sensitivity";
  ClientOptions client;
};

// All of the request but the image.
template <typename Request>
absl::StatusOr<Request> MakeRequest(const Options& options) {
  Request request;
  if (!options.point.empty()) {
    if (options.point.size() != 2) return Invalid("--point takes X,Y");
    *request.mutable_point() = ToMessage(SourcePoint{options.point[0], options.point[1]});
  }
  if (options.vote_threshold) request.mutable_vote()->set_threshold(*options.vote_threshold);
  request.mutable_vote()->mutable_folds()->Assign(options.folds.begin(), options.folds.end());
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

std::string Summary(v1::Outcome outcome, const std::string& reason, const Lesions& lesions) {
  if (outcome != v1::OUTCOME_LESIONS_FOUND) return absl::StrCat(OutcomeText(outcome), ": ", reason);
  return absl::StrJoin(lesions, "; ", [](std::string* text, const v1::Lesion& lesion) {
    absl::StrAppendFormat(text, "lesion at %.0f,%.0f, %.0f x %.0f px", lesion.centre().x(),
                          lesion.centre().y(), lesion.longest_axis().length_px(),
                          lesion.perpendicular_axis().length_px());
    const std::string verdict = VerdictText(lesion);
    if (!verdict.empty()) absl::StrAppend(text, ", ", verdict);
  });
}

// Writes the pictures as files and the rest as JSON, which comes last: it marks the set as whole.
template <typename Response>
absl::Status WriteResults(Response reply, const std::string& prefix) {
  ASSIGN_OR_RETURN(const cv::Mat mask, DecodeMask(reply.mask()));
  RETURN_IF_ERROR(WriteFile(prefix + ".mask.png", EncodePng(mask)));
  RETURN_IF_ERROR(WriteFile(prefix + ".overlay.png", reply.pictures().overlay_png()));
  if (!reply.pictures().vote_map_png().empty()) {
    RETURN_IF_ERROR(WriteFile(prefix + ".votes.png", reply.pictures().vote_map_png()));
  }
  reply.clear_pictures();
  google::protobuf::util::JsonPrintOptions style;
  style.add_whitespace = true;
  style.always_print_fields_with_no_presence = true;
  style.preserve_proto_field_names = true;
  std::string json;
  RETURN_IF_ERROR(google::protobuf::util::MessageToJsonString(reply, &json, style));
  return WriteFile(prefix + ".json", json);
}

// Returns the summary.
template <typename Request>
absl::StatusOr<std::string> AnalyzeFile(const Client& client, Request request,
                                        const fs::path& input, const std::string& prefix) {
  ASSIGN_OR_RETURN(*request.mutable_image(), ReadImage(input));
  ASSIGN_OR_RETURN(auto reply, About(input.string(), client.Send(std::move(request))));
  std::string summary = Summary(reply.outcome(), reply.reason(), reply.lesions());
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
        [&] { return AnalyzeFile(client, request, inputs[i], options.out / stems[i]); });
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
                   "PNG, JPEG, BMP or TIFF; folders are searched");
  command.Required("--out", &options->out, "For STEM.json, STEM.mask.png and STEM.overlay.png");
  command.Flag("--point", &options->point, "X,Y: only the lesion at this pixel");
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
      "  sonofold classify scan.png --point 210,140 --out results\n"
      "  sonofold classify scan.png --mask outline.png --out results");
}

}  // namespace sonofold
