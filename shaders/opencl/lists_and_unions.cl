// A linked list whose nodes lie in three spaces, a zeroed struct, a pointer kept in a union and in an
// integer, a struct passed and returned by value, and a library function with an output pointer.
// Build: clang-15 -c -target spir64 -cl-std=CL2.0 -O0 -g -emit-llvm lists_and_unions.cl -o lists_and_unions.bc
//        llvm-spirv-15 --spirv-max-version=1.2 lists_and_unions.bc -o lists_and_unions.spv
// Expected: this source, run on PoCL 7.1.

typedef struct Node {
  struct Node *next;
  uint *value;
  uint weights[3];
} Node;

typedef struct {
  uint *at;
  uint count;
  ulong spare;
} Slice;

__attribute__((noinline)) uint total(const Node *node, uint pick) {
  uint sum = 0;
  for (; node; node = node->next) sum = sum * 31u + (node->value ? *node->value : 7u) * node->weights[pick];
  return sum;
}

__attribute__((noinline)) Slice tail(Slice whole) {
  whole.at += 1;
  whole.count -= 1;
  return whole;
}

__attribute__((noinline)) uint exponent(float x, int *to) { return (uint)(frexp(x, to) * 1024.0f); }

kernel void k(global uint *src, global uint *dst, constant uint *table) {
  local uint tile[128];
  local Node shared[64];
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  uint mine[2] = {x, x >> 3};
  tile[2 * l] = table[i];
  tile[2 * l + 1] = i;
  dst[i] = i + 5u;

  Node last = {0};
  last.weights[x % 3u] = 2u;
  Node *middle = &shared[l];
  middle->next = &last;
  middle->value = x & 1u ? (uint *)&dst[i] : (uint *)&mine[1];
  for (uint n = 0; n < 3; n++) middle->weights[n] = n + 3u;
  Node first = {middle, &tile[2 * l], {9u, 10u, 11u}};
  uint result = total(&first, x % 3u);

  union { uint *pointer; size_t bits; } either;
  either.pointer = x & 2u ? (uint *)mine : (uint *)&tile[2 * l];
  either.bits += sizeof(uint);
  result = result * 3u + *either.pointer;

  Slice slice = {x & 4u ? (uint *)mine : (uint *)&tile[2 * l], 2u, 0};
  Slice rest = tail(slice);
  result = result * 5u + *rest.at + rest.count + slice.count + (uint)(rest.at - slice.at);

  result += exponent((float)(x + 1u), (int *)slice.at);
  dst[i] = result * 7u + mine[0] + tile[2 * l];
}
