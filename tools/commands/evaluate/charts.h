// Small SVG charts of values from 0 to 1.

#pragma once

#include <string>
#include <utility>
#include <vector>

namespace sonofold {

// So that it stays text in HTML or SVG.
std::string Escaped(std::string_view text);

struct Spread {
  std::string name;
  std::vector<double> values;
};

// A row for each: its quartiles, and whiskers from the 5th to the 95th percentile.
std::string BoxPlot(std::vector<Spread> rows, const std::string& title);

struct Curve {
  std::string x_title;
  std::string y_title;
  std::vector<std::pair<double, double>> points;
  // With one, both axes run from 0 to 1; else they fit the points.
  bool diagonal = false;
};

std::string LineChart(const Curve& curve);

}  // namespace sonofold
