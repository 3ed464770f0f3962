// `sonofold dataset`.

#include <opencv2/core.hpp>
#include <print>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/imaging/codec.h"
#include "common/scan/mask_file.h"
#include "tools/commands/commands.h"
#include "tools/commands/dataset/layouts.h"
#include "tools/commands/dataset/pack.h"
#include "tools/support/dataset/csv.h"
#include "tools/support/dataset/manifest.h"

namespace sonofold {
namespace {

namespace fs = std::filesystem;

struct Options {
  fs::path busbra, uclm, breast, folders, pack, out;
  std::string split = "train";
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

// `merged` is where its masks go if it has several.
absl::StatusOr<std::string> Row(const Listed& entry, const fs::path& folder,
                                const fs::path& merged) {
  if (!fs::exists(entry.image)) return absl::NotFoundError(entry.image.string() + " is missing");
  if (entry.masks.size() > 1) RETURN_IF_ERROR(MergeMasks(entry.masks, merged));
  // Starting with a dot, a path can never look like a formula.
  const auto cell = [&](const fs::path& path) {
    return CsvText(("." / fs::relative(path, folder)).string());
  };
  const std::string mask =
      entry.masks.empty() ? "" : cell(entry.masks.size() > 1 ? merged : entry.masks[0]);
  std::string notes;
  for (const char* column : kNotes) {
    notes += "," + (entry.notes.contains(column) ? CsvText(entry.notes.at(column)) : "");
  }
  return absl::StrCat(cell(entry.image), ",", mask, ",", CsvText(entry.source), ",",
                      CsvText(entry.patient), ",", CsvText(entry.split), ",",
                      CsvText(absl::AsciiStrToLower(entry.label)), notes, "\n");
}

absl::Status Run(const Options& options) {
  const fs::path merged = options.out.string() + ".masks";
  if (fs::exists(options.out)) {
    return absl::AlreadyExistsError(options.out.string() + " already exists; choose a new file");
  }
  std::vector<Listing> listings;
  if (!options.busbra.empty()) listings.push_back(ListBusBra(options.busbra));
  if (!options.uclm.empty()) listings.push_back(ListBusUclm(options.uclm));
  if (!options.breast.empty()) listings.push_back(ListBreast(options.breast));
  if (!options.folders.empty()) listings.push_back(ListFolders(options.folders, options.split));
  for (Listing& listing : listings) {
    RETURN_IF_ERROR(listing.status());
    for (Listed& entry : *listing) entry.patient.insert(0, entry.source + "-");
  }
  if (!options.pack.empty())
    listings.push_back(Pack(options.pack, options.out.string() + ".images"));
  if (listings.empty()) return Invalid("give --busbra, --uclm, --breast, --folders or --pack");

  const fs::path folder = fs::absolute(options.out).parent_path();
  RETURN_IF_ERROR(MakeFolder(folder));
  std::string csv = "image,mask,source,patient,split,label," + absl::StrJoin(kNotes, ",") + "\n";
  int count = 0;
  for (const Listing& listing : listings) {
    RETURN_IF_ERROR(listing.status());
    for (const Listed& entry : *listing) {
      ASSIGN_OR_RETURN(const std::string row,
                       Row(entry, folder, merged / absl::StrCat(++count, ".png")));
      csv += row;
    }
  }
  RETURN_IF_ERROR(WriteFile(options.out, csv));
  // It stays, since the message names a line.
  RETURN_IF_ERROR(
      ReadManifest(options.out, options.pack.empty() ? Masks::kRequired : Masks::kOptional)
          .status());
  std::println("Listed {} images", count);
  return absl::OkStatus();
}

}  // namespace

void AddDataset(CommandLine& program) {
  CommandLine command =
      program.Subcommand("dataset", "Make a manifest from public data sets or folders");
  const auto options = std::make_shared<Options>();
  command.Flag("--busbra", &options->busbra, "The folder with bus_data.csv");
  command.Flag("--uclm", &options->uclm, "The folder with INFO.csv");
  command.Flag("--breast", &options->breast, "BrEaST's workbook, saved as CSV beside its images");
  command.Flag("--folders", &options->folders, "Holds LABEL/PATIENT/NAME.png and NAME_mask.png");
  command.Flag("--split", &options->split, "The split of the images in --folders");
  command.Flag("--pack", &options->pack,
               "A manifest, of whose training images to make small copies");
  command.Required("--out", &options->out, "The manifest, which must be new");
  command.Examples(
      "  sonofold dataset --busbra BUSBRA --uclm BUS-UCLM --breast BrEaST/cases.csv --out "
      "manifest.csv\n"
      "  sonofold dataset --folders site --split test --out site.csv");
  command.OnRun([options] { return Run(*options); });
}

}  // namespace sonofold
