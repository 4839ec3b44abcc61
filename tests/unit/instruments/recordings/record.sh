#!/bin/sh
# Compile the samples to IR again, as a traced build would: sh record.sh PATH-OF-CLANG-19
set -eu
cd "$(dirname "$0")"
for source in sample.c sample.cpp; do
    "$1" --target=x86_64-linux-gnu -fdebug-compilation-dir=/project -fno-ident \
        -S -emit-llvm -gdwarf-4 -gcolumn-info -O1 -Xclang -disable-llvm-passes \
        -Xclang -disable-lifetime-markers -ffp-contract=off "$source" -o "$source.ll"
done
