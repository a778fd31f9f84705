#include "tests/support/compare.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <span>
#include <stdexcept>

namespace manybayes::tests {
namespace {

bool within(double actual, double expected, double allowed) {
  if (std::isnan(expected)) return std::isnan(actual);
  return actual == expected || (std::isfinite(expected) && std::abs(actual - expected) <= allowed);
}

template <class Results>
struct Field {
  const char* name;
  Numbers Results::*values;
  double smallest_size = 0;
};

double largest_finite(std::span<const double> values, double at_least) {
  for (const double value : values) {
    if (std::isfinite(value)) at_least = std::max(at_least, std::abs(value));
  }
  return at_least;
}

template <class Results>
testing::AssertionResult agree_in(std::initializer_list<Field<Results>> fields, const Results& actual,
                                  const Results& expected, double tolerance) {
  if (actual.status != expected.status) {
    return testing::AssertionFailure() << "the statuses are " << testing::PrintToString(actual.status) << ", not "
                                       << testing::PrintToString(expected.status);
  }
  for (const Field<Results>& field : fields) {
    const Numbers& got = actual.*field.values;
    const std::span<const double> wanted = expected.*field.values;
    if (got.size() != wanted.size()) return testing::AssertionFailure() << field.name << " differs in size";
    double size = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const std::size_t width = wanted.size() / expected.status.size();
      if (i % width == 0) size = largest_finite(wanted.subspan(i, width), field.smallest_size);
      if (within(got[i], wanted[i], tolerance * size)) continue;
      return testing::AssertionFailure() << field.name << "[" << i % width << "] of entry " << i / width << " is "
                                         << got[i] << ", not " << wanted[i];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult near(const Numbers& actual, const Numbers& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << "there are " << actual.size() << " numbers, not " << expected.size();
  }
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (within(actual[i], expected[i], tolerance * (expected[i] == 0 ? 1 : std::abs(expected[i])))) continue;
    return testing::AssertionFailure() << "number " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult agree(const Described& actual, const Described& expected, double tolerance) {
  return agree_in<Described>({{"rows", &Described::rows},
                              {"rejected_rows", &Described::rejected_rows},
                              {"mean", &Described::mean, 1},
                              {"dof", &Described::dof},
                              {"noise_sd", &Described::noise_sd},
                              {"standard_error", &Described::standard_error},
                              {"scale_matrix", &Described::scale_matrix},
                              {"covariance", &Described::covariance},
                              {"log_evidence", &Described::log_evidence, 1}},
                             actual, expected, tolerance);
}

testing::AssertionResult agree(const Predicted& actual, const Predicted& expected, double tolerance) {
  return agree_in<Predicted>({{"mean", &Predicted::mean, 1},
                              {"variance", &Predicted::variance},
                              {"epistemic_variance", &Predicted::epistemic_variance},
                              {"aleatoric_variance", &Predicted::aleatoric_variance},
                              {"lower", &Predicted::lower, 1},
                              {"upper", &Predicted::upper, 1},
                              {"log_density", &Predicted::log_density, 1}},
                             actual, expected, tolerance);
}

testing::AssertionResult identical(const Described& actual, const Described& expected) {
  return agree(actual, expected, 0);
}

testing::AssertionResult identical(const Predicted& actual, const Predicted& expected) {
  return agree(actual, expected, 0);
}

testing::AssertionResult verified(const Context& verifying) {
  const Verification report = verifying.verification();
  if (report.models == 0) return testing::AssertionFailure() << "no model was recomputed";
  if (report.passed()) return testing::AssertionSuccess();
  testing::AssertionResult result = testing::AssertionFailure();
  result << report.failed_models << " of " << report.models << " models are outside the contract:";
  for (const Discrepancy& failure :
       std::span(report.failures).first(std::min<std::size_t>(report.failures.size(), 5))) {
    result << "\n  " << failure.call << ", model " << failure.model << ": " << failure.quantity << " is off by "
           << failure.error << ", where " << failure.allowed << " is allowed";
  }
  return result;
}

std::string misuse_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace manybayes::tests
