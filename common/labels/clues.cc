#include "common/labels/clues.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"

namespace sonofold::labels {
namespace {

constexpr size_t kMaxLineBytes = 512;
constexpr double kMaxDistanceMm = 200;

template <typename Value>
struct Term {
  LazyRE2 words;
  Value value;
};

// In the order in which they are tried.
const std::array<Term<v1::Laterality>, 2> kSides = {
    {{{R"(\b(RIGHT|RT|RGT|RB|RBR)\b|\bR ?(BREAST|BRST|BR)\b)"}, v1::LATERALITY_RIGHT},
     {{R"(\b(LEFT|LT|LFT|LB|LBR)\b|\bL ?(BREAST|BRST|BR)\b)"}, v1::LATERALITY_LEFT}}};
const std::array<Term<v1::Plane>, 5> kPlanes = {
    {{{R"(\b(ANTI|ANT|A)[- /.]*RAD(IAL)?\b)"}, v1::PLANE_ANTIRADIAL},
     // What is left of a misread "ANTI" must not pass for radial.
     {{R"((\b\w?(AN|NT|TI)\w{0,2} |\w- ?)RAD(IAL)?\b)"}, v1::PLANE_UNSPECIFIED},
     {{R"(\bRAD(IAL)?\b)"}, v1::PLANE_RADIAL},
     {{R"(\b(TRANSVERSE|TRANSV|TRANS|TRNS|TRV|TRA|TRVS)\b)"}, v1::PLANE_TRANSVERSE},
     {{R"(\b(SAGITTAL|SAG|LONGITUDINAL|LNG)\b)"}, v1::PLANE_SAGITTAL}}};
// These are also settings, and names.
const std::array<Term<v1::Plane>, 3> kDoubtfulPlanes = {
    {{{R"(\b(AR|ANTI)\b)"}, v1::PLANE_ANTIRADIAL},
     {{R"(\bTR\b)"}, v1::PLANE_TRANSVERSE},
     {{R"(\bLONG\b)"}, v1::PLANE_SAGITTAL}}};
const std::array<Term<std::string>, 7> kRegions = {
    {{{R"(\b(RETRO|SUB)[- ]?AREOLAR?\b|\bRETRO\b|\bBEHIND (THE )?NIPPLE\b)"}, "retroareolar"},
     {{R"(\bAX(ILLARY)?[ .]*TAIL\b)"}, "axillary tail"},
     {{R"(\bAXILLA\b)"}, "axilla"},
     {{R"(\bUOQ\b|\bUPPER OUTER\b)"}, "upper outer quadrant"},
     {{R"(\bUIQ\b|\bUPPER INNER\b)"}, "upper inner quadrant"},
     {{R"(\bLOQ\b|\bLOWER OUTER\b)"}, "lower outer quadrant"},
     {{R"(\bLIQ\b|\bLOWER INNER\b)"}, "lower inner quadrant"}}};

// A line, from which each part is struck as it is understood.
class Line {
 public:
  using Groups = std::array<std::string_view, 4>;

  explicit Line(std::string_view text)
      : rest_(absl::StrReplaceAll(absl::AsciiStrToUpper(text.substr(0, kMaxLineBytes)),
                                  {{"’", "'"}, {"‘", "'"}, {"`", "'"}, {"_", " "}})) {}

  void Rewrite(const RE2& pattern, std::string_view rewrite) {
    RE2::GlobalReplace(&rest_, pattern, rewrite);
  }

  // Returns whether there was any.
  bool Take(const RE2& pattern, absl::FunctionRef<void(const Groups&)> use) {
    bool found = false;
    for (Groups groups;
         pattern.Match(rest_, 0, rest_.size(), RE2::UNANCHORED, groups.data(), groups.size());) {
      use(groups);
      rest_.replace(groups[0].data() - rest_.data(), groups[0].size(), " ");
      found = true;
    }
    return found;
  }

  template <typename Value, size_t kCount>
  void Take(const std::array<Term<Value>, kCount>& terms, std::set<Value>& values) {
    for (const auto& [words, value] : terms) {
      if (Take(*words, [](const Groups&) {})) values.insert(value);
    }
  }

