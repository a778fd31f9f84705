// Gives an expression lme4's meaning, and reads contrasts.
#include "host/mixed/formula/formula.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <set>

#include "host/table/messages.hpp"

namespace manybayes::mixed {
namespace {

Interaction joined(const Interaction& first, const Interaction& second) {
  Interaction both;
  std::ranges::set_union(first, second, std::back_inserter(both));
  return both;
}

class Interpreter {
 public:
  Interpreter(std::string_view text, Formula& formula) : text_(text), formula_(formula) {}

  void read(const Expression& whole) {
    if (!whole.is_chain_of("~")) stop(whole, "a formula is needed, as in y ~ x + (1 | group)");
    if (whole.operands.size() > 2) stop(whole.operands[2], "a formula has one ~");
    read_target(whole.operands[0]);
    formula_.common = side(whole.operands[1], true);
    if (formula_.common.empty() && formula_.groupings.empty()) stop(whole.operands[1], "there is nothing to fit");
  }

 private:
  using Kind = Expression::Kind;
  static constexpr std::size_t most_terms = 1024;
  static constexpr std::size_t most_groupings = 32;

  [[noreturn]] void stop(const Expression& at, std::string_view cause) const {
    mistake("formula", text_, at.place, cause);
  }

  void read_target(const Expression& target) {
    formula_.transform = target.calls("log")     ? Transform::log
                         : target.calls("log1p") ? Transform::log1p
                         : target.calls("sqrt")  ? Transform::sqrt
                                                 : Transform::none;
    const Expression& column = formula_.transform == Transform::none ? target : target.operands.front();
    if (column.kind != Kind::name) {
      stop(column, "the target must be a column, or its log, log1p or sqrt, as predictions have to undo the transform");
    }
    formula_.target = column.name;
  }

  // What stands right of the ~, or left of a bar.
  Interactions side(const Expression& sum, bool outermost) {
    Interactions terms = {{}};
    add(sum, true, outermost, terms);
    std::ranges::stable_sort(terms, {}, &Interaction::size);
    return terms;
  }

  void add(const Expression& part, bool plus, bool outermost, Interactions& terms) {
    const bool bracketed = part.kind == Kind::brackets;
    if (part.is_chain_of("+-")) {
      for (std::size_t i = 0; i < part.operands.size(); ++i) {
        const bool minus = i > 0 && part.operators[i - 1] == '-';
        if (minus && !plus) stop(part.operands[i], "this is taken away twice");
        add(part.operands[i], plus && !minus, outermost, terms);
      }
    } else if (part.kind == Kind::negation) {
      add(part.operands.front(), !plus, outermost, terms);
    } else if (part.kind == Kind::number) {
      if (part.number != 0 && part.number != 1) stop(part, "only 0 and 1 may stand alone; put arithmetic in I()");
      std::erase(terms, Interaction());
      if ((part.number == 1) == plus) terms.emplace_back();
    } else if (part.calls("offset") && plus && outermost) {
      use_numbers(part.operands.front());
      const auto is_same = [&](const Expression& other) { return spelt(other) == spelt(part.operands.front()); };
      if (std::ranges::none_of(formula_.offsets, is_same)) formula_.offsets.push_back(part.operands.front());
    } else if (bracketed && part.operands.front().is_chain_of("|!") && plus && outermost) {
      add_groupings(part.operands.front());
    } else if (bracketed && plus && part.operands.front().is_chain_of("+") && outermost) {
      add(part.operands.front(), plus, outermost, terms);
    } else {
      for (const Interaction& term : expand(part)) plus ? include(term, part, terms) : void(std::erase(terms, term));
    }
  }

  void include(const Interaction& term, const Expression& at, Interactions& terms) const {
    if (place_among(terms, term) >= most_terms) stop(at, fmt::format("this makes more than {} terms", most_terms));
  }

