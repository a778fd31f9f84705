import unittest

from kernel_coverage import launch_bounds, problems

PTX = """
.visible .entry bounded(
    .param .u64 bounded_param_0
)
.maxntid 128, 1, 1
{
}
.entry unbounded()
{
}
"""


class KernelCoverage(unittest.TestCase):
    def test_kernels_that_ran_within_their_bounds_pass(self):
        self.assertEqual(problems(launch_bounds(PTX), {"bounded": 128, "unbounded": 1024}), [])

    def test_a_kernel_that_never_ran_fails(self):
        self.assertEqual(problems(launch_bounds(PTX), {"bounded": 32}), ["never executed: unbounded"])

    def test_a_block_beyond_the_bounds_fails(self):
        self.assertEqual(
            problems(launch_bounds(PTX), {"bounded": 160, "unbounded": 32}),
            ["launched with 160 threads, but compiled for 128: bounded"],
        )

    def test_finding_no_kernels_fails(self):
        self.assertEqual(len(problems(launch_bounds("compressed"), {})), 1)


if __name__ == "__main__":
    unittest.main()
