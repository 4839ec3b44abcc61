// The special registers that stay the same while a thread runs, with the value of each.
#pragma once

#include "abi.h"

#define LANE (running.thread.rank % WARP_SIZE)
#define SPECIAL_REGISTERS(each)                                                                    \
    each(tid_x, running.thread.index.x)                                                            \
    each(tid_y, running.thread.index.y)                                                            \
    each(tid_z, running.thread.index.z)                                                            \
    each(ntid_x, running.block_size.x)                                                             \
    each(ntid_y, running.block_size.y)                                                             \
    each(ntid_z, running.block_size.z)                                                             \
    each(ctaid_x, running.block.x)                                                                 \
    each(ctaid_y, running.block.y)                                                                 \
    each(ctaid_z, running.block.z)                                                                 \
    each(nctaid_x, running.grid_size.x)                                                            \
    each(nctaid_y, running.grid_size.y)                                                            \
    each(nctaid_z, running.grid_size.z)                                                            \
    each(warpsize, WARP_SIZE)                                                                      \
    each(warpid, running.thread.rank / WARP_SIZE)                                                  \
    each(laneid, LANE)                                                                             \
    each(lanemask_eq, 1u << LANE)                                                                  \
    each(lanemask_lt, (1u << LANE) - 1)                                                            \
    each(lanemask_le, (2u << LANE) - 1)                                                            \
    each(lanemask_gt, ~((2u << LANE) - 1))                                                         \
    each(lanemask_ge, ~((1u << LANE) - 1))                                                         \
    each(dynamic_smem_size, running.dynamic_shared_size)                                           \
    each(reserved_smem_offset_1, running.reserved_shared)                                          \
    each(envreg1, running.grid_workspace >> 32)                                                    \
    each(envreg2, running.grid_workspace)                                                          \
    each(shared_start_low, running.shared_start)                                                   \
    each(shared_start_high, running.shared_start >> 32)

#define DECLARE_REGISTER(name, value)                                                              \
    extern "C" __attribute__((const)) manycell::u32 nvvm_read_ptx_sreg_##name();
SPECIAL_REGISTERS(DECLARE_REGISTER)
