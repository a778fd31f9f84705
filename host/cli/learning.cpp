// Runs the search for a pooled prior, and warns of what went wrong in it.
#include "host/cli/learning.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "host/cli/terms.hpp"
#include "host/csv/messages.hpp"
#include "host/csv/table.hpp"
#include "host/csv/text.hpp"
#include "host/files/roles.hpp"

namespace manybayes::cli {
namespace {

constexpr std::int64_t fewest_groups = 3;

// Only a long search reports its progress.
PoolOptions pool_options(const Attachments& attached, std::optional<double> time = {}) {
  using Clock = std::chrono::steady_clock;
  PoolOptions options = {.noise = *attached.pooled, .as_of = time};
  options.variance_floor = attached.variance_floor.value_or(options.variance_floor);
  options.progress = [last = Clock::now()](int step, double log_evidence) mutable {
    if (Clock::now() - last < std::chrono::seconds(5)) return;
    last = Clock::now();
    note("learning the pooled prior: log evidence {:.3f} after {}", log_evidence, counted(step, "step"));
  };
  return options;
}

void report(const PooledPrior& pooled, const ColumnRoles& columns) {
  note("pooled prior from {}: log evidence {:.3f}, {} {}{}", counted(pooled.models, "group"), pooled.log_evidence,
       pooled.converged ? "converged in" : "not converged after", counted(pooled.steps, "step"),
       pooled.exact_fits > 0 ? fmt::format("; left out {}", counted(pooled.exact_fits, "exact fit")) : "");
  if (pooled.unbounded) {
    note("warning: the evidence has no true maximum, so the prior is only a stand-in; a --prior file would be better");
  } else if (!pooled.converged) {
    note("warning: a prior with more evidence may exist");
  }
  if (pooled.exact_fits > pooled.models / 10) {
    note("warning: with so many exact fits left out, the prior speaks only for the groups whose target varies");
  }
  if (pooled.collapsed) {
    note(
        "the groups differ no more than their noise explains in some combination of the coefficients, so its standard "
        "error is too small; --variance-floor keeps it up");
  }
  const std::vector<std::string> terms = term_names(columns);
  for (const std::int64_t feature : pooled.idle_features) {
    note("warning: {} is constant or follows from earlier features, so the rows say nothing of its effect",
         shown(terms.at(feature)));
  }
}

// The search converges all the same, to a prior with no variance between the groups, and so to tiny standard errors.
void warn_if_forgotten(const std::vector<double>& aged_rows) {
  const std::int64_t groups = std::ranges::count_if(aged_rows, [](double rows) { return rows >= 1; });
  if (aged_rows.empty() || groups >= fewest_groups) return;
  note(
      "warning: the rows have aged until they count as {:.2g} in all, and fewer than {} groups have a whole one, so "
      "the "
      "pooled prior cannot be trusted; give a longer --half-life, an earlier --as-of or a --prior file",
      std::reduce(aged_rows.begin(), aged_rows.end()), fewest_groups);
}

std::string too_few(std::int64_t groups, std::int64_t exact_fits) {
  return fmt::format("pooling needs {} groups with rows, and has {}{}", fewest_groups, groups,
                     exact_fits > 0 ? fmt::format(" beside {}", counted(exact_fits, "exact fit")) : "");
}

// `aged_rows` has each model's rows as they count in the search, or is empty if there is no half-life.
Prior learn(std::int64_t models, Family family, const ColumnRoles& columns, const std::vector<double>& aged_rows,
            const std::function<PooledPrior()>& pool) {
  std::string obstacle = fmt::format("pooling needs {} groups, and there {}", fewest_groups,
                                     models == 1 ? "is 1" : fmt::format("are {}", models));
  if (models >= fewest_groups) {
    try {
      const PooledPrior pooled = pool();
      if (pooled.models >= fewest_groups) {
        report(pooled, columns);
        warn_if_forgotten(aged_rows);
        return pooled.prior;
      }
      obstacle = too_few(pooled.models, pooled.exact_fits);
    } catch (const NothingToPool& error) {
      const std::string_view message = error.what();  // "call: cause"
      obstacle = message.substr(message.find(' ') + 1);
    }
  }
  note(
      "the prior is flat: {}{}", obstacle,
      family == Family::logistic ? "; logistic models keep their prior, so for later updates give a --prior file" : "");
  return flat_prior(family, files::feature_count(columns));
}

}  // namespace

Prior flat_prior(Family family, std::int64_t features) {
  if (family == Family::gaussian) return Prior::flat(features);
  return Prior::logistic({.mean = std::vector<double>(features), .precision = {0}});
}

Prior learn_prior(const Summary& summary, const Attachments& attached, std::optional<double> time) {
  std::vector<double> aged_rows(time ? summary.models() : 0);
  if (!aged_rows.empty())
    summary.condition(Prior::flat(summary.features())).describe({.rows = aged_rows}, {.as_of = time});
  return learn(summary.models(), Family::gaussian, *attached.columns, aged_rows,
               [&] { return summary.pool(pool_options(attached, time)); });
}

Prior learn_logistic_prior(const Context& context, std::int64_t models, const Attachments& attached, const Rows& rows,
                           std::span<const std::int64_t> ids, std::optional<double> half_life, double time) {
  Rows aged = rows;
  std::vector<double> counts;
  std::vector<double> aged_rows(half_life ? models : 0);
  if (half_life) {
    for (std::int64_t row = 0; row < rows.x.shape[0]; ++row) {
      const double age = std::max(time - value_or_one(rows.times, row), 0.0);
      counts.push_back(value_or_one(rows.counts, row) * std::exp2(-age / *half_life));
      aged_rows[ids.empty() ? 0 : ids[row]] += counts.back();
    }
    aged.counts = counts;
    aged.times = {};
  }
  return learn(models, Family::logistic, *attached.columns, aged_rows,
               [&] { return pool_logistic(context, models, aged, pool_options(attached)); });
}

}  // namespace manybayes::cli