  Interactions expand(const Expression& part) {
    if (part.kind == Kind::brackets) return expand(part.operands.front());
    if (part.kind == Kind::name || part.kind == Kind::call) return {{variable(part)}};
    if (part.kind != Kind::chain) stop(part, "a number or a sign cannot be part of a term; put arithmetic in I()");
    if (part.is_chain_of("^")) return power(part);
    if (part.is_chain_of("|!")) stop(part, "a grouping must be added in brackets of its own, as in + (1 | group)");
    Interactions terms = expand(part.operands.front());
    for (std::size_t i = 0; i < part.operators.size(); ++i) {
      const char sign = part.operators[i];
      const Expression& operand = part.operands[i + 1];
      const Interactions right = expand(operand);
      Interactions left = sign == '+' || sign == '-' ? Interactions() : terms;
      if (sign == '/') {
        left = {{}};
        for (const Interaction& term : terms) left.front() = joined(left.front(), term);
      }
      if (sign == ':') terms.clear();
      for (const Interaction& term : right) {
        if (sign == '+' || sign == '*') include(term, operand, terms);
        if (sign == '-') std::erase(terms, term);
      }
      if (left.size() * right.size() > most_terms)
        stop(operand, fmt::format("this makes more than {} terms", most_terms));
      for (const Interaction& first : left) {
        for (const Interaction& second : right) include(joined(first, second), operand, terms);
      }
    }
    return terms;
  }

  // The interactions of up to so many of the terms. R takes x^2 for x, which nobody means.
  Interactions power(const Expression& part) {
    const Interactions base = expand(part.operands.front());
    if (base.size() < 2) stop(part, "put a power in I(), as in I(x^2)");
    const Expression& degree = part.operands.back();
    if (degree.kind != Kind::number || degree.number < 1 || degree.number != std::floor(degree.number))
      stop(degree, "a whole number is needed, as (a + b + c)^2 means the terms and their pairs");
    Interactions terms = base;
    std::set<Interaction> known(base.begin(), base.end());
    for (std::size_t next = 0, reached = 1; next < terms.size() && static_cast<double>(reached) < degree.number;
         ++reached) {
      for (const std::size_t end = terms.size(); next < end; ++next) {
        for (const Interaction& other : base) {
          const Interaction both = joined(terms[next], other);
          if (known.insert(both).second) include(both, degree, terms);
        }
      }
    }
    return terms;
  }

  const std::string& column_in(const Expression& part) const {
    const Expression& column = part.calls("factor") ? part.operands.front() : part;
    if (column.kind != Kind::name) stop(column, "a column's name is needed");
    if (column.name == formula_.target) stop(column, "the target cannot explain itself");
    return column.name;
  }

  std::size_t variable(const Expression& part) {
    if (part.calls("factor")) place_among(formula_.factors, column_in(part));
    part.calls("factor") ? void(place_among(formula_.features, column_in(part))) : use_numbers(part);
    const std::size_t place = place_among(spellings_, spelt(part));
    if (place == formula_.variables.size()) formula_.variables.push_back(part);
    return place;
  }

  void use_numbers(const Expression& part) {
    if (part.kind == Kind::name) place_among(formula_.features, column_in(part));
    if (part.calls("offset")) stop(part, "an offset must be added by itself, outside any grouping");
    if (part.calls("factor")) stop(part, "a factor is no number");
    if (part.kind == Kind::call && function_called(part.name) == nullptr) {
      stop(part, "the functions are factor, offset, log, log1p, sqrt, exp, abs and I");
    }
    if (part.kind == Kind::chain && !part.is_chain_of("+-*/^")) stop(part, "arithmetic has only + - * / and ^");
    for (const Expression& operand : part.operands) use_numbers(operand);
  }

  void add_groupings(const Expression& bar) {
    if (bar.operands.size() > 2) stop(bar.operands[2], "a grouping has one bar");
    const Interactions terms = side(bar.operands[0], false);
    if (terms.empty()) stop(bar, "nothing is left to vary by this grouping");
    std::vector<std::size_t> keys;
    nest(bar.operands[1], keys, [&] {
      Formula::Grouping& grouping = grouping_of(keys);
      if (formula_.groupings.size() > most_groupings)
        stop(bar, fmt::format("{} groupings are the most", most_groupings));
      for (const Interactions& block : grouping.blocks) {
        if (std::ranges::find_first_of(block, terms) == block.end()) continue;
        stop(bar,
             fmt::format("a term varies by {} already; 0 + leaves out the intercept", table::shown(grouping.name)));
      }
      if (bar.operators == "|") return grouping.blocks.push_back(terms);
      for (const Interaction& term : terms) grouping.blocks.push_back({term});
    });
  }

