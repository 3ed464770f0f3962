#include <unistd.h>

#include <cstring>

#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "common/nn/engines.h"
#include "services/embedded/embedded_server.h"
#include "tools/commands/commands.h"

namespace sonofold {
namespace {

void AddServe(CommandLine& program) {
  CommandLine command =
      program.Subcommand("serve", "Serve the gRPC API and the review page from this one process");
  const auto options = std::make_shared<ServerOptions>(ServerOptions{.listen = kDefaultApiAddress});
  const auto engine = std::make_shared<nn::EngineOptions>();
  const auto archive = std::make_shared<web::Archive>();
  options->AddFlags(command);
  archive->AddFlags(command);
  const auto shadow = std::make_shared<ShadowOptions>();
  shadow->AddFlags(command);
  options->process.AddCalibrationFlag(command);
  engine->AddFlags(command);
  command.Examples(
      "  sonofold serve\n"
      "  sonofold serve --listen 127.0.0.1:6000 --http 127.0.0.1:8080");
  command.OnRun([options, engine, archive, shadow] -> absl::Status {
    RETURN_IF_ERROR(archive->Check(options->insecure));
    ASSIGN_OR_RETURN(const auto server, EmbeddedServer::Load(*options, *engine, *shadow));
    return server->Serve(*archive);
  });
}

void AddPhantom(CommandLine& program) {
  CommandLine command = program.Subcommand("phantom", "Draw a synthetic scan with one mass");
  const auto path = std::make_shared<std::filesystem::path>();
  command.Required("PNG", path.get(), "The file to write");
  command.Examples("  sonofold phantom phantom.png");
  command.OnRun([path] { return WriteFile(*path, EncodePng(DrawPhantom().image)); });
}

// Training is a program of its own, because it loads LibTorch. It takes over this process.
void AddTrain(CommandLine& program, int argc, char** argv) {
  program.Subcommand("train", "Train a model bundle").OnRun([] {
    return absl::NotFoundError("cannot run " + ShippedPath("bin/sonofold-train").string());
  });
  if (argc > 1 && std::strcmp(argv[1], "train") == 0) {
    execv(ShippedPath("bin/sonofold-train").c_str(), argv + 1);
  }
}

}  // namespace
}  // namespace sonofold

int main(int argc, char** argv) {
  sonofold::CommandLine program("sonofold",
                                "Finds, outlines, measures and classifies masses in breast "
                                "ultrasound. Research software, not a medical device.");
  sonofold::AddExam(program);
  sonofold::AddSegment(program);
  sonofold::AddClassify(program);
  sonofold::AddStream(program);
  sonofold::AddInspect(program);
  sonofold::AddServe(program);
  sonofold::AddTrain(program, argc, argv);
  sonofold::AddEvaluate(program);
  sonofold::AddCalibrate(program);
  sonofold::AddDescriptors(program);
  sonofold::AddDataset(program);
  sonofold::AddBench(program);
  sonofold::AddPhantom(program);
  program.Examples(
      "  sonofold exam study/ --out reports\n"
      "  sonofold classify scan.png --out results\n"
      "  sonofold serve --listen 127.0.0.1:50051\n"
      "  sonofold classify --help");
  return program.Main(argc, argv);
}
