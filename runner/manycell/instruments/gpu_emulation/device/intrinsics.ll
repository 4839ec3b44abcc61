; The intrinsics that cannot be written in C++. The others are in intrinsics.cpp.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare i32 @manycell_match_all(i32, i64)

define { i32, i1 } @nvvm_match_all_sync_i64p(i32 %mask, i64 %value) alwaysinline {
  %lanes = call i32 @manycell_match_all(i32 %mask, i64 %value)
  %are_equal = icmp ne i32 %lanes, 0
  %first = insertvalue { i32, i1 } poison, i32 %lanes, 0
  %both = insertvalue { i32, i1 } %first, i1 %are_equal, 1
  ret { i32, i1 } %both
}

define { i32, i1 } @nvvm_match_all_sync_i32p(i32 %mask, i32 %value) alwaysinline {
  %wide = zext i32 %value to i64
  %both = call { i32, i1 } @nvvm_match_all_sync_i64p(i32 %mask, i64 %wide)
  ret { i32, i1 } %both
}

define i32 @nvvm_atomic_load_inc_32_p0(ptr %address, i32 %limit) alwaysinline {
  %old = atomicrmw uinc_wrap ptr %address, i32 %limit monotonic, align 4
  ret i32 %old
}

define i32 @nvvm_atomic_load_dec_32_p0(ptr %address, i32 %limit) alwaysinline {
  %old = atomicrmw udec_wrap ptr %address, i32 %limit monotonic, align 4
  ret i32 %old
}
