#include "tools/commands/evaluate/report.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "common/base/progress.h"
#include "tools/commands/evaluate/html.h"
#include "tools/commands/evaluate/sheets.h"
#include "tools/support/dataset/csv.h"

namespace sonofold {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::pair<std::string_view, SummaryField>, 6> kMeasures = {
    {{"Mean Dice", &Summary::mean_dice},
     {"Median Dice", &Summary::median_dice},
     {"AUC", &Summary::auc},
     {"Sensitivity", &Summary::sensitivity},
     {"Specificity", &Summary::specificity},
     {"Normals marked", &Summary::normals_marked}}};

std::string KeyOf(std::string_view title) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(title), {{" ", "_"}});
}

// By source and split.
std::map<std::pair<std::string, std::string>, Subset> GroupsOf(const Evidence& evidence) {
  std::map<std::pair<std::string, std::string>, Subset> groups;
  for (int i = 0; i < std::ssize(evidence.cases); ++i) {
    groups[{evidence.cases[i].source, evidence.cases[i].split}].push_back(i);
  }
  return groups;
}

int64_t NotAssessed(const Evidence& evidence, const Subset& group) {
  return std::ranges::count_if(group,
                               [&](int i) { return !evidence.findings.results[i].assessed; });
}

Sheet Overview(const Evidence& evidence, const Subset& group) {
  Sheet sheet{
      .title = "Overall",
      .note = absl::StrCat(
          "Verdicts are at high sensitivity. Images not assessed, which count as having no score: ",
          NotAssessed(evidence, group), "."),
      .rows = {{"all", static_cast<int>(group.size())}}};
  for (const auto& [title, measure] : kMeasures) {
    sheet.columns.emplace_back(title);
    sheet.rows[0].figures.push_back(
        Estimate(evidence.cases, group, Summarized(evidence.findings.results, measure)));
  }
  return sheet;
}

void AddFigures(const Sheet& sheet, const Row& row, Json& entry) {
  entry["images"] = row.images;
  for (const auto& [column, figure] : std::views::zip(sheet.columns, row.figures)) {
    if (figure.value) entry[KeyOf(column)] = *figure.value;
    if (figure.interval) {
      entry[KeyOf(column) + "_interval"] = {figure.interval->low, figure.interval->high};
    }
  }
}

std::string Csv(const Evidence& evidence) {
  std::string csv =
      "image,source,split,patient,label,dice,lesions,assessed,score,called_malignant,tpf,fpf,false_"
      "lesions,size_error_mm\n";
  const auto known = [](double value) {
    return std::isnan(value) ? "" : absl::StrFormat("%.6f", value);
  };
  for (const auto& [entry, result] : std::views::zip(evidence.cases, evidence.findings.results)) {
    absl::StrAppendFormat(
        &csv, "%s,%s,%s,%s,%s,%s,%d,%d,%.9f,%d,%s,%s,%s,%s\n", CsvText(entry.image.string()),
        CsvText(entry.source), CsvText(entry.split), CsvText(entry.patient_as_typed),
        LabelName(entry.label), known(result.dice), result.lesions, result.assessed, result.score,
        result.called_malignant, known(result.tpf), known(result.fpf),
        std::isnan(result.false_lesions) ? "" : absl::StrCat(result.false_lesions),
        known(result.size_error_mm));
  }
  return csv;
}

}  // namespace

std::string SummaryTable(const Evidence& evidence) {
  std::string table = absl::StrFormat("%-10s %-9s images  not_assessed", "source", "split");
  for (const auto& [title, measure] : kMeasures) {
    absl::StrAppendFormat(&table, "  %6s", KeyOf(title));
  }
  for (const auto& [key, group] : GroupsOf(evidence)) {
    absl::StrAppendFormat(&table, "\n%-10s %-9s %6d  %12d", Printable(key.first),
                          Printable(key.second), group.size(), NotAssessed(evidence, group));
    for (const auto& [title, measure] : kMeasures) {
      const std::optional<double> value = Summarized(evidence.findings.results, measure)(group);
      absl::StrAppendFormat(&table, "  %*s", std::max(6, static_cast<int>(title.size())),
                            value ? absl::StrFormat("%.4f", *value) : "-");
    }
  }
  return table + "\n";
}

std::string Comparisons(const Evidence& evidence) {
  std::string lines;
  for (const auto& [key, group] : GroupsOf(evidence)) {
    for (const std::string& sentence : CompareBundles(evidence, group)) {
      absl::StrAppend(&lines, Printable(absl::StrCat(key.first, " ", key.second, ": ", sentence)),
                      "\n");
    }
  }
  return lines;
}

absl::Status WriteReport(const std::filesystem::path& folder, const Evidence& evidence,
                         const v1::GetModelInfoResponse& model, const std::string& route) {
  Json report = {{"bundle_digest", model.bundle_digest()},
                 {"calibration", model.calibration()},
                 {"route", route}};
  std::string sections;
  for (const auto& [key, group] : GroupsOf(evidence)) {
    Json entry = {{"source", key.first},
                  {"split", key.second},
                  {"not_assessed", NotAssessed(evidence, group)}};
    Sheet overview = Overview(evidence, group);
    for (const std::string& sentence : CompareBundles(evidence, group))
      overview.note += " " + sentence;
    AddFigures(overview, overview.rows[0], entry);
    std::vector<Sheet> sheets = VerdictSheets(evidence, group);
    sheets.append_range(OutlineSheets(evidence, group));
    for (const Sheet& sheet : sheets) {
      for (const Row& row : sheet.rows) {
        AddFigures(sheet, row, entry[sheet.key].emplace_back(Json{{"name", row.name}}));
      }
    }
    report["groups"].push_back(entry);
    sheets.insert(sheets.begin(), overview);
    ASSIGN_OR_RETURN(const std::string section,
                     HtmlSection(key.first + " " + key.second, sheets, evidence, group));
    sections += section;
  }
  RETURN_IF_ERROR(WriteFile(folder / "per-image.csv", Csv(evidence)));
  RETURN_IF_ERROR(WriteFile(folder / "report.html", HtmlPage(model, route, sections)));
  return WriteFile(folder / "summary.json",
                   report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace sonofold
