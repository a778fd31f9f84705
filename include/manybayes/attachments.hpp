// What a model file holds beside its models.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "manybayes/export.hpp"
#include "manybayes/key_index.hpp"
#include "manybayes/pooling.hpp"
#include "manybayes/prior.hpp"

namespace manybayes {

/// Which columns of a table the models were fitted to. Names are UTF-8, and an empty one means no such column.
struct ColumnRoles {
  std::string target = {};
  /// One for each feature, but for the intercept, and for `categories`.
  std::vector<std::string> features = {};
  /// The first feature is a column of ones that the table does not hold.
  bool intercept = false;
  /// One for each column of `Attachments::keys`.
  std::vector<std::string> keys = {};
  std::string weights = {};
  std::string counts = {};
  /// Named if and only if the models have a half-life.
  std::string time = {};
  /// The time column holds dates, which the models know as days since 1970-01-01 UTC.
  bool dates = false;
  std::string logit_offsets = {};
  /// The texts that each categorical column among `features` may hold. Each makes a feature that is 1 or 0, except the
  /// first, which is the baseline. Without an intercept, the first such column has no baseline.
  std::map<std::string, std::vector<std::string>> categories = {};
  /// The key columns and categorical columns that hold numbers, truth values or dates, however those are spelt: there
  /// "07" and "7.0" mean "7", "True" means "true", and "2020-03-04 00:00" means "2020-03-04".
  std::vector<std::string> by_value = {};
  /// For logistic models, in place of `counts`: the trials among which the target counts the ones.
  std::string trials = {};
  /// The features that hold dates, which the models know as days since 1970-01-01 UTC.
  std::vector<std::string> trends = {};
  /// The columns whose numbers were written with a percent sign.
  std::vector<std::string> percentages = {};
  /// Marks of a missing cell, beside the usual ones.
  std::vector<std::string> missing = {};
  /// For counts: what multiplies each row's mean.
  std::string exposure = {};
};

/// What a model file may hold beside the models, so that another program can apply them to a table. The command
/// needs the column roles, the keys unless there is just one model, and a prior if the file holds a `Summary`.
struct Attachments {
  /// One key for each model.
  std::optional<KeyIndex> keys = {};
  std::optional<ColumnRoles> columns = {};
  /// What a `Summary` is to be conditioned on. A `Posterior` saves its own priors, and takes none here.
  std::optional<Prior> prior = {};
  /// Says that the prior is to be learned from the models, and how, so that an update can learn it
  /// again.
  std::optional<PooledNoise> pooled = {};
  /// With `pooled`: the `PoolOptions::variance_floor` to learn it with, in place of the default.
  std::optional<double> variance_floor = {};
  /// What `TableModels` remembers of the tables so far. Pass it on as it is, or leave it out.
  std::string history = {};
  /// With `pooled`: the `PoolOptions::method` to learn it by, in place of the default. `laplace` needs no `pooled`.
  std::optional<PoolMethod> method = {};
};

enum class FileKind : std::uint8_t { summary, posterior };

/// What saved a model file. It reads only the header, and throws `FileError` if that is not one of a model file.
MANYBAYES_API FileKind file_kind(const std::string& path);

}  // namespace manybayes
