// Uses the C interface as a C99 program would, on each backend that the machine has. It writes files where it runs.
#include <stdio.h>

#include "support.h"

static void test_on(manybayes_context* context, const char* name) {
  manybayes_context_info info = {.size = sizeof info};
  MUST(manybayes_context_get_info(context, &info));
  printf("manybayes %s on %s, %s: %s\n", manybayes_version(), info.name, info.hardware, info.reason);
  EXPECT(name == NULL || strcmp(info.name, name) == 0);
  EXPECT((info.device >= 0) == (strcmp(info.name, "cuda") == 0));
  test_fitting(context);
  test_acting(context);
  test_pooling(context);
  test_families(context);
  test_files(context);
  test_errors(context);
  MUST(manybayes_context_wait(context));
  manybayes_context_free(context);
}

static void a_verifying_context_reports_and_outlives_its_handle(void) {
  manybayes_context *cpu, *verifying;
  manybayes_verification found = {.size = sizeof found};
  MUST(manybayes_context_cpu(NULL, &cpu));
  EXPECT_MISUSE(manybayes_context_verification(cpu, &found), "does not verify");
  MUST(manybayes_context_verifying(cpu, SIZED(verify_options, .sample = INT64_MAX), &verifying));
  manybayes_context_free(cpu);

  manybayes_posterior* posterior = fitted_pair(verifying);
  MUST(manybayes_context_verification(verifying, &found));
  EXPECT(found.calls > 0 && found.models > 0 && found.failed_models == 0 && found.worst.error <= found.worst.allowed);
  manybayes_context_free(verifying);
  EXPECT_NEAR(coefficient(posterior, 1, 0), 0.8);
  manybayes_posterior_free(posterior);
}

int main(void) {
  manybayes_context* context;
  MUST(manybayes_context_cpu(SIZED(cpu_options, .threads = 2), &context));
  test_on(context, "cpu");
  MUST(manybayes_context_reference(&context));
  test_on(context, "reference");
  MUST(manybayes_context_automatic(NULL, NULL, &context));
  test_on(context, NULL);
  a_verifying_context_reports_and_outlives_its_handle();
  return conclude();
}
