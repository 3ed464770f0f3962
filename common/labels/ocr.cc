#include "common/labels/ocr.h"

#include <omp.h>
#include <tesseract/baseapi.h>

#include <memory>

namespace sonofold::labels {
namespace {

std::unique_ptr<tesseract::TessBaseAPI> Start(const char* data_folder) {
  omp_set_max_active_levels(0);  // Its own threads would only fight ours.
  // English words would pull "ARAD" and "CMFN" towards others.
  const std::vector<std::string> names = {"load_system_dawg", "load_freq_dawg", "load_punc_dawg",
                                          "load_number_dawg", "tessedit_do_invert"};
  const std::vector<std::string> off(names.size(), "0");
  auto engine = std::make_unique<tesseract::TessBaseAPI>();
  if (engine->Init(data_folder, "eng", tesseract::OEM_LSTM_ONLY, nullptr, 0, &names, &off, false) !=
      0) {
    return nullptr;
  }
  engine->SetVariable("debug_file", "/dev/null");
  engine->SetPageSegMode(tesseract::PSM_SINGLE_LINE);
  // No label has these, and they would take the place of a dotted or slashed zero.
  engine->SetVariable("tessedit_char_blacklist", "@®©€£¢¥$%&*=<>~_|!?\"“”«»§°é[]{}()\\");
  return engine;
}

}  // namespace

bool SonofoldReadLine(const char* data_folder, const cv::Mat& line,
                      std::vector<std::string>& words) {
  // Never destroyed: Tesseract's own statics may go first.
  thread_local tesseract::TessBaseAPI* const engine = Start(data_folder).release();
  if (engine == nullptr) return false;
  engine->SetImage(line.data, line.cols, line.rows, 1, static_cast<int>(line.step));
  engine->Recognize(nullptr);
  const std::unique_ptr<tesseract::ResultIterator> word(engine->GetIterator());
  for (bool more = word != nullptr; more; more = word->Next(tesseract::RIL_WORD)) {
    const std::unique_ptr<char[]> text(word->GetUTF8Text(tesseract::RIL_WORD));
    if (text != nullptr) words.emplace_back(text.get());
  }
  return true;
}

}  // namespace sonofold::labels
