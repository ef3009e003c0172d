target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @fail(ptr addrspace(1) %p) {
  call void @llvm.trap()
  unreachable
}
