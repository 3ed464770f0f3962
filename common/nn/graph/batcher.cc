#include "common/nn/graph/batcher.h"

namespace sonofold::nn {

std::vector<float> Batcher::Run(std::span<const uint8_t> input) {
  Ticket ticket{input};
  const auto answered_or_free = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return ticket.done || !running_;
  };
  const absl::MutexLock lock(mutex_);
  waiting_.push_back(&ticket);
  while (!ticket.done) {
    mutex_.Await(absl::Condition(&answered_or_free));
    if (!ticket.done) RunWaiting();
  }
  if (ticket.failure) std::rethrow_exception(ticket.failure);
  return std::move(ticket.output);
}

void Batcher::RunWaiting() {
  std::vector<Ticket*> batch;
  std::vector<std::span<const uint8_t>> inputs;
  for (; !waiting_.empty() && batch.size() < most_; waiting_.pop_front()) {
    inputs.push_back(batch.emplace_back(waiting_.front())->input);
  }
  std::vector<std::vector<float>> outputs(batch.size());
  std::exception_ptr failure;
  running_ = true;
  mutex_.unlock();
  try {
    outputs = run_(inputs);
  } catch (...) {
    failure = std::current_exception();
  }
  mutex_.lock();
  running_ = false;
  for (size_t i = 0; i < batch.size(); ++i) {
    *batch[i] = {.output = std::move(outputs[i]), .failure = failure, .done = true};
  }
}

}  // namespace sonofold::nn
