#!/bin/sh
# Stands in for cmake while Horovod builds. Its copy of FlatBuffers assigns to a const member in a template that
# is never used, which gcc 14 and later reject, and no compiler flag gets past that.
header="$1/third_party/flatbuffers/include/flatbuffers/stl_emulation.h"
if [ -f "$header" ]; then
    sed -i 's/const size_type count_;/size_type count_;/' "$header"
fi
exec cmake "$@"
