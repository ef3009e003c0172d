; Loops of ordinary arithmetic in every lane, for timing amdrun. docs/figures.md has the commands.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @integers(ptr addrspace(1) %out, i32 %rounds) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = phi i32 [ %id, %entry ], [ %a3, %loop ]
  %b = phi i32 [ 1, %entry ], [ %b3, %loop ]
  %a1 = add i32 %a, %b
  %b1 = call i32 @llvm.fshl.i32(i32 %b, i32 %b, i32 7)
  %b2 = xor i32 %b1, %a1
  %high = lshr i32 %a1, 15
  %a2 = mul i32 %a1, %b2
  %less = icmp ult i32 %a2, %b2
  %b3 = select i1 %less, i32 %high, i32 %b2
  %low = and i32 %b3, 65535
  %a3 = sub i32 %a2, %low
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %rounds
  br i1 %more, label %loop, label %done
done:
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %a3, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @floats(ptr addrspace(1) %out, i32 %rounds) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = uitofp i32 %id to float
  %c = fmul float %lane, 0x3F60000000000000
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi float [ 0.0, %entry ], [ %x2, %loop ]
  %y = phi float [ 0.0, %entry ], [ %y2, %loop ]
  %yy = fmul float %y, %y
  %real = fsub float %c, %yy
  %x1 = call float @llvm.fma.f32(float %x, float %x, float %real)
  %twice = fadd float %x, %x
  %y1 = call float @llvm.fma.f32(float %twice, float %y, float %c)
  %x2 = call float @llvm.minnum.f32(float %x1, float 2.0)
  %inside = fcmp olt float %y1, 2.0
  %y2 = select i1 %inside, float %y1, float %c
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %rounds
  br i1 %more, label %loop, label %done
done:
  %at = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %x2, ptr addrspace(1) %at
  ret void
}
