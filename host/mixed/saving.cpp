// Writes and reads the model file of a mixed model, and never saves over what would be lost.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/files/writer.hpp"
#include "host/mixed/state.hpp"

namespace manybayes {
namespace mixed {
namespace {

// What a file holds in another form than the model does.
struct Flat {
  std::vector<double> scalars;
  std::vector<std::int32_t> labels;
  std::vector<std::int64_t> key_counts, key_ends;
  std::vector<std::uint8_t> key_text;
};

// In the order in which they lie, which keeps each aligned.
template <class Rows, class SomePoint, class Visit>
void for_each_tensor(Rows& rows, SomePoint& point, Flat& flat, Visit visit) {
  visit("scalars", "F64", flat.scalars);
  visit("products", "F64", rows.products);
  visit("y", "F64", rows.y);
  visit("counts", "F64", rows.counts);
  visit("weights", "F64", rows.weights);
  visit("offsets", "F64", rows.offsets);
  visit("axes", "F64", point.axes);
  visit("spreads", "F64", point.spreads);
  visit("shifts", "F64", point.shifts);
  visit("precisions", "F64", point.precisions);
  visit("responses", "F64", point.responses);
  visit("key_counts", "I64", flat.key_counts);
  visit("key_ends", "I64", flat.key_ends);
  visit("labels", "I32", flat.labels);
  visit("key_text", "U8", flat.key_text);
}

files::Metadata metadata_of(const State& state) {
  const MixedSettings& settings = state.settings;
  return {{"format", files::format_name},
          {"version", files::format_version},
          {"kind", "mixed"},
          {"checksum", std::string(files::blank_checksum)},
          {"formula", settings.formula},
          {"family", std::string(facts_of(settings.family).name)},
          {"method", std::string(files::method_names.at(static_cast<std::size_t>(settings.method)))},
          {"pooled", settings.noise == PooledNoise::own ? files::own_noise : files::common_noise},
          {"given_columns", files::encode_roles("MixedModel", settings.columns)},
          {"columns", files::encode_roles("MixedModel", state.data ? state.data->roles : settings.columns)},
          {"history", state.ledger.text(state.data != nullptr)}};
}

// With no path, the file is made in memory. `commit` ends it.
void write_model(const State& state, const std::string* path, const std::function<void(files::Writer&)>& commit) {
  const RowSet no_rows;
  const Point no_point;
  const RowSet& rows = state.data ? state.data->rows : no_rows;
  const Point& point = state.fit ? state.fit->estimate->point() : state.point ? *state.point : no_point;
  Flat flat;
  flat.scalars = {rows.log_weights, rows.has_negatives ? 1.0 : 0.0};
  if (&point != &no_point)
    flat.scalars.insert(flat.scalars.end(), {point.noise_variance, point.dispersion, point.steps, point.converged});
  for (const std::vector<std::int32_t>& column : rows.labels)
    flat.labels.insert(flat.labels.end(), column.begin(), column.end());
  for (std::size_t j = 0; state.data && j < state.data->keys.size(); ++j) {
    const KeyIndex& texts = state.data->keys[j].index();
    flat.key_counts.push_back(texts.size());
    for (std::int64_t id = 0; id < texts.size(); ++id) {
      std::ranges::copy(texts.key(id), std::back_inserter(flat.key_text));
      flat.key_ends.push_back(std::ssize(flat.key_text));
    }
  }
  files::Header header = {metadata_of(state), {}};
  std::int64_t end = 0;
  for_each_tensor(rows, point, flat, [&](const char* name, const char* type, const auto& values) {
    const std::int64_t begin = std::exchange(end, end + std::ssize(std::as_bytes(std::span(values))));
    header.tensors[name] = {type, {std::ssize(values)}, begin, end};
  });
  std::string head = files::encode_header(header);
  if (std::ssize(head) > files::max_header_bytes)
    table::fail<FileError>("the model's categories take more room than a model file has for them");
  files::Writer out(path, std::move(head), std::move(header.tensors));
  for_each_tensor(rows, point, flat,
                  [&](const char* name, const char* /*type*/, const auto& values) { out.append(name, values); });
  commit(out);
}

class Loader {
 public:
  explicit Loader(const files::File& file)
      : file_(file), head_(files::read_header_bytes(file)), header_(files::decode_header(file, head_)) {
    files::Metadata& metadata = header_.metadata;
    if (metadata["format"] != files::format_name) file.fail("is a safetensors file, but not a model file");
    if (metadata["kind"] != "mixed") file.fail("holds no mixed model");
    if (metadata["version"] != files::format_version)
      file.fail(R"(has another version than "1", which is all that this release of manybayes reads)");
    read_tensors();
  }

  [[nodiscard]] const std::string& checksum() { return header_.metadata["checksum"]; }

