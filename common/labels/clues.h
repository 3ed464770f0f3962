#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::labels {

// All that is said of where a view was taken, which may contradict itself.
struct Clues {
  std::set<v1::Laterality> sides;
  std::set<int> half_hours;  // 21 is 10:30.
  std::set<double> distances_mm;
  std::set<std::string> regions;
  std::set<v1::Plane> planes;
  std::set<int> masses;

  // Of how many of those six there are any.
  int kinds() const;
  void Add(Clues more);
  bool operator==(const Clues&) const = default;

  // Of each kind, what is said most often.
  static Clues Vote(std::span<const Clues> readings);

  // Each part of which just one thing is said.
  v1::Place Settle() const;
};

// One line of text.
struct Label {
  Clues sure;
  // These stand alone on the line, and may mean something else: "10:30" may be the time of day.
  // They count if they are near sure ones.
  Clues doubtful;
  bool complete = false;  // Every word was understood.
};

// Understands such as "RT BREAST 10:00 4CM FN RAD".
Label ParseLabel(std::string_view text);

}  // namespace sonofold::labels
