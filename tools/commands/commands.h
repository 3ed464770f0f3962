// The subcommands of `sonofold`. Each function adds its own to the program.

#pragma once

#include "common/base/command_line.h"

namespace sonofold {

void AddSegment(CommandLine& program);
void AddClassify(CommandLine& program);
void AddExam(CommandLine& program);
void AddStream(CommandLine& program);
void AddInspect(CommandLine& program);
void AddEvaluate(CommandLine& program);
void AddCalibrate(CommandLine& program);
void AddDescriptors(CommandLine& program);
void AddDataset(CommandLine& program);
void AddBench(CommandLine& program);

}  // namespace sonofold
