; Each work-item replaces the first of its two numbers with a result that must be correctly rounded.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @divide_float(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x float>, ptr addrspace(1) %p, i32 %id
  %pair = load <2 x float>, ptr addrspace(1) %at
  %a = extractelement <2 x float> %pair, i32 0
  %b = extractelement <2 x float> %pair, i32 1
  %r = fdiv float %a, %b
  store float %r, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @root_float(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x float>, ptr addrspace(1) %p, i32 %id
  %pair = load <2 x float>, ptr addrspace(1) %at
  %a = extractelement <2 x float> %pair, i32 0
  %r = call float @llvm.sqrt.f32(float %a)
  store float %r, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @divide_double(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x double>, ptr addrspace(1) %p, i32 %id
  %pair = load <2 x double>, ptr addrspace(1) %at
  %a = extractelement <2 x double> %pair, i32 0
  %b = extractelement <2 x double> %pair, i32 1
  %r = fdiv double %a, %b
  store double %r, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @root_double(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x double>, ptr addrspace(1) %p, i32 %id
  %pair = load <2 x double>, ptr addrspace(1) %at
  %a = extractelement <2 x double> %pair, i32 0
  %r = call double @llvm.sqrt.f64(double %a)
  store double %r, ptr addrspace(1) %at
  ret void
}
