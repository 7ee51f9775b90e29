// Writes the size of each local, as the compiler sees it, for comparison with the report's.
// Build: clang-15 -c -target spir64 -cl-std=CL1.2 -O0 -g -emit-llvm -fdebug-compilation-dir=. sizes.cl -o sizes.bc
//        llvm-spirv-15 --spirv-max-version=1.2 sizes.bc -o sizes_kernel.spv

typedef struct { char tag; long value; short flags; } Padded;
typedef struct __attribute__((packed)) { char tag; long value; short flags; } Packed;
typedef struct { float3 position; char kind; Padded inner[2]; } Nested;
typedef union { char bytes[13]; int word; } Either;

kernel void k(global const uint *src, global uint *dst, constant uint *table) {
  Padded padded;
  Packed packed[3];
  Nested nested;
  Either either;
  float3 triples[5];
  uchar3 colours[7];
  bool flags[9];
  global uint *pointers[3];
  double grid[3][4];
  local short tile[10];
  tile[0] = 0;
  uint sizes[] = {sizeof padded, sizeof packed, sizeof nested, sizeof either, sizeof triples,
                  sizeof colours, sizeof flags, sizeof pointers, sizeof grid, sizeof tile};
  for (uint i = 0; i < 10; i++) dst[i] = sizes[i];
}
