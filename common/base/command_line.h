// Flags and subcommands, over CLI11, which is slow to compile and so is included only once.
//
//   CommandLine command("sonofold-fold", "Runs one fold.");
//   command.Setting("--fold", fold, "Which fold to run");  // Or SONOFOLD_FOLD=3.
//   command.OnRun([&] { return Serve(fold); });
//   return command.Main(argc, argv);

#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name.
class App;
}

namespace sonofold {

class CommandLine {
 public:
  // Where a flag's value goes. It must outlive Main; what it holds beforehand is the default.
  using Target = std::variant<bool*, int*, std::optional<double>*, std::string*,
                              std::filesystem::path*, std::vector<int>*, std::vector<double>*,
                              std::vector<std::string>*, std::vector<std::filesystem::path>*>;

  CommandLine(const std::string& name, const std::string& summary);

  CommandLine Subcommand(const std::string& name, const std::string& summary);

  // A name without dashes is a positional argument. A list flag's values are joined by commas.
  void Flag(const std::string& name, Target target, const std::string& help);
  void Required(const std::string& name, Target target, const std::string& help);
  // A flag that the environment can set too: --max-queue by SONOFOLD_MAX_QUEUE.
  void Setting(const std::string& name, Target target, const std::string& help);

  // Restrict a flag that was already added.
  void Choices(const std::string& name, const std::vector<std::string>& choices);
  void Range(const std::string& name, int low, int high);
  void Excludes(const std::string& name, const std::string& other);

  // Shown at the end of --help.
  void Examples(const std::string& text);

  void OnRun(std::function<absl::Status()> action);

  // Returns the exit code: 0, 1 if the action failed, or 2 for a mistake in the arguments.
  int Main(int argc, char** argv);

 private:
  struct Program;
  CommandLine(std::shared_ptr<Program> program, CLI::App* app);

  std::shared_ptr<Program> program_;
  CLI::App* app_;
};

}  // namespace sonofold
