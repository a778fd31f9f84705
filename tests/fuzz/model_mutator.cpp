// Changes one part of a model file, and then mends its length and checksum, which would refuse nearly every change.
// So the fuzzer's findings are files that the command can be given too.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <string>

#include "host/files/reader.hpp"
#include "manybayes/status.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace manybayes::fuzz {
namespace {

struct Parts {
  std::string json;
  std::string tensors;
};

void mutate_bytes(std::string& bytes, std::size_t most) {
  const std::size_t size = bytes.size();
  if (most == 0) return;
  bytes.resize(most);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), std::min(size, most), most));
}

void plant_extreme(std::string& tensors, std::minstd_rand& random) {
  using Limits = std::numeric_limits<double>;
  constexpr std::array extremes = {0.0,   1.0,   1e-20,         1e-160,        1e20,
                                   1e154, 1e300, Limits::max(), Limits::min(), Limits::infinity()};
  const double value = extremes[random() % extremes.size()] * (random() % 4 == 0 ? -1 : 1);
  if (tensors.size() >= 8) std::memcpy(&tensors[random() % (tensors.size() / 8) * 8], &value, 8);
}

// Gives a whole file other sizes, with the layout that they call for. Each tensor keeps what fits of its bytes.
void resize(const files::File& file, Parts& parts, std::minstd_rand& random) {
  const files::Reader reader(file);
  files::Sizes sizes = reader.sizes();
  const files::Tensors before = files::lay_out(sizes);
  files::Metadata metadata = reader.metadata();
  const std::array counts = {&sizes.models, &sizes.features, &sizes.priors, &sizes.key_columns, &sizes.key_bytes};
  if (const std::size_t which = random() % (counts.size() + 1); which < counts.size()) {
    *counts[which] = static_cast<std::int64_t>(random() % 5);
    metadata.erase("columns");
  } else {
    sizes.state = sizes.state == Element::float64 ? Element::float32 : Element::float64;
  }
  const files::Tensors after = files::lay_out(sizes);
  std::string tensors(files::data_bytes(after), '\0');
  for (const auto& [name, tensor] : after) {
    if (!before.contains(name)) continue;
    const files::Tensor& old = before.at(name);
    parts.tensors.copy(&tensors[tensor.begin], std::min(old.end - old.begin, tensor.end - tensor.begin), old.begin);
  }
  parts = {files::encode_header({metadata, after}).substr(8), tensors};
}

std::string sealed(const Parts& parts) {
  constexpr std::string_view label = R"("checksum":")";
  constexpr std::size_t digits = files::blank_checksum.size();
  const std::uint64_t length = parts.json.size();
  std::string header = std::string(reinterpret_cast<const char*>(&length), 8) + parts.json;
  const std::size_t place = header.find(label);
  if (place != std::string::npos && place + label.size() + digits <= header.size()) {
    header.replace(place + label.size(), digits, files::blank_checksum);
    const std::string unsealed = header + parts.tensors;
    header.replace(place + label.size(), digits, files::checksum({"", unsealed}, header));
  }
  return header + parts.tensors;
}

std::string mutated(std::string bytes, std::size_t most, std::minstd_rand random) {
  try {
    const files::File file("", bytes);
    const std::string header = files::read_header_bytes(file);
    Parts parts = {header.substr(8), bytes.substr(header.size())};
    const std::size_t choice = random() % 16;
    if (choice < 4) {
      mutate_bytes(parts.json, parts.json.size() + 64);
    } else if (choice < 9) {
      const std::size_t size = parts.tensors.size();
      mutate_bytes(parts.tensors, size);
      parts.tensors.resize(size);
    } else if (choice < 14) {
      plant_extreme(parts.tensors, random);
    } else if (choice < 15) {
      resize(file, parts, random);
    } else {
      mutate_bytes(bytes, most);
      return bytes;
    }
    return sealed(parts);
  } catch (const FileError&) {
    mutate_bytes(bytes, most);
    return bytes;
  }
}

}  // namespace
}  // namespace manybayes::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  char* const bytes = reinterpret_cast<char*>(data);
  return manybayes::fuzz::mutated({bytes, size}, most, std::minstd_rand(seed)).copy(bytes, most);
}
