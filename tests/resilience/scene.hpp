// What an operation reads, changes and gives back, in a form that can be compared bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "manybayes/manybayes.hpp"
#include "tests/support/folder.hpp"

namespace manybayes::tests {

/// The choices that send a call down different paths.
struct Setting {
  const char* name = "";
  Groups::Kind grouping = Groups::Kind::uniform;
  Memory memory = Memory::host;
  Family family = Family::gaussian;
  ModelOptions options = {};
  std::int64_t features = 2;
  std::int64_t models = 4;
  std::int64_t rows_each = 6;
  /// More rows for model 0, which uniform groups cannot have.
  std::int64_t extra_rows = 0;
  /// The rows have counts, and weights or logit offsets.
  bool weighted = false;
  /// Every operation is tried in it.
  bool basic = false;
  /// Threads are tried in it too.
  bool concurrent = basic;
};

/// The arguments of all the operations. They never change, so threads may share them.
class Inputs {
  Folder folder_;
  std::vector<std::shared_ptr<void>> arrays_;

  template <class T>
  T* place(std::vector<T> values);
  void make_rows();
  void make_models();

 public:
  Inputs(const Setting& chosen, Context (*make)());

  Setting setting;
  Context (*make_context)();
  Prior prior;
  PriorTable priors;
  Attachments attachments;
  /// The rows that the models have absorbed; and later ones, of which the last model rejects its own.
  Rows seen;
  Rows rows;
  /// The first of those, as they count after forgetting by a half.
  Rows halved;
  SharedRows shared;
  Queries queries;
  /// A time after that of every row, with a half-life.
  std::optional<double> later;
  /// Each has an entry for every model. The ids run backward, and the zeros put all models in one place.
  View<const Index, 1> ids;
  View<const Index, 1> zeros;
  View<const Real, 1> factors;
  /// The fitted models. Only linear ones have a summary.
  std::string posterior_bytes;
  std::string summary_bytes;
  std::string posterior_path = folder_ / "posterior";
  std::string summary_path = folder_ / "summary";
};

/// The models that an operation is called on. Making them leaves the context's scratch cold.
struct Subjects {
  /// Loads those that the operation's name calls for.
  Subjects(std::string_view operation, const Inputs& in, Context shared_context);

  /// Their times among them. Throws if they are damaged.
  [[nodiscard]] std::string bits() const;

  Context context;
  std::optional<Posterior> posterior;
  std::optional<Summary> summary;
  /// To be merged.
  std::optional<Summary> other;
  std::optional<Posterior> other_posterior;
};

/// Room for whatever an operation gives back. Filling it allocates nothing.
class Results {
 public:
  /// A saved file goes into `folder`, which must be empty.
  Results(const Setting& setting, const Folder& folder);
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;
  ~Results();

  /// The next output array.
  template <class Kind = Real, class... Lengths>
  View<Kind, sizeof...(Lengths)> array(Lengths... lengths) {
    using Element = std::conditional_t<std::same_as<Kind, Real>, double,
                                       std::conditional_t<std::same_as<Kind, Index>, std::int64_t, Status>>;
    return {static_cast<Element*>(take((lengths * ...))), {lengths...}, memory_};
  }

  /// For a second attempt, whose arrays take the places of the first one's.
  void start_again() { taken_ = 0; }

  [[nodiscard]] std::string bits() const;

  std::optional<Posterior> posterior;
  std::optional<Summary> summary;
  std::optional<Prior> prior;
  Attachments attachments;
  std::vector<double> numbers;
  std::string bytes;
  const std::string path;

 private:
  void* take(std::int64_t elements);

  Memory memory_;
  std::vector<std::byte> on_host_;
  std::shared_ptr<void> on_device_;
  std::size_t taken_ = 0;
};

}  // namespace manybayes::tests
