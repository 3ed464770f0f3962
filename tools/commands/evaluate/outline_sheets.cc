#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "tools/commands/evaluate/charts.h"
#include "tools/commands/evaluate/sheets.h"

namespace sonofold {
namespace {

// Makes the tables on the images of a group that have a lesion and its mask.
class SheetMaker {
 public:
  SheetMaker(const Evidence& evidence, Subset group)
      : evidence_(evidence), results_(evidence.findings.results), lesions_(std::move(group)) {
    std::erase_if(lesions_, [&](int i) { return results_[i].label == Label::kNormal; });
    std::ranges::copy_if(lesions_, std::back_inserter(sized_),
                         [&](int i) { return !std::isnan(results_[i].size_error_mm); });
    std::erase_if(lesions_, [&](int i) { return evidence.cases[i].LacksMask(); });
  }

  std::vector<Sheet> All() const {
    if (lesions_.empty()) return sized_.empty() ? std::vector<Sheet>() : std::vector{Sizes()};
    std::vector<Sheet> sheets = {
        Outlines("pathology", "pathology",
                 [](const Case& entry) { return std::string(LabelName(entry.label)); }),
        Outlines(kHistology, "histology",
                 [](const Case& entry) { return entry.notes.at(kHistology); }),
        Outlines(kBirads, "BI-RADS category",
                 [](const Case& entry) { return entry.notes.at(kBirads); }),
        Outlines(kMarks, "calipers and text in the image",
                 [](const Case& entry) { return entry.notes.at(kMarks); }),
        Baselines(),
        Sizes()};
    if (!evidence_.votes.empty()) AddVote(sheets);
    if (!evidence_.clicks.empty()) sheets.push_back(Clicks());
    std::erase_if(sheets, [](const Sheet& sheet) { return sheet.rows.empty(); });
    return sheets;
  }

 private:
  Row MakeRow(std::string name, const Subset& subset,
              const std::vector<Statistic>& statistics) const {
    return sonofold::MakeRow(evidence_.cases, std::move(name), subset, statistics);
  }

  static Statistic Mean(const std::vector<CaseResult>& results, double CaseResult::* field) {
    return MeanOf([&results, field](int i) { return results[i].*field; });
  }

  static Spread SpreadOf(std::string name, const std::vector<CaseResult>& results,
                         const Subset& subset, double CaseResult::* field) {
    Spread spread{std::move(name)};
    for (const int i : subset) spread.values.push_back(results[i].*field);
    return spread;
  }

  Sheet Outlines(const std::string& key, const std::string& by,
                 std::string (*kind_of)(const Case&)) const {
    std::map<std::string, Subset> kinds;
    for (const int i : lesions_) kinds[kind_of(evidence_.cases[i])].push_back(i);
    kinds.erase("");
    Sheet sheet{"by_" + key, "Outlines by " + by, "", {"Dice", "TPF", "FPF", "False lesions"}};
    for (const auto& [kind, subset] : kinds) {
      sheet.rows.push_back(
          MakeRow(kind, subset,
                  {Mean(results_, &CaseResult::dice), Mean(results_, &CaseResult::tpf),
                   Mean(results_, &CaseResult::fpf), Mean(results_, &CaseResult::false_lesions)}));
    }
    for (const auto& [title, field] : {std::pair("Dice", &CaseResult::dice),
                                       {"TPF", &CaseResult::tpf},
                                       {"FPF", &CaseResult::fpf}}) {
      std::vector<Spread> spreads;
      for (const auto& [kind, subset] : kinds) {
        if (subset.size() >= 5) spreads.push_back(SpreadOf(kind, results_, subset, field));
      }
      sheet.charts += BoxPlot(spreads, title);
    }
    return sheet;
  }

