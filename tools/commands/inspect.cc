// `sonofold inspect`.

#include <fstream>
#include <nlohmann/json.hpp>
#include <print>

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/imaging/limits.h"
#include "common/imaging/scope.h"
#include "common/scan/clip_reader.h"
#include "common/scan/scan.h"
#include "tools/commands/commands.h"

namespace sonofold {
namespace {

using Json = nlohmann::ordered_json;

struct InspectOptions {
  std::filesystem::path file;
  std::filesystem::path png;
};

// A clip may be far larger than the limit, but its first frame is not.
absl::StatusOr<Scan> ReadFirstFrame(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string start, ReadFileStart(path, kMaxMessageBytes + 1));
  if (start.size() <= kMaxMessageBytes) return About(path.string(), ReadScan(start, {.frame = 1}));
  if (!IsClip(path)) return Invalid(path.string(), ": over the limit of 32 MiB for one image");
  ClipReader reader;
  std::ifstream file(path, std::ios::binary);
  ASSIGN_OR_RETURN(const std::optional<std::string> frame,
                   About(path.string(), reader.NextFrom(file)));
  ASSIGN_OR_RETURN(Scan scan,
                   About(path.string(), ReadClipFrame(reader.dicom_header(), frame.value_or(""))));
  scan.frame_count = reader.frame_count();
  return scan;
}

Json Describe(cv::Rect box) {
  return {{"x", box.x}, {"y", box.y}, {"width", box.width}, {"height", box.height}};
}

Json Describe(const std::optional<Spacing>& spacing) {
  return spacing ? Json{{"x_mm", spacing->x}, {"y_mm", spacing->y}} : Json();
}

absl::Status Inspect(const InspectOptions& options) {
  ASSIGN_OR_RETURN(const Scan scan, ReadFirstFrame(options.file));
  Json report = {{"rows", scan.image.rows},
                 {"columns", scan.image.cols},
                 {"frames", scan.frame_count},
                 {"scan_areas", Json::array()},
                 {"spacing", scan.regions.empty() ? Json() : Describe(scan.regions[0].spacing)}};
  for (const ScanArea& region : scan.regions) {
    Json entry = Describe(region.box);
    entry["spacing"] = Describe(region.spacing);
    for (const ScanArea& area : scan.areas) {
      if ((area.box & region.box) != area.box) continue;
      Json& tissue = entry["tissue"].emplace_back(Describe(area.box));
      if (const auto why = WhyNotBMode(scan.image(area.box))) tissue["not_b_mode"] = why->reason;
    }
    report["scan_areas"].push_back(entry);
  }
  if (!scan.no_spacing_reason.empty()) report["no_spacing_reason"] = scan.no_spacing_reason;
  if (!scan.out_of_scope.empty()) report["out_of_scope"] = scan.out_of_scope;

  if (!options.png.empty()) {
    std::error_code missing;
    if (std::filesystem::equivalent(options.png, options.file, missing)) {
      return Invalid("--png would replace the file itself");
    }
    KeepNewFilesPrivate();
    RETURN_IF_ERROR(WriteFile(options.png, EncodePng(scan.grey)));
  }
  std::println("{}", report.dump(2));
  return absl::OkStatus();
}

}  // namespace

void AddInspect(CommandLine& program) {
  CommandLine command =
      program.Subcommand("inspect", "Show how a file is read: size, scan areas and spacing");
  const auto options = std::make_shared<InspectOptions>();
  command.Required("FILE", &options->file, "DICOM, a picture or a video");
  command.Flag("--png", &options->png, "Write the first frame here, in 8-bit grey");
  command.Examples("  sonofold inspect scan.dcm --png scan.png");
  command.OnRun([options] { return Inspect(*options); });
}

}  // namespace sonofold