  bool Has(const RE2& pattern) const { return RE2::PartialMatch(rest_, pattern); }
  bool IsUsedUp() const { return std::ranges::none_of(rest_, absl::ascii_isalnum); }

 private:
  std::string rest_;
};

double Number(std::string_view digits) {
  double value = 0;
  return absl::SimpleAtod(absl::StrReplaceAll(digits, {{",", "."}}), &value) ? value : 0;
}

// Undoes what reading does to a label, and strikes out times of day and ranges.
void Tidy(Line& line) {
  static const std::array<Term<std::string_view>, 15> kRewrites = {
      {{{R"((\d)[:;] ?[0O][0O68])"}, R"(\1:00)"},
       {{R"((\d)[:;] ?3[0O68])"}, R"(\1:30)"},
       {{R"(\d+:\d\d(:\d\d|\s?[AP]M\b))"}, " TIME "},
       {{R"((:[03]0)(\w))"}, R"(\1 \2)"},
       {{R"((BREAST|[CM]M ?FN)(\w))"}, R"(\1 \2)"},
       {{R"(\b(RIGHT|LEFT|RT|LT)(BR|\d))"}, R"(\1 \2)"},
       {{R"((BR)(\d|ANTI|ARAD|RAD|TR|SAG|LONG))"}, R"(\1 \2)"},
       {{R"(\b1O(:| O))"}, R"(10\1)"},
       {{R"(\b(1[0-2] ?|[2-9] ?|1 )[O0]{1,2}'? ?C(?:LOCK|LK|\b|([N\d])))"}, R"(\1 OCLOCK \2)"},
       {{R"(\b1[O0]'CLOCK)"}, "1 OCLOCK "},
       {{R"(N[4#]?\+([4#]\+|#)?)"}, "N+"},
       {{R"((\d)-(CM))"}, R"(\1 \2)"},
       {{R"(\d+(:\d\d)? ?- ?\d+(:\d\d| +OCLOCK))"}, " "},
       {{R"(\d[\d.]* ?[-X] ?\d[\d.]* ?[CM]M)"}, " "},
       {{R"((\d)\. (\d ?CM))"}, R"(\1.\2)"}}};
  for (const auto& [pattern, rewrite] : kRewrites) line.Rewrite(*pattern, rewrite);
}

void TakeClocks(Line& line, const RE2& pattern, Clues& clues) {
  line.Take(pattern, [&](const Line::Groups& groups) {
    clues.half_hours.insert(2 * static_cast<int>(Number(groups[1])) + (groups[2] == "30" ? 1 : 0));
  });
}

void TakeDistances(Line& line, const RE2& pattern, Clues& clues) {
  line.Take(pattern, [&](const Line::Groups& groups) {
    const double mm = Number(groups[1]) * (groups[2] == "MM" ? 1 : 10);
    if (mm <= kMaxDistanceMm) clues.distances_mm.insert(std::round(mm));
  });
}

}  // namespace

int Clues::kinds() const {
  return static_cast<int>(
      std::ranges::count(std::array{sides.empty(), half_hours.empty(), distances_mm.empty(),
                                    regions.empty(), planes.empty(), masses.empty()},
                         false));
}

void Clues::Add(Clues more) {
  sides.merge(more.sides);
  half_hours.merge(more.half_hours);
  distances_mm.merge(more.distances_mm);
  regions.merge(more.regions);
  planes.merge(more.planes);
  masses.merge(more.masses);
}

Clues Clues::Vote(std::span<const Clues> readings) {
  const auto commonest = [&]<typename Value>(std::set<Value> Clues::* kind) {
    std::map<Value, int> votes;
    int most = 0;
    for (const Clues& reading : readings) {
      for (const Value& value : reading.*kind) most = std::max(most, ++votes[value]);
    }
    std::erase_if(votes, [&](const auto& one) { return one.second < most; });
    return std::ranges::to<std::set<Value>>(votes | std::views::keys);
  };
  return {commonest(&Clues::sides),        commonest(&Clues::half_hours),
          commonest(&Clues::distances_mm), commonest(&Clues::regions),
          commonest(&Clues::planes),       commonest(&Clues::masses)};
}

v1::Place Clues::Settle() const {
  v1::Place place;
  if (sides.size() == 1) place.set_laterality(*sides.begin());
  if (half_hours.size() == 1) {
    place.set_clock(*half_hours.begin() / 2);
    place.set_half_past(*half_hours.begin() % 2 == 1);
  }
  if (distances_mm.size() == 1) place.set_nipple_distance_mm(*distances_mm.begin());
  if (regions.size() == 1) place.set_region(*regions.begin());
  if (planes.size() == 1) place.set_plane(*planes.begin());
  if (masses.size() == 1) place.set_mass(*masses.begin());
  return place;
}

Label ParseLabel(std::string_view text) {
  static const LazyRE2 kOClock = {R"(\b(1[0-2]|0?[1-9])(?::([03]0))? *(?:O'? ?CLOCK|O'?C|UHR)\b)"};
  static const LazyRE2 kClock = {R"(\b(1[0-2]|0?[1-9]):([03]0)\b)"};
  static const LazyRE2 kLooseClock = {R"(\b(1[0-2]|0?[1-9])(?:\.?([03]0)|H)\b)"};
  static const LazyRE2 kFromNipple = {
      R"(\b(\d+(?:[.,]\d+)?) ?([CM]M)?[ .]*(?:F/?N|FTN|(?:FROM|FR|F/?) ?(?:THE )?NIP(?:PLE)?)\b)"};
  static const LazyRE2 kNipplePlus = {
      R"(\b(?:N ?\+|N|D?FN ?:?|NIPPLE ?\+) ?(\d+(?:[.,]\d+)?) ?([CM]M)?\b)"};
  static const LazyRE2 kLength = {R"(\b(\d+(?:[.,]\d+)?) ?(CM)\b)"};
  static const LazyRE2 kMass = {R"((?:#|\b(?:MASS|LESION|NODULE) ?#?) ?([1-9])(?: |$))"};
  static const LazyRE2 kBreast = {R"(\b(BREAST|BRST|BR)\b)"};
  static const std::array<Term<v1::Laterality>, 2> kInitials = {
      {{{R"(^\W*R\b)"}, v1::LATERALITY_RIGHT}, {{R"(^\W*L\b)"}, v1::LATERALITY_LEFT}}};

  Line line(text);
  Tidy(line);
  const bool breast = line.Has(*kBreast);
  Clues sure;
  Clues doubtful;
  if (line.Has(*kClock) || line.Has(*kOClock)) line.Take(kInitials, doubtful.sides);
  line.Take(kSides, sure.sides);
  line.Take(*kBreast, [](const Line::Groups&) {});
  TakeClocks(line, *kOClock, sure);
  TakeClocks(line, *kClock, doubtful);
  line.Take(kRegions, sure.regions);
  TakeDistances(line, *kFromNipple, sure);
  line.Take(kPlanes, sure.planes);
  sure.planes.erase(v1::PLANE_UNSPECIFIED);
  line.Take(kDoubtfulPlanes, doubtful.planes);
  TakeDistances(line, *kNipplePlus, doubtful);
  // By itself a length is the scan's depth, or a caliper's.
  if (sure.half_hours.size() + doubtful.half_hours.size() > 0 && sure.distances_mm.empty() &&
      doubtful.distances_mm.empty()) {
    TakeDistances(line, *kLength, doubtful);
  }
  line.Take(*kMass, [&](const Line::Groups& groups) {
    doubtful.masses.insert(static_cast<int>(Number(groups[1])));
  });
  if (!sure.sides.empty() && !line.Has(*kLength)) TakeClocks(line, *kLooseClock, doubtful);

  if (sure.kinds() + doubtful.kinds() >= 2 || (breast && !sure.sides.empty()) ||
      !sure.distances_mm.empty()) {
    sure.Add(doubtful);
    return {.sure = sure, .complete = line.IsUsedUp()};
  }
  return line.IsUsedUp() ? Label{sure, doubtful, true} : Label();
}

}  // namespace sonofold::labels
