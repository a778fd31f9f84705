// What the fuzzers share. Each is a program that defines `try_input`.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace manybayes::fuzz {

/// An exception that leaves it is a finding.
void try_input(std::string_view bytes);

/// Stops the fuzzer with a finding unless the claim holds.
void require(bool holds, std::string_view claim);

/// A refusal must name the file, and be one short line of UTF-8 with nothing in it that a terminal would obey.
void require_clear(const std::exception& refusal, std::string_view file);

/// Replaces the content of a file in memory, and returns its path.
std::string file_holding(std::string_view bytes);

}  // namespace manybayes::fuzz
