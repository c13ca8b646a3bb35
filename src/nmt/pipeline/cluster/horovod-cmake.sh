#!/bin/sh
# Stands in for cmake while Horovod builds, to mend its source first. Each edit can be made twice.
set -e
if [ -d "$1/third_party/gloo" ]; then
    (
        cd "$1"
        # FlatBuffers assigns to a const member in a template that is never used, which gcc 14 and later reject.
        sed -i 's/const size_type count_;/size_type count_;/' third_party/flatbuffers/include/flatbuffers/stl_emulation.h

        # Gloo has vector code for float16, but does not build it, and so sums in software.
        if grep -qw f16c /proc/cpuinfo; then
            sed -i -e 's/^set(GLOO_USE_AVX .*/set(GLOO_USE_AVX 1)/' \
                -e 's|/types.cc"$|/types.cc" "${CMAKE_CURRENT_SOURCE_DIR}/math.cc"|' third_party/gloo/gloo/CMakeLists.txt
        fi

        # For NCCL. TensorFlow no longer exports this function. It is a template because stream.h is included later.
        sed -i 's/^GpuStreamHandle AsGpuStreamValue(Stream\* stream);/template <class S> GpuStreamHandle AsGpuStreamValue(S* stream) { return static_cast<GpuStreamHandle>(stream->platform_specific_handle().stream); }/' \
            horovod/tensorflow/mpi_ops.cc
    )
fi
exec cmake "$@"
