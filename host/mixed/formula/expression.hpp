// A formula's text as a tree, and the arithmetic of its branches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace manybayes::mixed {

struct Expression {
  enum class Kind : std::uint8_t { name, number, call, negation, brackets, chain };
  /// Stands for `||` among the `operators`.
  static constexpr char double_bar = '!';

  Kind kind = Kind::name;
  /// In the text, from 0.
  std::size_t place = 0;
  /// Of a column or a function.
  std::string name = {};
  double number = 0;
  std::vector<Expression> operands = {};
  /// Between a chain's operands. All have the same precedence.
  std::string operators = {};

  [[nodiscard]] bool is_chain_of(std::string_view some) const {
    return kind == Kind::chain && operators.find_first_not_of(some) == std::string::npos;
  }
  [[nodiscard]] bool calls(std::string_view function) const { return kind == Kind::call && name == function; }
};

/// With R's precedence. Throws as `mistake` does.
Expression parse_expression(std::string_view text);

/// Throws `std::invalid_argument`, with a message that shows the place in the option's text.
[[noreturn]] void mistake(std::string_view option, std::string_view text, std::size_t place, std::string_view cause);

/// As R would print it, so that equal expressions have equal texts.
std::string spelt(const Expression& expression);
/// In backquotes, if it needs them.
std::string spelt_name(std::string_view name);

/// Null if there is none such.
double (*function_called(std::string_view name))(double);

using ColumnValues = std::function<std::vector<double>(const std::string& name)>;
/// For each of so many rows. It must be arithmetic.
std::vector<double> evaluate(const Expression& expression, std::size_t rows, const ColumnValues& column);

}  // namespace manybayes::mixed