  Sheet Baselines() const {
    Sheet sheet{"baselines",
                "Beside other methods",
                "Each lead is this bundle's figure less the other's, on the same images. p is of "
                "the lead in Dice, from flipping patients' signs. The level set starts from the "
                "eroded true mask, so it is told where the lesion is.",
                {"Dice", "TPF", "FPF", "Lead in Dice", "AUC", "Lead in AUC", "p"}};
    const Statistic ours = Summarized(results_, &Summary::auc);
    std::vector<Spread> spreads = {SpreadOf("this bundle", results_, lesions_, &CaseResult::dice)};
    for (const Baseline& other : evidence_.baselines) {
      const auto lead = [&](int i) { return results_[i].dice - other.results[i].dice; };
      const Statistic theirs =
          other.judge_scores ? Summarized(other.results, &Summary::auc) : nullptr;
      const Statistic auc_lead = [&](const Subset& subset) {
        const std::optional<double> auc = theirs ? theirs(subset) : std::nullopt;
        return auc ? std::optional(*ours(subset) - *auc) : std::nullopt;
      };
      sheet.rows.push_back(
          MakeRow(other.name, lesions_,
                  {Mean(other.results, &CaseResult::dice), Mean(other.results, &CaseResult::tpf),
                   Mean(other.results, &CaseResult::fpf), MeanOf(lead), theirs, auc_lead}));
      sheet.rows.back().figures.push_back({PairedP(PatientsOf(evidence_.cases, lesions_), lead)});
      spreads.push_back(SpreadOf(other.name, other.results, lesions_, &CaseResult::dice));
    }
    sheet.charts = BoxPlot(spreads, "Dice");
    return sheet;
  }

  Sheet Sizes() const {
    Sheet sheet{"sizes",
                "Size in millimetres",
                "The longest axis of the largest outline, less the true one. Images with no "
                "outline are left out.",
                {"Mean error", "Mean absolute error", "Within 2 mm"}};
    if (sized_.empty()) return sheet;
    const auto error = [&](int i) { return results_[i].size_error_mm; };
    sheet.rows = {MakeRow("all", sized_,
                          {MeanOf(error), MeanOf([&](int i) { return std::abs(error(i)); }),
                           MeanOf([&](int i) { return std::abs(error(i)) <= 2 ? 1.0 : 0.0; })})};
    return sheet;
  }

  // A row for each of the study's values, named by counting from `first`.
  Sheet VoteSheet(Sheet sheet, std::vector<double> VoteStudy::* values, int first,
                  const std::string& x_title) const {
    Curve curve{x_title, "Mean Dice"};
    for (int n = 0; n < std::ssize(evidence_.votes[lesions_[0]].*values); ++n) {
      sheet.rows.push_back(MakeRow(absl::StrCat(first + n), lesions_, {MeanOf([&](int i) {
                                     return (evidence_.votes[i].*values)[n];
                                   })}));
      curve.points.emplace_back(first + n, *sheet.rows.back().figures[0].value);
    }
    sheet.columns = {"Dice"};
    if (!x_title.empty()) sheet.charts = LineChart(curve);
    return sheet;
  }

  void AddVote(std::vector<Sheet>& sheets) const {
    sheets.push_back(VoteSheet({"votes_needed", "The vote's threshold",
                                "The bare vote, by how many folds must mark a pixel."},
                               &VoteStudy::by_votes_needed, 1, "votes needed"));
    sheets.push_back(VoteSheet({"voters", "The number of voters",
                                "The bare vote at a threshold of half. A tie is a lesion."},
                               &VoteStudy::by_voters, 1, "voters"));
    sheets.push_back(VoteSheet({"folds", "Each fold alone"}, &VoteStudy::by_fold, 0, ""));
    sheets.push_back({"quorum",
                      "Without a fifth of the folds",
                      "A change is one between possibly malignant, possibly benign and no verdict.",
                      {"Verdict changed"},
                      {MakeRow("a quorum", lesions_, {MeanOf([&](int i) {
                                 return evidence_.votes[i].changed_by_quorum;
                               })})}});
  }

  Sheet Clicks() const {
    const auto auc = [&](double ClickStudy::* score) {
      std::vector<CaseResult> scored = results_;
      for (const int i : lesions_) scored[i].score = evidence_.clicks[i].*score;
      return Summarized(scored, &Summary::auc);
    };
    return {"clicks",
            "A moved click",
            "The click moves from the lesion's innermost pixel by up to 32 pixels on each axis, "
            "and stays in the lesion. Without re-centring, the first outline moves with it.",
            {"AUC", "Verdict unchanged"},
            {MakeRow("not moved", lesions_, {auc(&ClickStudy::score), nullptr}),
             MakeRow("moved", lesions_, {auc(&ClickStudy::moved_score), MeanOf([&](int i) {
                                           return evidence_.clicks[i].unchanged;
                                         })}),
             MakeRow("moved, without re-centring", lesions_,
                     {auc(&ClickStudy::shifted_score), nullptr})}};
  }

  const Evidence& evidence_;
  const std::vector<CaseResult>& results_;
  Subset lesions_;
  Subset sized_;  // Those whose size is known, with a mask or without.
};

}  // namespace

std::vector<Sheet> OutlineSheets(const Evidence& evidence, const Subset& group) {
  return SheetMaker(evidence, group).All();
}

}  // namespace sonofold
