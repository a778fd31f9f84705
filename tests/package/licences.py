"""Checks that a package has the licence of every library that it holds. Its argument is the unpacked package."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# By the start of a header's path, or of a bundled file's name.
LIBRARIES = {
    "boost/": ["Boost"],
    "CLI/": ["CLI11"],
    "date/": ["date"],
    "Eigen/": ["Eigen"],
    "fast_float/": ["fast_float"],
    "fmt/|libfmt-": ["fmt"],
    "hwy/|libhwy-": ["Highway"],
    "nanobind/": ["nanobind", "robin_map"],
    "nlohmann/": ["nlohmann_json"],
    "oneapi/tbb/|libtbb-": ["oneTBB"],
    "Random123/": ["Random123"],
    "utf8proc.h|libutf8proc-": ["utf8proc"],
    "xxhash.h": ["xxHash"],
    "zlib.h|libz-": ["zlib"],
    "cuda_|cublas|cusolver|mma.h": ["CUDA-runtime"],
    "thrust/|cub/|cuda/": ["CCCL"],
    "nvtx3/": ["NVTX"],
    # Our own, the standard library, and the system's.
    r"(lib)?manybayes|\w+$|(sys|linux)/|(dlfcn|fcntl|iconv|poll|pthread|sched|spawn|std\w+|unistd|\w*intrin)\.h": [],
}


def held_in(files):
    """The headers that the binaries were compiled from, and the libraries that are bundled with them."""
    binaries = [content for file in files if (content := file.read_bytes()).startswith(b"\x7fELF")]
    sources = [source for folder in ("include", "host", "kernels") for source in (ROOT / folder).rglob("*")]
    if not any(b".nv_fatbin" in content for content in binaries):
        sources = [source for source in sources if ROOT / "kernels/cuda" not in source.parents]
    if any(b"PyInit_" in content for content in binaries):
        sources += (ROOT / "python/native").iterdir()
    code = (source.read_text(encoding="utf-8") for source in sources if re.match(r"\.(cpp|h|hpp|cuh?)$", source.suffix))
    headers = {header for text in code for header in re.findall(r"^ *# *include <(.+?)>", text, re.MULTILINE)}
    return headers | {file.name for file in files if file.parent.name == "manybayes.libs"}


def faults(files):
    licences = {file.name: file for file in files if file.parent.name in ("licenses", "common-licenses")}
    found, needed = [], set()
    for held in held_in(files):
        owners = [names for start, names in LIBRARIES.items() if re.match(start, held)]
        needed.update(*owners)
        if not owners:
            found.append(f"{held} is of an unknown library: add it here and to cmake/licences.cmake")
    for library in needed:
        text = licences[name].read_text(errors="replace") if (name := f"{library}.txt") in licences else ""
        if not re.search("copyright", text, re.IGNORECASE):
            found.append(f"{library} has no licence")
        cited = set(re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", text))
        found += [f"{library} cites {common}, which is missing" for common in cited - licences.keys()]
    return sorted(found)


if __name__ == "__main__":
    sys.exit("\n".join(faults([file for file in Path(sys.argv[1]).rglob("*") if file.is_file()])) or None)
