// Real programs, run as a user would.

#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "tests/util/testing.h"

namespace sonofold {

using Words = std::vector<std::string>;

// The path of one of our programs.
inline std::string Bin(const std::string& name) { return ShippedPath("bin/" + name); }

// A child whose output and errors go to one file. It is stopped when this is destroyed.
class Process {
 public:
  explicit Process(const Words& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // Waits until the output holds `marker`, and returns the rest of that message. Throws, with the
  // output, if the child ends first or takes minutes.
  std::string Await(const std::string& marker);

  // The exit code, or 128 plus the signal that ended it.
  int Wait();

  void Signal(int number) const;
  std::string Output() const { return scratch_.Read("output"); }
  pid_t pid() const { return pid_; }

 private:
  bool Ended(int wait_flags);

  Scratch scratch_;
  pid_t pid_ = 0;
  int exit_code_ = -1;
};

struct Finished {
  int code = 0;
  std::string output;
};

Finished RunToEnd(const Words& command);

inline void PrintTo(const Finished& run, std::ostream* stream) {
  *stream << "exit code " << run.code << " after:\n" << run.output;
}

MATCHER_P2(Exits, code, words, "") {
  return arg.code == code && arg.output.find(words) != std::string::npos;
}

}  // namespace sonofold
