// Parses, prints and evaluates expressions.
#include "host/mixed/formula/expression.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "host/table/messages.hpp"

namespace manybayes::mixed {
namespace {

using Kind = Expression::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_continuation(char c) { return (c & 0xC0) == 0x80; }
bool is_in_name(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.' || (c & 0x80) != 0;
}
bool starts_as_number(std::string_view text) {
  return !text.empty() && (is_digit(text[0]) || (text.size() > 1 && text[0] == '.' && is_digit(text[1])));
}

class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view text) : text_(text) {}

  Expression whole() {
    Expression all = chain(0);
    if (next() == ')') stop(at_, "this bracket closes none");
    if (at_ < text_.size()) stop_at_stranger();
    return all;
  }

 private:
  // From the loosest.
  static constexpr std::array<std::string_view, 5> precedences = {"~", "|", "+-", "*/", ":"};
  static constexpr int deepest = 32;

  [[noreturn]] void stop(std::size_t place, std::string_view cause) const { mistake("formula", text_, place, cause); }
  [[noreturn]] void stop_at_stranger() const {
    stop(at_, "an operator such as + is needed, or backquotes around a name with spaces or signs");
  }

  char next() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  Expression chain(std::size_t level) {
    if (level == precedences.size()) return factor();
    Expression first = chain(level + 1);
    Expression all = {.kind = Kind::chain, .place = first.place};
    all.operands.push_back(std::move(first));
    while (precedences[level].find(next()) != std::string_view::npos) {
      const bool doubled = text_.substr(at_).starts_with("||");
      all.operators += doubled ? Expression::double_bar : text_[at_];
      at_ += doubled ? 2 : 1;
      all.operands.push_back(chain(level + 1));
    }
    return all.operators.empty() ? std::move(all.operands.front()) : std::move(all);
  }

  // Every cycle of the grammar passes through here.
  Expression factor() {
    const char sign = next();
    if (++depth_ > deepest) stop(at_, fmt::format("this is nested more than {} deep", deepest));
    Expression result = {.kind = Kind::negation, .place = at_};
    if (sign == '-') {
      ++at_;
      result.operands.push_back(factor());
    } else if (Expression base = atom(); next() == '^') {
      ++at_;
      result.kind = Kind::chain;
      result.operators = "^";
      result.operands.push_back(std::move(base));
      result.operands.push_back(factor());
    } else {
      result = std::move(base);
    }
    --depth_;
    return result;
  }

  Expression atom() {
    const char first = next();
    Expression result = {.place = at_};
    if (first == '`') {
      result.name = quoted();
      return result;
    }
    if (starts_as_number(text_.substr(at_))) {
      result.kind = Kind::number;
      const auto [end, error] = std::from_chars(&text_[at_], std::to_address(text_.end()), result.number);
      if (error != std::errc()) stop(at_, "this number is out of range");
      at_ += end - &text_[at_];
      return result;
    }
    while (at_ < text_.size() && is_in_name(text_[at_])) result.name += text_[at_++];
    if (result.name == ".") stop(result.place, "name each column, as a point does not stand for the others");
    if (next() != '(') {
      if (result.name.empty()) stop(at_, "a name, a number or a bracket is needed");
      return result;
    }
    result.kind = result.name.empty() ? Kind::brackets : Kind::call;
    if (result.calls("cbind")) stop(result.place, "give the successes as the target, and their `trials`");
    const std::size_t opening = at_++;
    result.operands.push_back(chain(1));
    if (next() == ',') stop(at_, "a function takes one argument");
    if (at_ == text_.size()) stop(opening, "this bracket is never closed");
    if (next() != ')') stop_at_stranger();
    ++at_;
    return result;
  }

  std::string quoted() {
    const std::size_t opening = at_++;
    std::string name;
    for (; at_ < text_.size() && text_[at_] != '`'; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
      name += text_[at_];
    }
    if (at_++ == text_.size()) stop(opening, "this backquote is never closed");
    if (name.empty()) stop(opening, "this name is empty");
    return name;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

double operate(char sign, double left, double right) {
  switch (sign) {
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '*':
      return left * right;
    case '/':
      return left / right;
    default:
      return std::pow(left, right);
  }
}

}  // namespace

Expression parse_expression(std::string_view text) { return ExpressionParser(text).whole(); }

void mistake(std::string_view option, std::string_view text, std::size_t place, std::string_view cause) {
  const std::string_view before = text.substr(0, place);
  std::size_t from = before.size() - std::min<std::size_t>(before.size(), 40);
  while (from > 0 && from < before.size() && is_continuation(before[from])) ++from;
  table::fail<std::invalid_argument>("`{}`, at character {}: {}: {}{} <here> {}", option,
                                     1 + std::ssize(before) - std::ranges::count_if(before, is_continuation), cause,
                                     from > 0 ? "..." : "", table::shown(before.substr(from)),
                                     table::shown(text.substr(before.size())));
}

std::string spelt_name(std::string_view name) {
  if (std::ranges::all_of(name, is_in_name) && !starts_as_number(name) && name != ".") return std::string(name);
  std::string text = "`";
  for (const char c : name) text += c == '`' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return text + '`';
}

std::string spelt(const Expression& expression) {
  if (expression.kind == Kind::name) return spelt_name(expression.name);
  if (expression.kind == Kind::number) return fmt::format("{}", expression.number);
  std::string text = spelt(expression.operands.front());
  if (expression.kind == Kind::negation) return '-' + text;
  if (expression.kind != Kind::chain) return fmt::format("{}({})", expression.name, text);
  for (std::size_t i = 0; i < expression.operators.size(); ++i) {
    const char sign = expression.operators[i];
    const std::string_view space = sign == '/' || sign == '^' || sign == ':' ? "" : " ";
    text += fmt::format("{0}{1}{0}{2}", space, sign == Expression::double_bar ? "||" : std::string{sign},
                        spelt(expression.operands[i + 1]));
  }
  return text;
}

double (*function_called(std::string_view name))(double) {
  if (name == "I") return [](double x) { return x; };
  if (name == "log") return [](double x) { return std::log(x); };
  if (name == "log1p") return [](double x) { return std::log1p(x); };
  if (name == "sqrt") return [](double x) { return std::sqrt(x); };
  if (name == "exp") return [](double x) { return std::exp(x); };
  if (name == "abs") return [](double x) { return std::abs(x); };
  return nullptr;
}

std::vector<double> evaluate(const Expression& expression, std::size_t rows, const ColumnValues& column) {
  if (expression.kind == Kind::name) return column(expression.name);
  std::vector<double> values;
  if (expression.kind == Kind::number) {
    values.assign(rows, expression.number);
    return values;
  }
  values = evaluate(expression.operands.front(), rows, column);
  if (expression.kind == Kind::negation) std::ranges::transform(values, values.begin(), std::negate());
  if (expression.kind == Kind::call) std::ranges::transform(values, values.begin(), function_called(expression.name));
  for (std::size_t i = 0; i < expression.operators.size(); ++i) {
    const std::vector<double> right = evaluate(expression.operands[i + 1], rows, column);
    for (std::size_t row = 0; row < rows; ++row)
      values[row] = operate(expression.operators[i], values[row], right[row]);
  }
  return values;
}

}  // namespace manybayes::mixed
