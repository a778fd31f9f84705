// What the subcommands share, whichever kind of model they work on.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "host/cli/commands.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/output.hpp"

namespace manybayes::cli {

/// The library's own word for a bad option is a plain `std::invalid_argument`.
template <class Work>
auto with_options(Work work) {
  try {
    return work();
  } catch (const TableError&) {
    throw;
  } catch (const std::invalid_argument& error) {
    throw UsageError(error.what());
  }
}

/// `named` gets the terms of a prior file, once that is read.
TableSettings settings_of(const Job& job, std::vector<std::string>* named = nullptr);
/// Of the settings, before anything that costs.
void check_usage(const Job& job);
std::unique_ptr<TableReader> open_table(const Job& job);
ForecastOptions forecast_options(const Job& job);

/// What a job that reports on models holds from its start to its end.
class Report {
 public:
  /// The models are saved to `model`, unless that is empty.
  Report(const Job& job, std::string model);

  [[nodiscard]] const Context& context() const { return *context_; }
  /// Before anything is loaded.
  void wait_for_turn() { turn_ = TableModels::lock(model_, listener()); }
  void leave_unsaved() { model_.clear(); }

  using Print = std::function<void(const TakeColumns& take, const TableListener& listener)>;
  /// Prints, verifies and saves. `save` gets the empty path if the models are not to be saved.
  void conclude(const Print& print, const std::function<void(const std::string& model)>& save = {});

 private:
  const Job& job_;
  std::string model_;
  std::optional<Output> output_;
  std::optional<Context> context_;
  std::shared_ptr<void> turn_;
};

}  // namespace manybayes::cli
