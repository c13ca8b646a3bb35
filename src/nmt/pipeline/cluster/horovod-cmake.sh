#!/bin/sh
# Stands in for cmake while Horovod builds, to set its options and mend its source. Each edit can be made twice.
set -e
export HOROVOD_WITH_TENSORFLOW=1 HOROVOD_WITH_GLOO=1 HOROVOD_WITHOUT_MPI=1 HOROVOD_WITHOUT_PYTORCH=1 HOROVOD_WITHOUT_MXNET=1

# xla_mpi_ops.cc, an optional GPU path, includes headers that TensorFlow no longer ships, behind a
# test of TENSORFLOW_VERSION. The Abseil macro is undefined there, so the version reads as 0 and the
# file compiles to nothing; in mpi_ops.cc it is defined and the version reads as new.
# The two headers are ones that gcc 13 no longer includes by accident. -gtoggle saves build time.
# The last macro mends a fault: the connections that carry the gradients ignore HOROVOD_GLOO_IFACE, and listen on
# whatever the host's name resolves to. That is loopback on Debian and Ubuntu, where no other host can connect,
# and a public address elsewhere. The macro gives the forgotten member its value.
export CXXFLAGS="-gtoggle -w -include cstdint -include stdexcept \
    -UTENSORFLOW_VERSION -DTENSORFLOW_VERSION=ABSL_LTS_RELEASE_VERSION*100 \
    '-Dgloo_iface_=gloo_iface_=std::string(getenv(HOROVOD_GLOO_IFACE)?:\"\")'"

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
