#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "tools/commands/evaluate/charts.h"
#include "tools/commands/evaluate/sheets.h"
#include "tools/support/dataset/scores.h"

namespace sonofold {
namespace {

using Results = std::vector<CaseResult>;

bool IsCancer(const CaseResult& result) { return result.label == Label::kMalignant; }

Figure Count(const Subset& subset, const std::function<bool(int)>& counts) {
  return {.value = std::ranges::count_if(subset, counts), .is_count = true};
}

std::vector<std::pair<std::string, Results>> AtBothThresholds(const Evidence& evidence) {
  std::vector<std::pair<std::string, Results>> both;
  for (const auto& [name, threshold] :
       {std::pair("high sensitivity", evidence.thresholds.high_sensitivity),
        {"high specificity", evidence.thresholds.high_specificity}}) {
    Results judged = evidence.findings.results;
    for (CaseResult& result : judged)
      result.called_malignant = result.score > 0 && result.score >= threshold;
    both.emplace_back(absl::StrFormat("%s (%.3f)", name, threshold), std::move(judged));
  }
  return both;
}

Sheet OperatingPoints(const Evidence& evidence, const Subset& lesions) {
  Sheet sheet{"operating_points",
              "Verdicts",
              "By each image's highest score. An image with no score counts as 0. The predictive "
              "values, PPV and NPV, "
              "hold only where cancers are as common as here.",
              {"Accuracy", "Sensitivity", "Specificity", "PPV", "NPV"}};
  for (const auto& [name, judged] : AtBothThresholds(evidence)) {
    std::vector<Statistic> statistics;
    for (const SummaryField measure : {&Summary::accuracy, &Summary::sensitivity,
                                       &Summary::specificity, &Summary::ppv, &Summary::npv}) {
      statistics.push_back(Summarized(judged, measure));
    }
    sheet.rows.push_back(MakeRow(evidence.cases, name, lesions, statistics));
  }
  std::vector<Scored> scores;
  for (const int i : lesions)
    scores.push_back({evidence.findings.results[i].score, IsCancer(evidence.findings.results[i])});
  if (!HasBothKinds(scores)) return sheet;
  sheet.charts = LineChart({"1 - specificity", "ROC: sensitivity", RocCurve(scores), true});
  std::erase_if(scores, [](const Scored& one) { return one.value == 0; });
  sheet.charts += LineChart({"mean score, in fifths of the scored images",
                             "Calibration: share malignant", CalibrationCurve(scores, 5), true});
  return sheet;
}

Sheet ByKind(const Evidence& evidence, const Subset& lesions, const std::string& key,
             const std::string& by, const std::function<std::string(int)>& kind_of) {
  const Results& results = evidence.findings.results;
  std::map<std::string, Subset> kinds;
  for (const int i : lesions) kinds[kind_of(i)].push_back(i);
  kinds.erase("");
  Sheet sheet{"verdicts_by_" + key,
              "Verdicts by " + by,
              "",
              {"Share of cancers", "Sensitivity", "Specificity", "Cancers"}};
  for (const auto& [kind, subset] : kinds) {
    Row& row = sheet.rows.emplace_back(MakeRow(
        evidence.cases, kind, subset,
        {MeanOf([&](int i) { return IsCancer(results[i]) ? 1.0 : 0.0; }),
         Summarized(results, &Summary::sensitivity), Summarized(results, &Summary::specificity)}));
    row.figures.push_back(Count(subset, [&](int i) { return IsCancer(results[i]); }));
  }
  return sheet;
}

Sheet BesideRadiologist(const Evidence& evidence, Subset lesions) {
  static const std::map<std::string, double> kRanks = {{"1", 1}, {"2", 2},  {"3", 3},  {"4a", 4},
                                                       {"4", 5}, {"4b", 5}, {"4c", 6}, {"5", 7}};
  std::erase_if(lesions,
                [&](int i) { return !kRanks.contains(evidence.cases[i].notes.at(kBirads)); });
  Sheet sheet{
      "radiologist",
      "Beside the radiologist",
      "On the cases of category 1 to 5, where 4 or 5 means a biopsy. Had those that Sonofold "
      "cleared been left alone, "
      "the benign ones would have been spared and the cancers missed. An image that it could not "
      "assess is not cleared. "
      "A cancer is gained if it called one of category 1 to 3 possibly malignant. Cases that were "
      "chosen for biopsy "
      "flatter the radiologist's sensitivity.",
      {"Sensitivity", "Specificity", "AUC", "Biopsies spared", "Cancers missed", "Cancers gained"}};
  if (lesions.empty()) return sheet;
  const auto add_row = [&](const std::string& name, const Results& results) -> Row& {
    return sheet.rows.emplace_back(
        MakeRow(evidence.cases, name, lesions,
                {Summarized(results, &Summary::sensitivity),
                 Summarized(results, &Summary::specificity), Summarized(results, &Summary::auc)}));
  };
  Results theirs = evidence.findings.results;
  for (const int i : lesions) {
    theirs[i].score = kRanks.at(evidence.cases[i].notes.at(kBirads));
    theirs[i].called_malignant = theirs[i].score >= kRanks.at("4a");
  }
  add_row("the radiologist", theirs).figures.resize(sheet.columns.size());
  for (const auto& [name, ours] : AtBothThresholds(evidence)) {
    const auto cleared = [&](int i) {
      return theirs[i].called_malignant && ours[i].assessed && !ours[i].called_malignant;
    };
    add_row("Sonofold at " + name, ours)
        .figures.append_range(std::vector{
            Count(lesions, [&](int i) { return cleared(i) && !IsCancer(ours[i]); }),
            Count(lesions, [&](int i) { return cleared(i) && IsCancer(ours[i]); }),
            Count(lesions, [&](int i) {
              return !theirs[i].called_malignant && ours[i].called_malignant && IsCancer(ours[i]);
            })});
  }
  return sheet;
}

void KeepLesions(const Evidence& evidence, Subset& group) {
  std::erase_if(group, [&](int i) { return evidence.cases[i].label == Label::kNormal; });
}

}  // namespace

std::vector<Sheet> VerdictSheets(const Evidence& evidence, Subset group) {
  KeepLesions(evidence, group);
  if (group.empty()) return {};
  const auto by_note = [&](const char* note, const char* by) {
    return ByKind(evidence, group, note, by,
                  [&](int i) { return evidence.cases[i].notes.at(note); });
  };
  std::vector<Sheet> sheets = {
      OperatingPoints(evidence, group),
      BesideRadiologist(evidence, group),
      ByKind(evidence, group, "band", "suggested category",
             [&](int i) {
               const double score = evidence.findings.results[i].score;
               return std::string(score > 0 ? BandOf(evidence.bands, score) : "no score");
             }),
      by_note(kBirads, "the radiologist's category"),
      by_note(kHistology, "histology"),
      by_note(kScanner, "scanner")};
  std::erase_if(sheets, [](const Sheet& sheet) { return sheet.rows.empty(); });
  return sheets;
}

std::vector<std::string> CompareBundles(const Evidence& evidence, Subset group) {
  KeepLesions(evidence, group);
  std::vector<std::string> sentences;
  for (const Baseline& other : evidence.baselines) {
    if (!other.judge_scores) continue;
    bool better = false;
    bool worse = false;
    std::string figures;
    for (const auto& [name, measure] :
         {std::pair("AUC", &Summary::auc), {"Dice", &Summary::mean_dice}}) {
      const Statistic ours = Summarized(evidence.findings.results, measure);
      const Statistic theirs = Summarized(other.results, measure);
      const Figure lead = Estimate(evidence.cases, group, [&](const Subset& subset) {
        const std::optional<double> own = ours(subset);
        return own ? std::optional(*own - *theirs(subset)) : std::nullopt;
      });
      if (!lead.value) continue;
      absl::StrAppendFormat(&figures, " %s %.3f against %.3f.", name, *ours(group), *theirs(group));
      better |= lead.interval && lead.interval->low > 0;
      worse |= lead.interval && lead.interval->high < 0;
    }
    const char* verdict =
        worse    ? (better ? "better in one way and WORSE in another than" : "WORSE than")
        : better ? "better than"
                 : "NO BETTER than";
    sentences.push_back(absl::StrFormat("This bundle is %s %s, as far as %d patients can show.%s",
                                        verdict, other.name,
                                        PatientsOf(evidence.cases, group).size(), figures));
  }
  return sentences;
}

}  // namespace sonofold
