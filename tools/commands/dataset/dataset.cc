// `sonofold dataset`.

#include <array>
#include <opencv2/core.hpp>
#include <print>

#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/scan/mask_file.h"
#include "tools/commands/commands.h"
#include "tools/commands/dataset/join.h"
#include "tools/commands/dataset/layouts.h"
#include "tools/commands/dataset/pack.h"
#include "tools/support/dataset/manifest.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

struct DatasetOptions {
  fs::path busbra, uclm, breast, folders, pack, out;
  JoinOptions join;
  std::string split;

  fs::path Beside(const char* ending) const { return out.string() + ending; }
};

absl::Status MergeMasks(const std::vector<fs::path>& masks, const fs::path& merged) {
  cv::Mat all;
  for (const fs::path& path : masks) {
    ASSIGN_OR_RETURN(const std::string file, ReadFile(path));
    ASSIGN_OR_RETURN(const cv::Mat mask, About(path.string(), ReadMaskFile(file)));
    if (all.empty()) all = mask;
    RETURN_IF_ERROR(About(path.string(), CheckMaskSize(mask.size(), all.size())));
    all |= mask;
  }
  RETURN_IF_ERROR(MakeFolder(merged.parent_path()));
  return WriteFile(merged, EncodePng(all));
}

absl::StatusOr<std::vector<Listed>> ListAll(const DatasetOptions& options) {
  std::vector<Listing> listings;
  if (!options.busbra.empty()) listings.push_back(ListBusBra(options.busbra));
  if (!options.uclm.empty()) listings.push_back(ListBusUclm(options.uclm));
  if (!options.breast.empty()) listings.push_back(ListBreast(options.breast));
  if (!options.folders.empty())
    listings.push_back(
        ListFolders(options.folders, options.split.empty() ? "train" : options.split));
  for (Listing& listing : listings) {
    RETURN_IF_ERROR(listing.status());
    for (Listed& entry : *listing) entry.patient.insert(0, entry.source + "-");
  }
  if (!options.pack.empty()) listings.push_back(Pack(options.pack, options.Beside(".images")));
  if (options.join.images.empty() != options.join.sheet.empty())
    return Invalid("--images and --sheet go together");
  if (!options.join.sheet.empty()) {
    JoinOptions join = options.join;
    join.split = options.split;
    join.masks = options.Beside(".masks");
    listings.push_back(JoinToSheet(join));
  }
  if (listings.empty())
    return Invalid("give --images and --sheet, --folders, --busbra, --uclm, --breast or --pack");
  std::vector<Listed> all;
  for (const Listing& listing : listings) {
    RETURN_IF_ERROR(listing.status());
    all.append_range(*listing);
  }
  return all;
}

// `merged` is where its masks go if it has several.
absl::StatusOr<Case> CaseOf(const Listed& entry, const fs::path& merged) {
  if (!fs::exists(entry.image)) return absl::NotFoundError(entry.image.string() + " is missing");
  if (entry.masks.size() > 1) RETURN_IF_ERROR(MergeMasks(entry.masks, merged));
  Case made{.place = entry.image,
            .image = entry.image,
            .mask = entry.masks.empty()      ? ""
                    : entry.masks.size() > 1 ? merged
                                             : entry.masks[0],
            .patient = absl::AsciiStrToLower(entry.patient),
            .source = entry.source,
            .split = SplitName(entry.split),
            .notes = entry.notes,
            .group = entry.group,
            .patient_as_typed = entry.patient};
  ASSIGN_OR_RETURN(made.label, About(entry.image.string(), LabelOf(entry.label, "label")));
  return made;
}

absl::Status Make(const DatasetOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<Listed> listed, ListAll(options));
  std::vector<Case> cases;
  for (const Listed& entry : listed) {
    ASSIGN_OR_RETURN(Case made, CaseOf(entry, options.Beside(".masks") /
                                                  absl::StrCat(cases.size() + 1, ".png")));
    cases.push_back(std::move(made));
  }
  RETURN_IF_ERROR(CheckCases(cases));
  const fs::path folder = fs::absolute(options.out).parent_path();
  RETURN_IF_ERROR(MakeFolder(folder));
  RETURN_IF_ERROR(WriteFile(options.out, ManifestText(cases, folder)));
  std::println("Listed {} images", cases.size());
  return absl::OkStatus();
}

absl::Status Run(const DatasetOptions& options) {
  KeepNewFilesPrivate();
  const std::array outputs = {options.out, options.Beside(".masks"), options.Beside(".images")};
  for (const fs::path& path : outputs) {
    if (fs::exists(fs::symlink_status(path)))
      return absl::AlreadyExistsError(path.string() + " already exists; choose a new file");
  }
  absl::Status made = CatchExceptions([&] { return Make(options); });
  for (const fs::path& path : outputs) {
    if (std::error_code ignored; !made.ok()) fs::remove_all(path, ignored);
  }
  return made;
}

}  // namespace

void AddDataset(CommandLine& program) {
  CommandLine command = program.Subcommand(
      "dataset", "Make a manifest from images and a spreadsheet, or from public data sets");
  const auto options = std::make_shared<DatasetOptions>();
  command.Flag("--images", &options->join.images, "A folder of pictures, or a DICOM export");
  command.Flag("--sheet", &options->join.sheet,
               "Their pathology as CSV: by file, or by accession or patient and side");
  command.Flag("--column", &options->join.columns,
               "NAME=HEADER, for a column whose header is unclear");
  command.Flag("--busbra", &options->busbra, "The folder with bus_data.csv");
  command.Flag("--uclm", &options->uclm, "The folder with INFO.csv");
  command.Flag("--breast", &options->breast, "BrEaST's workbook, saved as CSV beside its images");
  command.Flag("--folders", &options->folders, "Holds LABEL/PATIENT/NAME.png and NAME_mask.png");
  command.Flag("--split", &options->split,
               "The split of the images in --images [none] or --folders [train]");
  command.Flag("--pack", &options->pack,
               "A manifest, of whose training images to make small copies");
  command.Required("--out", &options->out, "The manifest, which must be new");
  command.Examples(
      "  sonofold dataset --images export/ --sheet pathology.csv --out site.csv\n"
      "  sonofold dataset --busbra BUSBRA --uclm BUS-UCLM --breast BrEaST/cases.csv --out "
      "manifest.csv\n"
      "  sonofold dataset --folders site --split test --out site.csv");
  command.OnRun([options] { return Run(*options); });
}

}  // namespace sonofold
