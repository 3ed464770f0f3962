#include "tools/commands/evaluate/charts.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace sonofold {
namespace {

// Maps values to pixels.
struct Axis {
  double low, high, from, to;

  double operator()(double value) const {
    return std::lerp(from, to, (value - low) / (high - low));
  }
};

std::string Line(const char* style, double x1, double y1, double x2, double y2) {
  return absl::StrFormat(R"(<path class="%s" d="M%.1f %.1fL%.1f %.1f"/>)", style, x1, y1, x2, y2);
}

std::string Text(const char* anchor, double x, double y, std::string_view text) {
  return absl::StrFormat(R"(<text text-anchor="%s" x="%.1f" y="%.1f">%s</text>)", anchor, x, y,
                         Escaped(text));
}

std::string Svg(int width, int height, std::string_view title, const std::string& content) {
  return absl::StrFormat(
      R"(<svg role="img" aria-label="%s" width="%d" viewBox="0 0 %d %d">%s</svg>)", Escaped(title),
      width, width, height, content);
}

// Upright grid lines from `top` to `bottom`, with their labels and the axis's title below.
std::string Ruler(const Axis& x, double top, double bottom, const std::string& title) {
  std::string svg = Text("middle", (x.from + x.to) / 2, bottom + 34, title);
  for (int tick = 0; tick <= 5; ++tick) {
    const double value = std::lerp(x.low, x.high, tick / 5.0);
    svg += Line("grid", x(value), top, x(value), bottom) +
           Text("middle", x(value), bottom + 16, absl::StrFormat("%.3g", value));
  }
  return svg;
}

}  // namespace

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string BoxPlot(std::vector<Spread> rows, const std::string& title) {
  std::erase_if(rows, [](const Spread& row) { return row.values.empty(); });
  if (rows.empty()) return "";
  int left = 230;
  for (const Spread& row : rows) left = std::max(left, 7 * static_cast<int>(row.name.size()) + 10);
  const Axis x{0, 1, 1.0 * left, left + 390.0};
  const int bottom = 24 * static_cast<int>(rows.size());
  std::string svg = Ruler(x, 0, bottom, title);
  double y = 12;
  for (Spread& row : rows) {
    std::ranges::sort(row.values);
    const auto at = [&](double share) {
      return x(row.values[std::lround(share * static_cast<double>(row.values.size() - 1))]);
    };
    svg += Text("end", x.from - 8, y + 4, row.name) + Line("whisker", at(0.05), y, at(0.95), y) +
           Line("box", at(0.25), y, at(0.75), y) + Line("median", at(0.5), y - 8, at(0.5), y + 8);
    y += 24;
  }
  return Svg(left + 410, bottom + 42, title, svg);
}

std::string LineChart(const Curve& curve) {
  if (curve.points.size() < 2) return "";
  Axis x{0, 1, 48, 318};
  Axis y{0, 1, 250, 26};
  if (!curve.diagonal) {
    const auto [least, most] = std::ranges::minmax(std::views::values(curve.points));
    x.high = curve.points.back().first;
    y.low = std::floor(least * 20) / 20;
    y.high = std::floor(most * 20 + 1) / 20;
  }
  std::string svg = Ruler(x, y.to, y.from, curve.x_title) + Text("start", 0, 12, curve.y_title);
  for (int tick = 0; tick <= 5; ++tick) {
    const double value = std::lerp(y.low, y.high, tick / 5.0);
    svg += Line("grid", x.from, y(value), x.to, y(value)) +
           Text("end", x.from - 6, y(value) + 4, absl::StrFormat("%.2f", value));
  }
  if (curve.diagonal) svg += Line("whisker", x.from, y.from, x.to, y.to);
  svg += R"(<polyline points=")";
  for (const auto& [across, up] : curve.points) {
    absl::StrAppendFormat(&svg, "%.1f,%.1f ", x(across), y(up));
  }
  return Svg(330, 292, curve.y_title, svg + R"("/>)");
}

}  // namespace sonofold
