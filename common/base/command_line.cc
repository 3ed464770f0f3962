#include "common/base/command_line.h"

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <print>

#include "absl/log/initialize.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "common/base/progress.h"
#include "common/base/status.h"

namespace sonofold {

struct CommandLine::Program {
  CLI::App app;
  std::function<absl::Status()> chosen_action;
};

CommandLine::CommandLine(const std::string& name, const std::string& summary)
    : program_(std::make_shared<Program>()), app_(&program_->app) {
  app_->name(name)->description(summary);
  app_->get_formatter()->enable_footer_formatting(false);
  app_->set_version_flag("--version", SONOFOLD_VERSION);
}

CommandLine::CommandLine(std::shared_ptr<Program> program, CLI::App* app)
    : program_(std::move(program)), app_(app) {}

CommandLine CommandLine::Subcommand(const std::string& name, const std::string& summary) {
  app_->require_subcommand(1);
  return {program_, app_->add_subcommand(name, summary)->footer("")};
}

void CommandLine::Flag(const std::string& name, Target target, const std::string& help) {
  const auto add = [&]<typename T>(T* value) {
    if constexpr (std::is_same_v<T, bool>) {
      app_->add_flag(name, *value, help);
    } else {
      CLI::Option* option = app_->add_option(name, *value, help);
      if (*value != T{}) option->capture_default_str();
      if (option->get_expected_max() > 1 && !option->get_positional()) {
        option->delimiter(',')->allow_extra_args(false);
      }
    }
  };
  std::visit(add, target);
}

void CommandLine::Required(const std::string& name, Target target, const std::string& help) {
  Flag(name, target, help);
  app_->get_option(name)->required();
}

void CommandLine::Setting(const std::string& name, Target target, const std::string& help) {
  Flag(name, target, help);
  app_->get_option(name)->envname(
      absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"--", "SONOFOLD_"}, {"-", "_"}})));
}

void CommandLine::Choices(const std::string& name, const std::vector<std::string>& choices) {
  app_->get_option(name)->check(CLI::IsMember(choices));
}

void CommandLine::Range(const std::string& name, int low, int high) {
  app_->get_option(name)->check(CLI::Range(low, high));
}

void CommandLine::Excludes(const std::string& name, const std::string& other) {
  app_->get_option(name)->excludes(other);
}

void CommandLine::Examples(const std::string& text) { app_->footer("Examples:\n" + text); }

void CommandLine::OnRun(std::function<absl::Status()> action) {
  app_->callback(
      [program = program_.get(), action = std::move(action)] { program->chosen_action = action; });
}

int CommandLine::Main(int argc, char** argv) {
  absl::InitializeLog();
  setenv("OPENCV_PARALLEL_BACKEND", "none", 0);  // Or it lists the folder of libraries three times.
  // Where Debian and Red Hat keep the host's authorities. Our OpenSSL would look where it was
  // built.
  setenv("SSL_CERT_DIR", "/etc/ssl/certs", 0);
  setenv("SSL_CERT_FILE", "/etc/pki/tls/certs/ca-bundle.crt", 0);
  try {
    app_->parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app_->exit(error) == 0 ? 0 : 2;
  }
  const absl::Status status = CatchExceptions(program_->chosen_action);
  if (status.ok()) return 0;
  std::println(stderr, "{}: {}", app_->get_name(), Printable(status.message()));
  return 1;
}

}  // namespace sonofold
