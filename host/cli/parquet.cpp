// Starts PyArrow, and passes Arrow's buffers to and from it.
#include "host/cli/parquet.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <system_error>
#include <utility>
#include <vector>

#include "host/cli/messages.hpp"
#include "host/table/arrow.hpp"
#include "parquet_script.hpp"

namespace manybayes::cli {
namespace {

template <class Value>
std::string_view bytes_in(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

class ParquetReader final : public TableReader {
 public:
  explicit ParquetReader(const std::string& path) : path_(path), process_("read", path) {}

  TableHeader header(const std::vector<std::string>& /*required*/, const ReadOptions& /*options*/,
                     const TableListener& /*listener*/) override {
    TableHeader table = {.name = path_, .columns = std::vector<std::string>(process_.receive_count())};
    for (std::string& name : table.columns) name = process_.receive();
    return table;
  }

  void select(const std::vector<Selected>& columns) override {
    std::string places;
    for (const Selected& column : columns) places += fmt::format("{} ", column.place);
    process_.send(places);
    columns_ = columns.size();
  }

  bool next(TableBatch& batch) override {
    parts_.clear();
    const std::int64_t rows = process_.receive_count();
    if (rows < 0) return false;
    batch = {.rows = rows};
    while (batch.columns.size() < columns_) {
      Part& part = receive_part();
      batch.columns.push_back({&part.schema, &part.array});
    }
    return true;
  }

 private:
  struct Part {
    std::string format;
    std::deque<std::string> buffers;
    std::vector<const void*> pointers;
    ArrowSchema schema = {};
    ArrowArray array = {};
  };

  Part& receive_part() {
    Part& part = parts_.emplace_back();
    part.schema.format = (part.format = process_.receive()).c_str();
    for (std::int64_t* field :
         {&part.schema.flags, &part.array.length, &part.array.null_count, &part.array.offset, &part.array.n_buffers}) {
      *field = process_.receive_count();
    }
    while (std::ssize(part.pointers) < part.array.n_buffers)
      part.pointers.push_back(part.buffers.emplace_back(process_.receive()).data());
    part.array.buffers = part.pointers.data();
    if (process_.receive_count() > 0) {
      Part& dictionary = receive_part();
      part.schema.dictionary = &dictionary.schema;
      part.array.dictionary = &dictionary.array;
    }
    return part;
  }

  std::string path_;
  PyArrow process_;
  std::size_t columns_ = 0;
  std::deque<Part> parts_;
};

}  // namespace

bool names_parquet(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return path.ends_with(".parquet") || path.ends_with(".PARQUET") || path.ends_with(".pq");
}

PyArrow::PyArrow(const char* task, const std::string& path, int descriptor) : path_(path) {
  const char* const chosen = std::getenv("MANYBAYES_PYTHON");
  const char* const python = chosen != nullptr ? chosen : "python3";
  std::array<int, 2> ends = {-1, -1};
  int error = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  ::posix_spawn_file_actions_adddup2(&streams, ends[1], STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&streams, descriptor < 0 ? STDERR_FILENO : descriptor, STDOUT_FILENO);
  // Without that first line, a file in the current folder could stand in for a module.
  const std::string script = std::string("import sys; sys.path[:] = filter(None, sys.path)\n") + parquet_script;
  const std::array<const char*, 6> arguments = {python, "-c", script.c_str(), task, path.c_str(), nullptr};
  if (error == 0)
    error = ::posix_spawnp(&process_, python, &streams, nullptr, const_cast<char**>(arguments.data()), environ);
  ::posix_spawn_file_actions_destroy(&streams);
  ::close(ends[1]);
  socket_ = ends[0];
  if (error != 0) {
    ::close(socket_);
    fail("{}: Parquet needs Python with PyArrow, but {} cannot be run: {}; MANYBAYES_PYTHON names another", path,
         python, std::generic_category().message(error));
  }
}

PyArrow::~PyArrow() {
  ::close(socket_);
  if (process_ == 0) return;
  ::kill(process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

void PyArrow::send(std::string_view blob) {
  const std::vector size = {std::ssize(blob)};
  for (std::string_view bytes : {bytes_in(size), blob}) {
    while (!bytes.empty()) {
      const auto sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent < 0) receive();  // It has stopped, so this throws the cause.
      bytes.remove_prefix(std::max<ssize_t>(sent, 0));
    }
  }
}

// A negative size is that of the cause of a failure.
std::string PyArrow::receive() {
  const auto fill = [this](void* bytes, std::int64_t count) {
    for (std::int64_t done = 0; done < count;) {
      const auto got = ::recv(socket_, static_cast<char*>(bytes) + done, count - done, 0);
      if (got <= 0) fail("{}: PyArrow has stopped", path_);
      done += got;
    }
  };
  std::int64_t size = 0;
  fill(&size, sizeof size);
  std::string blob(std::abs(size), '\0');
  fill(blob.data(), std::ssize(blob));
  if (size < 0) fail("{}: {}", path_, blob);
  return blob;
}

std::unique_ptr<TableReader> parquet_reader(const std::string& path) { return std::make_unique<ParquetReader>(path); }

void ParquetWriter::write(const TableColumns& piece) {
  constexpr std::array types = {"text", "integer", "real", "truth", "date", "instant"};
  process_.send(std::to_string(piece.size()));
  for (const TableColumn& column : piece) {
    process_.send(column.name);
    process_.send(column.spelt ? types.at(static_cast<std::size_t>(*column.spelt)) : "");
    if (!column.spelt) {
      process_.send(bytes_in(column.numbers));
      continue;
    }
    std::string text;
    std::vector<std::int64_t> offsets = {0};
    for (std::size_t row = 0; row < column.rows(); ++row) offsets.push_back(std::ssize(text += column.text(row)));
    process_.send(bytes_in(offsets));
    process_.send(text);
  }
}

void ParquetWriter::finish() {
  process_.send("0");
  process_.receive();  // It has closed the file.
}

}  // namespace manybayes::cli
