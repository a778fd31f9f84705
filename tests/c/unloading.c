// Opens the shared library while it runs, as Java and Rust may, and closes it while the library's threads are awake.
#include <dlfcn.h>
#include <manybayes.h>
#include <stdio.h>
#include <stdlib.h>

static void expect(int claim, const char* complaint) {
  if (claim) return;
  puts(complaint);
  exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  expect(argc == 2, "Usage: unloading LIBRARY");
  void* const library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  expect(library != NULL, "the library could not be opened");

  manybayes_error* (*open_context)(const manybayes_cpu_options*, manybayes_context**);
  manybayes_error* (*create)(const manybayes_context*, int64_t, int64_t, const manybayes_model_options*,
                             manybayes_summary**);
  void (*free_context)(manybayes_context*);
  void (*free_summary)(manybayes_summary*);
  *(void**)&open_context = dlsym(library, "manybayes_context_cpu");
  *(void**)&create = dlsym(library, "manybayes_summary_create");
  *(void**)&free_context = dlsym(library, "manybayes_context_free");
  *(void**)&free_summary = dlsym(library, "manybayes_summary_free");
  expect(open_context && create && free_context && free_summary, "a function was not found by its plain name");

  manybayes_context* context = NULL;
  manybayes_summary* summary = NULL;
  expect(!open_context(NULL, &context) && !create(context, 100000, 4, NULL, &summary), "a call failed");
  free_summary(summary);
  free_context(context);
  dlclose(library);
  expect(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) != NULL, "the library was unloaded under its threads");
  return EXIT_SUCCESS;
}
