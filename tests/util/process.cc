#include "tests/util/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <stdexcept>

#include "absl/strings/strip.h"
#include "absl/time/clock.h"

namespace sonofold {

Process::Process(const Words& command) {
  const std::string output = scratch_.Write("output", "");
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  Words words = command;
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  const int error = posix_spawnp(&pid_, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::runtime_error("cannot run " + command[0]);
}

Process::~Process() {
  Signal(SIGCONT);
  Signal(SIGTERM);
  Wait();
}

std::string Process::Await(const std::string& marker) {
  const absl::Time deadline = absl::Now() + absl::Minutes(5);
  while (true) {
    const bool hopeless = Ended(WNOHANG) || absl::Now() > deadline;
    const std::string output = Output();
    const size_t start = output.find(marker);
    const size_t end = output.find('\n', start);
    if (end != std::string::npos) {
      return std::string(absl::StripSuffix(
          output.substr(start + marker.size(), end - start - marker.size()), "\"}"));
    }
    if (hopeless) throw std::runtime_error(absl::StrCat("no '", marker, "' in:\n", output));
    absl::SleepFor(absl::Milliseconds(10));
  }
}

int Process::Wait() {
  Ended(0);
  return exit_code_;
}

void Process::Signal(int number) const {
  if (exit_code_ < 0) kill(pid_, number);
}

bool Process::Ended(int wait_flags) {
  int status = 0;
  if (exit_code_ < 0 && waitpid(pid_, &status, wait_flags) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return exit_code_ >= 0;
}

Finished RunToEnd(const Words& command) {
  Process process(command);
  const int code = process.Wait();
  return {code, process.Output()};
}

}  // namespace sonofold
