// Encodes, checks and adds up the questions and answers of shards.
#include "host/pooling/messages.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <span>

#include "host/checks/checks.hpp"
#include "kernels/interface/pooling.hpp"

namespace manybayes::detail::pooling {
namespace {

// A message starts with its tag and the number of features. A new layout needs new tags, so that shards which run
// another version are refused.
constexpr double question_tag = 710'002;
constexpr double answer_tag = 720'002;

// What follows those two. Every number of a question is finite, so any transport can carry it.
enum QuestionField : std::uint8_t {
  topic_field = 2,
  has_time,
  time_field,
  is_effective,
  intercept_field,
  question_fields
};
enum AnswerField : std::uint8_t { is_float32 = 2, answer_fields };

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

void check_opening(std::string_view call, std::string_view name, const Numbers& numbers, double tag, int features) {
  if (numbers.size() < answer_fields || numbers[0] != tag) {
    misuse(call, "{} was not made by this version's {}", name, tag == question_tag ? "pool_shards" : "answer_pooling");
  }
  if (numbers[1] != features) misuse(call, "{} is for {} features, but there are {}", name, numbers[1], features);
}

void check_length(std::string_view call, std::string_view name, const Numbers& numbers, std::size_t size) {
  if (numbers.size() != size) misuse(call, "{} has {} numbers, but needs {}", name, numbers.size(), size);
}

bool is_whole(double number, double least, double most) {
  return number >= least && number <= most && number == std::floor(number);
}

int size_of_details(Topic topic, int features) {
  if (topic == Topic::refit) return TrialView<double>::size(features);
  if (topic == Topic::tails) return TailsView<double>::size(features);
  if (topic >= Topic::rough_pass) return kernels::PopulationIn::size(features);
  return topic == Topic::ones || topic == Topic::triangle ? 0 : 2 + histograms_of(topic, features);
}

int size_of_answer(Topic topic, int features) {
  if (topic == Topic::refit) return RefitView<double>::size(features);
  if (topic == Topic::tails) return 1 + features;
  if (topic >= Topic::rough_pass) return kernels::PoolAnswer::size(features);
  if (topic == Topic::ones) return 1 + 2 * features;
  if (topic == Topic::triangle) return totals + kernels::triangle_size(features + 1);
  return histograms_of(topic, features) * Histogram::bins + 1;
}

bool has_sound_details(const Question& question, int features) {
  const Numbers& details = question.details;
  if (question.topic == Topic::refit) return true;  // The prior's factory judges them.
  if (question.topic == Topic::tails) return true;
  if (question.topic >= Topic::rough_pass) {
    return is_whole(kernels::PopulationIn{details.data(), features}[kernels::PoolTerm::intercept], -1, features - 1);
  }
  return details.empty() ||
         (is_whole(details[1], 0, Histogram::most_levels - 1) &&
          std::all_of(details.begin() + 2, details.end(), [](double prefix) { return is_whole(prefix, 0, 0x1p53); }));
}

}  // namespace

std::uint64_t Histogram::key_of(double value) {
  const auto pattern = std::bit_cast<std::uint64_t>(value);
  return value < 0 ? ~pattern : pattern | sign_bit;
}

double Histogram::value_of(std::uint64_t prefix, int levels) {
  const int rest = 64 - levels * bits;
  const std::uint64_t key = prefix << rest;
  return std::bit_cast<double>((key & sign_bit) != 0 ? key ^ sign_bit : ~prefix << rest);
}

int histograms_of(Topic topic, int features) { return topic == Topic::residuals ? 1 : features + 1; }

Question decode_question(std::string_view call, int features, const Numbers& numbers) {
  check_opening(call, "the question", numbers, question_tag, features);
  const auto require_sound = [&](bool sound) {
    if (!sound) misuse(call, "the question is damaged: it holds a number that is not finite, or is out of range");
  };
  require_sound(is_whole(numbers[topic_field], 0, static_cast<int>(Topic::tails)));
  const auto topic = static_cast<Topic>(numbers[topic_field]);
  const int order = features + 1;
  check_length(call, "the question", numbers, question_fields + 2 * order + size_of_details(topic, features));
  require_sound(std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); }) &&
                is_whole(numbers[intercept_field], -1, features - 1));
  const auto centres = numbers.begin() + question_fields;
  const auto details = centres + 2 * order;
  Question question{
      topic,
      {static_cast<int>(numbers[intercept_field]), {centres, centres + order}, {centres + order, details}},
      {details, numbers.end()},
      {numbers[has_time] != 0 ? std::optional(numbers[time_field]) : std::nullopt, numbers[is_effective] != 0}};
  require_sound(has_sound_details(question, features));
  return question;
}

Numbers encode_answer(int features, Element state, const Numbers& answer) {
  Numbers numbers = {answer_tag, static_cast<double>(features), state == Element::float32 ? 1.0 : 0};
  numbers.insert(numbers.end(), answer.begin(), answer.end());
  return numbers;
}

std::vector<Numbers> Shards::ask(Topic topic, const Screen& screen, const Numbers& details) {
  Numbers question = {question_tag,
                      static_cast<double>(features_),
                      static_cast<double>(topic),
                      counting_.time ? 1.0 : 0.0,
                      counting_.time.value_or(0),
                      counting_.effective ? 1.0 : 0.0,
                      static_cast<double>(screen.intercept)};
  for (Numbers part : {screen.centres, screen.nearnesses}) {
    part.resize(features_ + 1);
    question.insert(question.end(), part.begin(), part.end());
  }
  question.insert(question.end(), details.begin(), details.end());

  std::vector<Numbers> answers = ask_(question);
  if (answers.empty()) misuse(call_, "ask returned no answers, but must return one for each shard");
  for (std::size_t shard = 0; shard < answers.size(); ++shard) {
    Numbers& answer = answers[shard];
    const std::string name = fmt::format("answer {}", shard);
    check_opening(call_, name, answer, answer_tag, features_);
    check_length(call_, name, answer, answer_fields + size_of_answer(topic, features_));
    if (answer[is_float32] != 0) state_ = Element::float32;
    answer.erase(answer.begin(), answer.begin() + answer_fields);
    // Sums may overflow at a bad trial, which the search then rejects. Counts cannot.
    const bool all_count = topic < Topic::triangle;
    for (const double count : std::span(answer).first(all_count ? answer.size() : 1)) {
      if (count != 0 && !is_whole(count, 0, 0x1p48)) misuse(call_, "{} is damaged: it counts {} models", name, count);
    }
  }
  return answers;
}

Numbers Shards::sum(Topic topic, const Screen& screen, const Numbers& details) {
  std::vector<Numbers> answers = ask(topic, screen, details);
  Numbers total = std::move(answers.front());
  for (const Numbers& answer : std::span(answers).subspan(1)) {
    std::ranges::transform(total, answer, total.begin(), std::plus());
  }
  return total;
}

}  // namespace manybayes::detail::pooling
