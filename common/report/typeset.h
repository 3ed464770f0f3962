// Pango and Cairo, as lib/libsonofold_pdf.so offers them. All text is plain UTF-8, in any script.

#pragma once

#include <string>
#include <utility>
#include <vector>

namespace sonofold::report {

struct Figure {
  std::string jpeg;
  int width = 0;  // In pixels.
  int height = 0;
  double pixel_aspect = 1;
  std::string caption;
};

// Its parts follow in this order. It begins a new page if that keeps it whole.
struct Section {
  std::string heading;
  std::vector<std::string> warnings;
  std::vector<std::string> paragraphs;
  std::vector<std::pair<std::string, std::string>> facts;  // Those without a value are left out.
  std::vector<Figure> figures;                             // Side by side.
};

struct Document {
  std::string title;
  std::string head;  // Of every page.
  std::string foot;
  std::vector<Section> sections;
};

// False if Cairo fails. Thread-safe.
extern "C" bool SonofoldTypeset(const char* font_folder, const Document& document,
                                std::string& pdf);

}  // namespace sonofold::report
