# Enables the CUDA language if there is a compiler, and sets MANYBAYES_HAS_CUDA.
set(MANYBAYES_HAS_CUDA OFF)
