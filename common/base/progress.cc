#include "common/base/progress.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"

namespace sonofold {
namespace {

constexpr int kBarWidth = 20;
constexpr std::string_view kClearLine = "\r\033[K";

}  // namespace

Progress::Progress(std::string title, int64_t total)
    : title_(std::move(title)),
      total_(total),
      terminal_(isatty(STDERR_FILENO) != 0),
      start_(absl::Now()),
      drawn_(start_) {}

Progress::~Progress() {
  if (terminal_) std::cerr << kClearLine;
}

void Progress::Advance(std::string_view detail) {
  const absl::MutexLock lock(mutex_);
  ++done_;
  if (done_ + skipped_ == total_) drawn_ = absl::InfinitePast();
  Draw(detail);
}

void Progress::Show(std::string_view detail) {
  const absl::MutexLock lock(mutex_);
  Draw(detail);
}

void Progress::Skip(int64_t units) {
  const absl::MutexLock lock(mutex_);
  skipped_ += units;
}

void Progress::Print(std::string_view line, std::ostream& stream) {
  const absl::MutexLock lock(mutex_);
  if (terminal_) std::cerr << kClearLine;
  stream << Printable(line) << '\n' << std::flush;
  if (terminal_) drawn_ = absl::InfinitePast();  // The next step puts the bar back.
}

void Progress::Draw(std::string_view detail) {
  if (absl::Now() - drawn_ < (terminal_ ? absl::Milliseconds(100) : absl::Seconds(10))) return;
  drawn_ = absl::Now();
  const int64_t reached = std::min(done_ + skipped_, total_);
  const std::string left =
      done_ == 0
          ? ""
          : absl::StrCat(", ",
                         absl::FormatDuration(absl::Ceil(
                             (drawn_ - start_) / done_ * (total_ - reached), absl::Seconds(1))),
                         " left");
  std::cerr << absl::StrFormat("%s%s [%-*s] %d/%d%s  %s%s", terminal_ ? kClearLine : "", title_,
                               kBarWidth, std::string(reached * kBarWidth / total_, '#'), reached,
                               total_, left, Printable(detail), terminal_ ? "" : "\n");
}

std::string Printable(std::string_view text) {
  std::string printable(text);
  std::ranges::replace_if(printable, absl::ascii_iscntrl, '?');
  return printable;
}

}  // namespace sonofold