  MixedModel make(const Context& context) try {
    files::Metadata& metadata = header_.metadata;
    const auto family = std::ranges::find(families, metadata["family"], &FamilyFacts::name);
    const auto method = std::ranges::find(files::method_names, metadata["method"]);
    if (family == families.end() || method == files::method_names.end() ||
        !table::is_among({files::own_noise, files::common_noise}, metadata["pooled"])) {
      file_.fail("has a family, method or noise that this release of manybayes does not know");
    }
    ColumnRoles given = files::decode_roles(file_, metadata["given_columns"]);
    given.target.clear();
    given.features.clear();
    given.keys.clear();
    require(!metadata["formula"].empty(), "it has no formula");
    return {context,
            {.formula = metadata["formula"],
             .family = static_cast<Family>(family - families.begin()),
             .columns = std::move(given),
             .noise = metadata["pooled"] == files::own_noise ? PooledNoise::own : PooledNoise::common,
             .method = static_cast<PoolMethod>(method - files::method_names.begin())}};
  } catch (const std::invalid_argument& error) {
    file_.fail(fmt::format("is damaged, or of a later release: {}", error.what()));
  }

  void fill(State& state) try {
    const files::Metadata known = metadata_of(state);
    for (const auto& [name, value] : header_.metadata) {
      if (!known.contains(name))
        file_.fail(fmt::format("has the metadata {:.40?}, which this release of manybayes does not know", name));
    }
    bool has_rows = false;
    const std::optional<table::Ledger> ledger = table::Ledger::read(header_.metadata["history"], has_rows);
    require(ledger && has_rows == (rows_.size() > 0), "its history is not one that tables leave");
    state.ledger = *ledger;
    if (!has_rows) return;
    const ColumnRoles roles = read_roles(state.settings.columns);
    auto data = std::make_shared<Data>(Data{roles, Terms(state.formula, roles), read_keys(roles.keys.size())});
    read_rows(*data, facts_of(state.settings.family).outcome);
    if (flat_.scalars.size() > 2) state.point = read_point(*data, state.settings.family);
    state.data = std::move(data);
  } catch (const std::invalid_argument& error) {
    file_.fail(fmt::format("is damaged: {}", error.what()));
  }

 private:
  void require(bool sound, std::string_view otherwise) const {
    if (!sound) file_.fail(fmt::format("is damaged: {}", otherwise));
  }

  void read_tensors() {
    const std::int64_t room = file_.size() - std::ssize(head_);
    std::int64_t end = 0;
    for_each_tensor(rows_, point_, flat_, [&]<class T>(const char* name, const char* type, std::vector<T>& values) {
      constexpr auto size = static_cast<std::int64_t>(sizeof(T));
      const auto entry = header_.tensors.extract(name);
      require(entry && entry.mapped().shape.size() == 1 && entry.mapped().shape[0] >= 0, "a tensor is missing");
      const std::int64_t length = entry.mapped().shape[0];
      require(
          length <= (room - end) / size && entry.mapped() == files::Tensor{type, {length}, end, end + length * size},
          "its layout or its length is wrong");
      if (length == 0) return;
      values.resize(length);
      file_.read(std::ssize(head_) + std::exchange(end, end + length * size), values.data(), length * size);
      if constexpr (std::same_as<T, double>)
        finite_ = finite_ && std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
    });
    if (!header_.tensors.empty()) {
      file_.fail(fmt::format("has the tensor {:.40?}, which this release of manybayes does not know",
                             header_.tensors.begin()->first));
    }
    require(end == room, "its layout or its length is wrong");
    files::check_checksum(file_, head_, checksum());
    require(finite_ && (flat_.scalars.size() == 2 || flat_.scalars.size() == 6), "it has impossible numbers");
  }

  // Tables settle only these.
  ColumnRoles read_roles(ColumnRoles roles) {
    ColumnRoles found = files::decode_roles(file_, header_.metadata["columns"]);
    for (const auto& [name, categories] : roles.categories)
      require(found.categories.contains(name), "a factor has no categories");
    for (const auto& [name, categories] : found.categories) {
      KeyIndex distinct;
      for (const std::string& text : categories) distinct.insert(text);
      require(table::is_among(roles.features, name) && !categories.empty() && distinct.size() == std::ssize(categories),
              "its categories do not fit its formula");
    }
    roles.categories = std::move(found.categories);
    roles.by_value = std::move(found.by_value);
    roles.trends = std::move(found.trends);
    roles.percentages = std::move(found.percentages);
    return roles;
  }

  [[nodiscard]] std::vector<table::Labels> read_keys(std::size_t columns) const {
    constexpr auto wrong = "its keys do not fit its formula, or repeat";
    require(flat_.key_counts.size() == columns, wrong);
    const std::string text(flat_.key_text.begin(), flat_.key_text.end());
    std::vector<table::Labels> keys;
    std::int64_t begin = 0;
    auto end = flat_.key_ends.begin();
    for (const std::int64_t count : flat_.key_counts) {
      KeyIndex texts;
      for (std::int64_t id = 0; id < count; ++id, begin = *end++) {
        require(end != flat_.key_ends.end() && *end >= begin && *end <= std::ssize(text), wrong);
        require(texts.insert(std::string_view(text).substr(begin, *end - begin)) == id, wrong);
      }
      keys.emplace_back(std::move(texts));
    }
    return keys;
  }

