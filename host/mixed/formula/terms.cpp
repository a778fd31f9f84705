// Codes a formula's factors as R does, and names its columns.
#include "host/mixed/formula/terms.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "host/table/messages.hpp"
#include "host/table/rows/names.hpp"

namespace manybayes::mixed {
namespace {

class Coder {
 public:
  Coder(const Formula& formula, const ColumnRoles& roles, Terms& terms)
      : formula_(formula), roles_(roles), terms_(terms) {}

  void add_block(const Interactions& block, std::size_t most, std::string_view whose, Terms::Part& part) {
    const std::size_t before = part.terms.size();
    bool has_level = !block.empty() && block.front().empty();
    for (auto term = block.begin(); term != block.end(); ++term) {
      Terms::Run run = {.first = static_cast<std::int32_t>(part.terms.size())};
      Interaction numbers;
      double width = 1;
      for (const std::size_t variable : *term) {
        const std::optional<std::string> column = categorical(variable);
        if (!column) {
          numbers.push_back(variable);
          continue;
        }
        // A factor has a baseline if the rest of its term is there already. Without an intercept the first has none.
        Interaction rest = *term;
        std::erase(rest, variable);
        const auto holds_rest = [&](const Interaction& other) { return std::ranges::includes(other, rest); };
        const bool marginal = rest.empty() || std::any_of(block.begin(), term, holds_rest);
        const std::int32_t baselines = std::exchange(has_level, true) && marginal ? 1 : 0;
        const auto categories = static_cast<std::int32_t>(roles_.categories.at(*column).size());
        run.codings.push_back({place_among(terms_.factors, *column), baselines, categories - baselines});
        width *= categories - baselines;
      }
      run.product = place_among(terms_.products, numbers);
      if (static_cast<double>(part.terms.size()) + width > static_cast<double>(most)) {
        table::fail("{} makes {:.0f} terms {}, but {} in all are the most; many categories are better as a grouping",
                    table::shown(name_of(*term, run, std::nullopt).second), width, whose, most);
      }
      for (std::int32_t column = 0; column < width; ++column)
        part.terms.push_back(term_of(name_of(*term, run, column)));
      if (width > 0) part.runs.push_back(std::move(run));
    }
    if (part.terms.size() > before) part.blocks.push_back(static_cast<std::int32_t>(part.terms.size() - before));
  }

 private:
  /// One that no other column has, and one for people.
  using Names = std::pair<std::string, std::string>;

  // Beside factor(year), a bare year is a number.
  [[nodiscard]] std::optional<std::string> categorical(std::size_t variable) const {
    const Expression& part = formula_.variables[variable];
    if (part.calls("factor")) return part.operands.front().name;
    const bool is_one = part.kind == Expression::Kind::name && roles_.categories.contains(part.name) &&
                        !table::is_among(formula_.factors, part.name);
    return is_one ? std::optional(part.name) : std::nullopt;
  }

  [[nodiscard]] Names name_of(const Interaction& term, const Terms::Run& run,
                              std::optional<std::int32_t> column) const {
    Names names = {"", term.empty() ? "intercept" : ""};
    auto coding = run.codings.begin();
    for (const std::size_t variable : term) {
      const Expression& part = formula_.variables[variable];
      names.first += fmt::format(":{}", variable);
      names.second +=
          (names.second.empty() ? "" : ":") + (part.kind == Expression::Kind::name ? part.name : spelt(part));
      if (!column || !categorical(variable)) continue;
      const std::int32_t category = coding->baselines + *column % coding->width;
      names.first += fmt::format("={}", category);
      names.second += fmt::format("[{}]", roles_.categories.at(terms_.factors[coding->factor])[category]);
      *column /= coding++->width;
    }
    return names;
  }

  std::size_t term_of(const Names& names) {
    const auto [found, is_new] = places_.try_emplace(names.first, terms_.names.size());
    if (is_new) terms_.names.push_back(table::distinct_name(names.second, terms_.names));
    return found->second;
  }

  const Formula& formula_;
  const ColumnRoles& roles_;
  Terms& terms_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace

Terms::Terms(const Formula& formula, const ColumnRoles& roles) {
  constexpr std::size_t most_common = 4096;
  constexpr std::size_t most_varying = 32;
  Coder coder(formula, roles, *this);
  coder.add_block(formula.common, most_common, "that are common", common);
  for (const Formula::Grouping& grouping : formula.groupings) {
    Part& part = groupings.emplace_back();
    for (const Interactions& block : grouping.blocks) {
      coder.add_block(block, most_varying, "that vary by " + table::shown(grouping.name), part);
    }
  }
}

}  // namespace manybayes::mixed
