#include "tests/resilience/operations.hpp"

namespace manybayes::tests {
namespace {

using enum Groups::Kind;

constexpr Memory on_device = Memory::device;
constexpr ModelOptions with_half_life = {.half_life = 30};
constexpr ModelOptions in_float32 = {.state = Element::float32};
constexpr Family logistic_family = Family::logistic;

// The reference needs only the first five. The rest keep several of the CPU's threads busy.
constexpr Setting host_settings[] = {
    {.name = "half-life", .grouping = ids, .options = with_half_life, .basic = true},
    {.name = "logistic", .grouping = offsets, .family = logistic_family, .weighted = true, .basic = true},
    {.name = "uniform", .basic = true},
    {.name = "float32", .grouping = offsets, .options = in_float32, .weighted = true},
    {.name = "counts with a half-life",
     .grouping = ids,
     .family = Family::negative_binomial,
     .options = with_half_life},
    {.name = "many models", .features = 12, .models = 600, .rows_each = 2, .concurrent = true},
    {.name = "a long model", .grouping = ids, .features = 6, .extra_rows = 9000, .concurrent = true},
    {.name = "a long model in pieces", .grouping = offsets, .features = 2, .extra_rows = 5000, .concurrent = true},
    {.name = "a long model of counts",
     .grouping = offsets,
     .family = Family::poisson,
     .extra_rows = 300,
     .concurrent = true},
    {.name = "wide", .features = 70, .models = 2, .rows_each = 80},
};

constexpr Setting device_settings[] = {
    {.name = "half-life, device", .grouping = ids, .memory = on_device, .options = with_half_life, .basic = true},
    {.name = "logistic, host", .grouping = offsets, .family = logistic_family, .weighted = true, .basic = true},
    {.name = "uniform, host", .basic = true},
    {.name = "ids, device", .grouping = ids, .memory = on_device},
    {.name = "ids, host", .grouping = ids, .weighted = true},
    {.name = "uniform, device", .memory = on_device},
    {.name = "float32, host", .grouping = offsets, .options = in_float32},
    {.name = "offsets, device", .grouping = offsets, .memory = on_device, .weighted = true},
    {.name = "half-life, host", .options = with_half_life},
    {.name = "logistic, device", .grouping = ids, .memory = on_device, .family = logistic_family},
    {.name = "counts with a half-life, host", .grouping = ids, .family = Family::poisson, .options = with_half_life},
    {.name = "a long model in parts, host", .grouping = offsets, .extra_rows = 300},
    {.name = "a long model by id, host", .grouping = ids, .extra_rows = 1200},
    {.name = "a long model, device", .grouping = offsets, .memory = on_device, .extra_rows = 300},
    {.name = "wide, device", .grouping = offsets, .memory = on_device, .features = 129, .models = 1, .rows_each = 64},
};

Context two_threads() { return Context::cpu({.threads = 2}); }

// Even these few rows then cross in several pieces.
Context small_pieces() { return Context::cuda({.staging_bytes = 512}); }

const Platform all_platforms[] = {
    {"cpu", two_threads, host_settings},
    {"reference", Context::reference, std::span(host_settings).first(5)},
    {"cuda", small_pieces, device_settings},
    {"verifying_cpu", [] { return two_threads().verifying({.sample = 2}); }, std::span(host_settings).first(2)},
    {"verifying_cuda", [] { return small_pieces().verifying({.sample = 2}); }, std::span(device_settings).first(2),
     false},
};

}  // namespace

std::span<const Platform> platforms() { return all_platforms; }

}  // namespace manybayes::tests
