# What the library itself needs. None of it shows through the public headers.
find_package(Threads REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(TBB REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(fmt REQUIRED)
