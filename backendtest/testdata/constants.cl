__attribute__((overloadable)) int __spirv_SpecConstant(int id, int byDefault);

kernel void constants(global int *out) {
  out[0] = __spirv_SpecConstant(3, 30);
  out[1] = __spirv_SpecConstant(5, 50);
}