  void read_rows(Data& data, Outcome outcome) {
    const std::size_t length = rows_.size();
    const bool has_noise = outcome == Outcome::number;
    rows_.width = data.terms.products.size();
    rows_.log_weights = flat_.scalars[0];
    rows_.has_negatives = flat_.scalars[1] != 0;
    std::vector<std::int64_t> sizes = flat_.key_counts;
    for (const std::string& factor : data.terms.factors) sizes.push_back(std::ssize(data.roles.categories.at(factor)));
    require(length <= INT32_MAX && rows_.products.size() == length * rows_.width && rows_.y.size() == length &&
                rows_.weights.size() == (has_noise ? length : 0) && rows_.offsets.size() == (has_noise ? 0 : length) &&
                flat_.labels.size() == length * sizes.size(),
            "its rows do not fit its formula");
    for (std::size_t j = 0; j < sizes.size(); ++j) {
      const auto ids = std::span(flat_.labels).subspan(j * length, length);
      require(std::ranges::min(ids) >= 0 && std::ranges::max(ids) < sizes[j], "a row has a label that there is not");
      rows_.labels.emplace_back(ids.begin(), ids.end());
    }
    require(std::ranges::min(rows_.counts) >= 0 && std::ranges::max(rows_.counts) > 0 &&
                std::ranges::min(has_noise ? rows_.weights : rows_.counts) > 0 &&
                (has_noise || std::ranges::min(rows_.y) >= 0) &&
                (outcome != Outcome::share || std::ranges::max(rows_.y) <= 1),
            "it has impossible rows");
    data.rows = std::move(rows_);
  }

  Point read_point(const Data& data, Family family) {
    std::size_t spreads = 0;
    std::size_t axes = 0;
    for (const Terms::Part& part : data.terms.groupings) {
      spreads += part.terms.size();
      axes += std::inner_product(part.blocks.begin(), part.blocks.end(), part.blocks.begin(), 0);
    }
    const std::vector<double>& scalars = flat_.scalars;
    std::tie(point_.noise_variance, point_.dispersion, point_.steps, point_.converged) =
        std::tie(scalars[2], scalars[3], scalars[4], scalars[5]);
    const bool linear = family == Family::gaussian;
    const auto is_positive = [](double value) { return value > 0; };
    require(point_.spreads.size() == spreads && point_.axes.size() == axes &&
                point_.responses.size() == (linear ? 0 : data.rows.size()) &&
                (point_.precisions.size() == data.rows.size() || (linear && point_.precisions.empty())) &&
                std::ranges::all_of(point_.spreads, is_positive) &&
                std::ranges::all_of(point_.precisions, is_positive) &&
                (linear ? point_.noise_variance == 0 : point_.noise_variance > 0) && point_.dispersion > 0 &&
                point_.steps >= 0 && point_.steps < 1e9,
            "its variances do not fit its rows");
    return std::move(point_);
  }

  const files::File& file_;
  std::string head_;
  files::Header header_;
  RowSet rows_;
  Point point_;
  Flat flat_;
  bool finite_ = true;
};

}  // namespace
}  // namespace mixed

bool MixedModel::is_in(const std::string& path) try {
  const files::File file(path);
  return files::decode_header(file, files::read_header_bytes(file)).metadata["kind"] == "mixed";
} catch (const FileError&) {
  return false;
}

void MixedModel::check_destination(const std::string& path) {
  if (!is_in(path)) return TableModels::check_destination(path);
  const files::Replacement trial(path);  // Never committed, so it leaves no trace.
}

void MixedModel::save(const std::string& path, const TableListener& listener) const {
  learn(listener);
  const mixed::State state = state_->copy();
  const std::shared_ptr<void> turn = TableModels::lock(path, listener);
  check_destination(path);
  const std::string present = table::require_no_other_writer(state.files, path);
  mixed::write_model(state, &path, [&](files::Writer& out) {
    const std::lock_guard lock(state_->mutex);
    std::string& remembered = state_->files.try_emplace(table::resolved(path), present).first->second;
    out.commit();
    remembered.swap(out.sum());
  });
}

std::string MixedModel::to_bytes() const {
  std::string content;
  mixed::write_model(mixed::held(state_).copy(), nullptr, [&](files::Writer& out) { content = out.commit(); });
  return content;
}

MixedModel MixedModel::load(const Context& context, const std::string& path) {
  const files::File file(path);
  mixed::Loader loader(file);
  MixedModel model = loader.make(context);
  loader.fill(*model.state_);
  model.state_->files[table::resolved(path)] = loader.checksum();
  return model;
}

MixedModel MixedModel::from_bytes(const Context& context, std::string_view bytes) {
  const files::File file("the buffer", bytes);
  mixed::Loader loader(file);
  MixedModel model = loader.make(context);
  loader.fill(*model.state_);
  return model;
}

}  // namespace manybayes
