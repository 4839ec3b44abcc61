
/* More of the older annotations. mingw-w64 leaves the first two out for the sake of libstdc++. */
#define __in
#define __out
#define __in_z
#define __in_z_opt
#define __out_z
#define __inout_z
#define __in_bcount_opt(size)
#define __in_ecount_opt(size)
#define __out_bcount_opt(size)
#define __out_ecount_opt(size)
#define __inout_bcount_opt(size)
#define __inout_ecount_opt(size)
#define __out_bcount_part_opt(size, length)
#define __out_ecount_part_opt(size, length)
