// C++ and Python can save a name with a zero byte in it. C must not be handed a part of it as the whole.
#include <manybayes.h>

#include <iostream>
#include <manybayes/manybayes.hpp>
#include <string>

int main() {
  using namespace std::string_literals;
  const manybayes::ColumnRoles roles = {.features = {"shelf"}, .categories = {{"shelf", {"top", "top\0left"s}}}};
  const std::string saved = manybayes::Summary(manybayes::Context::reference(), 1, 2).to_bytes({.columns = roles});

  const manybayes_bytes bytes = {saved.data(), std::ssize(saved)};
  manybayes_attachments attachments{};
  attachments.size = sizeof attachments;
  manybayes_context* context = nullptr;
  manybayes_summary* summary = nullptr;
  manybayes_error_free(manybayes_context_reference(&context));
  manybayes_error* const error = manybayes_summary_from_bytes(context, &bytes, &attachments, &summary);
  std::cout << manybayes_error_message(error) << '\n';
  const bool refused = manybayes_error_code(error) == MANYBAYES_ERROR_UNSUPPORTED && !summary && !attachments.owner;
  manybayes_error_free(error);
  manybayes_context_free(context);
  return refused ? 0 : 1;
}
