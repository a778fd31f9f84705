#pragma once

namespace manybayes::planted {

/// Sums a row-major table of 64 by 64 doubles, a thread to each column or else a thread to each row.
void sum_table(bool thread_per_row);

}  // namespace manybayes::planted
