; As fixes.ll, for targets with dot products and MFMA.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @dot(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %d = call i32 @llvm.amdgcn.udot4(i32 %id, i32 %id, i32 %id, i1 false)
  %r = xor i32 %d, 7
  store i32 %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @mfma(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %c = load <4 x float>, ptr addrspace(1) %p
  %x = uitofp i32 %id to float
  %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %x, float %x, <4 x float> %c, i32 0, i32 0, i32 0)
  %y = extractelement <4 x float> %d, i32 0
  %e = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %y, float %x, <4 x float> %d, i32 0, i32 0, i32 0)
  store <4 x float> %e, ptr addrspace(1) %p
  ret void
}
