// Tells a row of totals by its label or by its sum.
#include "host/table/rows/totals.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/table/cells/text.hpp"
#include "host/table/messages.hpp"

namespace manybayes::table {

Totals::Label Totals::label_of_word(std::string_view cell) {
  cell = trimmed(cell);
  if (cell.ends_with(':')) cell.remove_suffix(1);
  // What people type, and what pivot tables write.
  if (is_one_of(cell, {"total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "gesamtergebnis",
                       "totale", "totaal", "total general", "total général", "Итого", "合计", "合計"})) {
    return Label::total;
  }
  if (is_one_of(cell, {"average", "avg", "mean", "mittelwert", "moyenne"})) return Label::average;
  // As in "North Total". It may well be a name, so it never stops a job.
  constexpr std::string_view ending = " total";
  const bool subtotal = cell.size() > ending.size() && is_one_of(cell.substr(cell.size() - ending.size()), {ending});
  return subtotal ? Label::subtotal : Label::ordinary;
}

void Totals::add_label(std::int64_t place, Label label, bool complete) {
  ++rows_;
  // It may also be a rating.
  if (label == Label::average) label = !std::exchange(had_average_, true) && is_mean_ ? Label::total : Label::ordinary;
  if (label != Label::ordinary && labelled_rows_++ == 0) first_labelled_ = place;
  if (label == Label::total) {
    last_labelled_ = place;
  } else if (complete) {  // A footnote may follow the totals.
    last_labelled_.reset();
  }
}

void Totals::add_target(std::int64_t place, double target, bool used) {
  const auto [count, sum, largest] = targets_;
  is_mean_ = count > 2 && std::abs(target * count - sum) <= 0.01 * std::abs(sum);
  if (std::isnan(target)) return;
  // Totals are rounded for display. A sum that is not well beyond every one of its terms is often met by chance.
  const bool is_sum = std::abs(sum) > 2 * largest && std::abs(target - sum) <= 1e-3 * std::abs(sum);
  if (used) place_of_sum_ = is_sum ? std::optional(place) : std::nullopt;
  targets_.add(target);
}

void Totals::conclude(const TableHeader& table, const TableListener& listener) const {
  const bool label_of_every_row = labelled_rows_ == rows_ && rows_ > 1;
  if (labelled_rows_ > 0 && !label_of_every_row) {
    if (last_labelled_) {
      fail("{}the last row looks like totals; remove it and any subtotals, or give `keep_last_row` if it is data",
           about(table, *last_labelled_));
    }
    warn(listener, "{}the row looks like totals, but is used as data{}", about(table, first_labelled_),
         labelled_rows_ > 1 ? fmt::format(", with {} like it", counted(labelled_rows_ - 1, "later row")) : "");
  }
  if (place_of_sum_) {
    warn(listener, "{}the last row's target is the sum of those above it; if it is a row of totals, remove it",
         about(table, *place_of_sum_));
  }
}

}  // namespace manybayes::table
