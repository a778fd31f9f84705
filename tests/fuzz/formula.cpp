// A formula is refused with a clear message, or else it reads back, and a mixed model can be made of it and used.
// Any second line is a contrast, and any third spoils the model's file: each three bytes are a place and a new byte.
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <optional>

#include "manybayes/mixed_model.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace manybayes::fuzz {
namespace {

const TableColumns rows = {{.name = "y", .numbers = {1, 4, 2, 8, 5, 7, 3, 9, 6, 2}},
                           {.name = "x", .numbers = {1, 2, 3, 5, 1, 2, 4, 5, 3, 1}},
                           {.name = "a b", .numbers = {0, 1, 0, 1, 1, 0, 0, 1, 1, 0}},
                           {.name = "f", .texts = {"u", "v", "w", "u", "v", "w", "u", "v", "w", "u"}},
                           {.name = "g", .texts = {"p", "p", "p", "q", "q", "q", "r", "r", "r", "r"}}};

std::string_view next_line(std::string_view& bytes) {
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
  return line;
}

void use(const MixedModel& model, std::string_view contrast) {
  const TakeColumns check = [](const TableColumns& piece) {
    for (const TableColumn& column : piece) require(column.rows() == piece.front().rows(), "columns are equally long");
    return true;
  };
  model.describe(check);
  model.variation(check);
  model.predict(*column_reader(rows), check);
  model.totals(*column_reader(rows), {"f"}, check);
  model.population(check, {.contrasts = {std::string(contrast)}});
}

std::string spoilt(std::string file, std::string_view changes) {
  const std::size_t checksum = file.find(R"("checksum":")") + 12;
  for (; changes.size() >= 3; changes.remove_prefix(3)) {
    const auto byte = [&](std::size_t at) { return std::size_t{static_cast<unsigned char>(changes[at])}; };
    file[(byte(0) * 256 + byte(1)) % file.size()] = changes[2];
  }
  file.replace(checksum, 16, 16, '0');
  return file.replace(checksum, 16, fmt::format("{:016x}", XXH3_64bits(file.data(), file.size())));
}

}  // namespace

void try_input(std::string_view bytes) try {
  const Family family = bytes.starts_with(' ') ? Family::negative_binomial : Family::gaussian;
  MixedModel model(Context::reference(), {.formula = std::string(next_line(bytes)), .family = family});
  const std::string& usual = model.settings().formula;
  try {
    require(MixedModel(Context::reference(), {.formula = usual}).settings().formula == usual, "it is spelt one way");
  } catch (const std::invalid_argument&) {
    require(false, "this reads back: " + usual);
  }
  model.update(*column_reader(rows));
  if (model.terms().size() > 12) return;
  model.learn();
  const std::string_view contrast = next_line(bytes);
  use(MixedModel::from_bytes(Context::reference(), spoilt(model.to_bytes(), bytes)), contrast);
} catch (const FileError& refusal) {
  require(!bytes.empty(), refusal.what());
  require_clear(refusal, "the buffer");
} catch (const std::invalid_argument& refusal) {
  require_clear(refusal, "");
}

}  // namespace manybayes::fuzz