  // Calls `found` with the keys of each level of the nesting.
  void nest(const Expression& part, std::vector<std::size_t>& keys, const std::function<void()>& found) {
    if (part.kind == Kind::brackets || part.is_chain_of("/")) {
      for (const Expression& operand : part.operands) nest(operand, keys, found);
      return;
    }
    if (part.kind == Kind::chain && !part.is_chain_of(":")) stop(part, "a grouping's columns are joined by : or /");
    for (const Expression& key : part.kind == Kind::chain ? std::span(part.operands) : std::span(&part, 1)) {
      place_among(keys, place_among(formula_.keys, column_in(key)));
    }
    found();
  }

  Formula::Grouping& grouping_of(const std::vector<std::size_t>& keys) {
    for (Formula::Grouping& grouping : formula_.groupings) {
      if (std::ranges::is_permutation(grouping.keys, keys)) return grouping;
    }
    std::string name;
    for (const std::size_t key : keys) name += (name.empty() ? "" : ":") + formula_.keys[key];
    return formula_.groupings.emplace_back(Formula::Grouping{name, keys});
  }

  std::string_view text_;
  Formula& formula_;
  std::vector<std::string> spellings_;
};

// How much of the text's start spells the term, with any backquotes that a formula would have. Else zero.
std::size_t length_spelling(std::string_view text, std::string_view term) {
  std::size_t at = 0;
  bool quoted = false;
  for (; at < text.size() && (quoted || !term.empty()); ++at) {
    if (term.starts_with(text[at])) {
      term.remove_prefix(1);
    } else if (text[at] == '`') {
      quoted = !quoted;
    } else if (!quoted || text[at] != '\\') {
      return 0;
    }
  }
  return term.empty() && !quoted ? at : 0;
}

}  // namespace

Formula::Formula(std::string_view given) {
  constexpr std::size_t longest = 1 << 16;
  if (given.size() > longest) mistake("formula", given, longest, fmt::format("{} bytes are the most", longest));
  const Expression whole = parse_expression(given);
  Interpreter(given, *this).read(whole);
  text = spelt(whole);
}

std::string formula_of(const ColumnRoles& columns, const std::vector<std::string>& common) {
  std::string own = columns.intercept ? "1" : "0";
  for (const std::string& name : columns.features) own += " + " + spelt_name(name);
  std::string text = fmt::format("{} ~ {}", spelt_name(columns.target), own);
  for (const std::string& name : common) text += " + " + spelt_name(name);
  if (columns.keys.empty()) return text;
  std::string keys;
  for (const std::string& name : columns.keys) keys += (keys.empty() ? "" : ":") + spelt_name(name);
  return fmt::format("{} + ({} | {})", text, own, keys);
}

std::vector<double> parse_contrast(std::string_view text, const std::vector<std::string>& terms) {
  std::size_t at = 0;
  const auto rest = [&] { return text.substr(at = std::min(text.find_first_not_of(' ', at), text.size())); };
  const auto take = [&](char sign) { return rest().starts_with(sign) && ++at > 0; };
  // A term's name may hold any sign, so the longest that fits is taken.
  const auto take_term = [&] {
    std::optional<std::size_t> found;
    std::size_t longest = 0;
    for (std::size_t j = 0; j < terms.size(); ++j) {
      const std::size_t length = length_spelling(rest(), terms[j]);
      const std::string_view after = rest().substr(length);
      if (length <= longest || (!after.empty() && after.find_first_of(" +-*/") != 0)) continue;
      found = j;
      longest = length;
    }
    at += longest;
    return found;
  };
  const auto take_number = [&] {
    double number = 0;
    const std::string_view digits = rest();
    const auto [end, error] = std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), number);
    if (error != std::errc())
      mistake("contrast", text, at, "a number or one of " + table::listed(terms, 10) + " is needed");
    at += end - digits.data();
    return number;
  };
  std::vector<double> weights(terms.size());
  do {
    const std::size_t start = at;
    double weight = take('-') ? -1 : 1;
    if (weight > 0 && !take('+') && start > 0) mistake("contrast", text, at, "+ or - is needed");
    std::optional<std::size_t> term;
    do {
      const std::optional<std::size_t> found = take_term();
      if (found && term) mistake("contrast", text, start, "a product of terms is not linear");
      found ? void(term = found) : void(weight *= take_number());
      while (take('/')) weight /= take_number();
    } while (take('*'));
    if (!term) mistake("contrast", text, start, "a number must multiply a term, as in 2 * price");
    weights[*term] += weight;
    if (!std::isfinite(weights[*term])) mistake("contrast", text, start, "this weight is not finite");
  } while (!rest().empty());
  return weights;
}

}  // namespace manybayes::mixed
