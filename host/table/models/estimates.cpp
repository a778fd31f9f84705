// Describes models into columns, and names those.
#include "host/table/models/estimates.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace manybayes::table {

Estimates::Estimates(std::size_t lines, std::size_t terms, std::optional<double> level)
    : level_(level),
      mean_(terms),
      standard_error_(terms),
      lower_(level ? terms : 0),
      upper_(lower_.size()),
      statuses_(lines, Status::invalid_data) {
  for (Matrix* matrix : {&mean_, &standard_error_, &lower_, &upper_}) {
    for (std::vector<double>& column : *matrix) column = undefined_column(lines);
  }
  for (std::vector<double>* column : {&rows_, &noise_sd_, &dof_, &log_evidence_}) *column = undefined_column(lines);
}

void Estimates::put(std::span<const std::int64_t> lines, const Posterior& models, const DescribeOptions& which,
                    bool one_fit) {
  const std::size_t count = lines.size();
  const std::size_t terms = mean_.size();
  std::vector<double> mean(count * terms);
  std::vector<double> standard_error(mean.size());
  std::vector<double> scalars(4 * count);
  std::vector<std::int64_t> rejected(count);
  std::vector<Status> statuses(count);
  const auto scalar = [&](std::size_t j) { return std::span(scalars).subspan(j * count, count); };
  models.describe({.mean = {mean.data(), {count, terms}},
                   .standard_error = {standard_error.data(), {count, terms}},
                   .noise_sd = scalar(0),
                   .dof = scalar(1),
                   .log_evidence = scalar(2),
                   .rows = scalar(3),
                   .rejected_rows = rejected,
                   .status = statuses},
                  which);
  const auto spread = [&](const double* values, std::size_t stride, std::vector<double>& column) {
    for (std::size_t i = 0; i < count; ++i) column[lines[i]] = values[i * stride];
  };
  for (std::size_t j = 0; j < terms; ++j) {
    spread(&mean[j], terms, mean_[j]);
    spread(&standard_error[j], terms, standard_error_[j]);
  }
  for (std::size_t j = 0; std::vector<double> * column : {&noise_sd_, &dof_, &log_evidence_, &rows_})
    spread(scalar(j++).data(), 1, *column);
  for (std::size_t i = 0; i < count; ++i)
    statuses_[lines[i]] = one_fit && rejected[i] > 0 && statuses[i] == Status::ok ? Status::invalid_data : statuses[i];
  if (level_) bound(lines);
}

// The coefficients are Student-t, or Normal where there is no noise to learn.
void Estimates::bound(std::span<const std::int64_t> lines) {
  namespace policies = boost::math::policies;
  using Quick = policies::policy<policies::promote_double<false>, policies::overflow_error<policies::ignore_error>,
                                 policies::evaluation_error<policies::ignore_error>>;
  using Student = boost::math::students_t_distribution<double, Quick>;
  double width = NAN;
  double its_dof = NAN;
  for (const std::int64_t line : lines) {
    const double dof = std::isnan(dof_[line]) ? HUGE_VAL : dof_[line];
    if (dof != std::exchange(its_dof, dof))
      width = dof > 0 ? quantile(complement(Student(dof), (1 - *level_) / 2)) : NAN;
    for (std::size_t j = 0; j < mean_.size(); ++j) {
      lower_[j][line] = mean_[j][line] - width * standard_error_[j][line];
      upper_[j][line] = mean_[j][line] + width * standard_error_[j][line];
    }
  }
}

TableColumns Estimates::wide(const std::vector<std::string>& terms, StatusCounts& counts,
                             std::optional<double> dispersion) {
  TableColumns columns;
  const auto add_pairs = [&](const char* one, Matrix& ones, const char* other, Matrix& others) {
    for (std::size_t j = 0; j < ones.size(); ++j) {
      columns.push_back({one + terms[j], std::move(ones[j])});
      columns.push_back({other + terms[j], std::move(others[j])});
    }
  };
  columns.push_back({"rows", std::move(rows_)});
  columns.push_back(counts.add(statuses_));
  add_pairs("coef_", mean_, "se_", standard_error_);
  columns.push_back({"noise_sd", std::move(noise_sd_)});
  columns.push_back({"dof", std::move(dof_)});
  columns.push_back({"log_evidence", std::move(log_evidence_)});
  if (dispersion) columns.push_back({"dispersion", std::vector(statuses_.size(), *dispersion)});
  add_pairs("lower_", lower_, "upper_", upper_);
  return columns;
}

TableColumns Estimates::tidy(const std::vector<std::string>& terms, StatusCounts& counts) {
  const std::size_t lines = statuses_.size() * terms.size();
  const auto interleaved = [&](const char* name, const Matrix& matrix) {
    TableColumn column = {name, std::vector<double>(lines)};
    for (std::size_t j = 0; j < terms.size(); ++j) {
      for (std::size_t i = 0; i < statuses_.size(); ++i) column.numbers[i * terms.size() + j] = matrix[j][i];
    }
    return column;
  };
  TableColumn term = {.name = "term", .texts = terms, .codes = std::vector<std::int64_t>(), .spelt = CellType::text};
  TableColumn status = counts.add(statuses_);
  for (const std::int64_t code : std::exchange(*status.codes, {})) {
    for (std::int64_t j = 0; j < std::ssize(terms); ++j) term.codes->push_back(j);
    status.codes->insert(status.codes->end(), terms.size(), code);
  }
  TableColumns columns;
  columns.push_back(std::move(term));
  columns.push_back(interleaved("mean", mean_));
  columns.push_back(interleaved("standard_error", standard_error_));
  columns.push_back(std::move(status));
  if (level_) columns.push_back(interleaved("lower", lower_));
  if (level_) columns.push_back(interleaved("upper", upper_));
  return columns;
}

}  // namespace manybayes::table
