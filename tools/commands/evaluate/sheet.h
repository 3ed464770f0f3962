// The report's tables, as data. They go into both the JSON and the HTML.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/support/dataset/bootstrap.h"

namespace sonofold {

struct Figure {
  std::optional<double> value;
  std::optional<Interval> interval;
  bool is_count = false;
};

struct Row {
  std::string name;
  int images = 0;
  std::vector<Figure> figures;  // One for each column.
};

struct Sheet {
  std::string key;
  std::string title;
  std::string note;
  std::vector<std::string> columns;
  std::vector<Row> rows;
  std::string charts;  // As SVG.
};

}  // namespace sonofold
