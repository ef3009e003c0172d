; Kernels for which llc must insert waits. Each takes a buffer of zeros.
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @loads(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %far = getelementptr i32, ptr addrspace(1) %at, i32 100
  %a = load i32, ptr addrspace(1) %at
  %b = load i32, ptr addrspace(1) %far
  %square = mul i32 %a, %a
  %r = xor i32 %square, %b
  store i32 %r, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @lds(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  store volatile i32 %id, ptr addrspace(3) %at
  %a = load volatile i32, ptr addrspace(3) %at
  %b = load volatile i32, ptr addrspace(3) @shared
  %r = xor i32 %a, %b
  store i32 %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @flat(i64 %address) {
  %p = inttoptr i64 %address to ptr
  %a = load i32, ptr %p
  %r = xor i32 %a, 5
  store i32 %r, ptr %p
  ret void
}
