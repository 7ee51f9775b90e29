// A buffer, a local array and a scalar as arguments, and a work-group size that the host chooses.
// Build: clspv arguments.cl -o arguments.spv

kernel void scale(global float *data, local float *tile, float factor) {
  tile[get_local_id(0)] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)] * factor;
}
