// Turns any grouping into runs of one model's rows.
#include "kernels/cpu/segments.hpp"

#include <algorithm>

namespace manybayes::kernels::cpu {
namespace {

Tasks equal_segments(std::int64_t count, std::int64_t rows_each, int order) {
  return tasks_of_at_least(std::max<std::int64_t>(1, rows_per_task(order) / (rows_each + rows_like_a_model(order))),
                           count);
}

Tasks tasks_by_position(std::int64_t models, std::int64_t rows, int order) {
  // Where rows are few beside the models, each brings the cost of a model with it.
  const std::int64_t row_cost = rows > models ? 4 : rows_like_a_model(order);
  return tasks_of_at_least(std::max<std::int64_t>(1, rows_per_task(order) / row_cost), rows);
}

// With offsets, tasks are cut by cost, which counts both rows and models. With ids, they are cut by position.
Tasks tasks_of(const Groups& groups, std::int64_t models, std::int64_t rows, int order) {
  if (groups.kind() == Groups::Kind::uniform) return equal_segments(models, groups.rows_per_model().value_or(0), order);
  if (groups.kind() == Groups::Kind::offsets)
    return tasks_of_at_least(rows_per_task(order), rows + models * rows_like_a_model(order));
  return tasks_by_position(models, rows, order);
}

}  // namespace

Segments::Segments(Threads& threads, const Groups& groups, std::int64_t models, std::int64_t rows, int order,
                   std::int64_t longest)
    : kind_(groups.kind() == Groups::Kind::uniform   ? Kind::uniform
            : groups.kind() == Groups::Kind::offsets ? Kind::offsets
                                                     : Kind::ids),
      models_(models),
      rows_(rows),
      rows_per_model_(groups.rows_per_model().value_or(0)),
      model_cost_(rows_like_a_model(order)),
      offsets_(groups.indices()),
      sort_space_(threads.scratch(), kind_ == Kind::ids ? 2 * rows * sizeof(std::uint64_t) : 0),
      longest_(longest),
      long_ones_((kind_ == Kind::uniform ? rows_per_model_ : rows) > longest ? rows / longest : 0),
      tasks_(tasks_of(groups, models, rows, order)) {
  if (kind_ == Kind::ids) sorted_ = sort_by_id(threads, groups.indices(), models, sort_space_.data<std::uint64_t>());
}

Segments::Segments(Threads& threads, std::span<const Segment> list, int order, std::int64_t longest)
    : kind_(Kind::list),
      list_(list),
      sort_space_(threads.scratch(), 0),
      longest_(longest),
      long_ones_(std::ranges::count_if(list, [=](const Segment& segment) { return segment.count > longest; })),
      tasks_(equal_segments(std::ssize(list), list.empty() ? 0 : list.front().count, order)) {}

Segments::Segments(Threads& threads, std::int64_t most_rows, int order, std::int64_t longest)
    : kind_(Kind::ids),
      rows_(most_rows),
      sort_space_(threads.scratch(), 2 * most_rows * sizeof(std::uint64_t)),
      longest_(longest),
      long_ones_(most_rows / (longest + 1)),
      tasks_(tasks_by_position(0, most_rows, order)) {}

Range Segments::starting_in(Range task) const {
  if (kind_ == Kind::offsets) {
    const auto model_at = [&](std::int64_t cost) {
      return 1 +
             last_where(-1, models_, [&](std::int64_t m) { return index_at(offsets_, m) + m * model_cost_ < cost; });
    };
    return {model_at(task.begin), model_at(task.end)};
  }
  if (kind_ == Kind::ids) task.end = std::min(task.end, rows_);
  if (kind_ == Kind::ids && task.begin > 0 && !task.empty()) {
    const std::int64_t taken = sorted_.model(task.begin - 1);
    while (!task.empty() && sorted_.model(task.begin) == taken) ++task.begin;
  }
  return task;
}

}  // namespace manybayes::kernels::cpu
