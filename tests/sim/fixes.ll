; Kernels for which llc must insert a hazard fix. Each takes a buffer of zeros.
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @lane_select(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %id)
  %r = call i32 @llvm.amdgcn.readlane.i32(i32 %id, i32 %lane)
  store i32 %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @sgpr_to_vmem(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p1(ptr addrspace(1) %p, i16 0, i32 256, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %id, ptr addrspace(8) %resource, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %offset = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %id)
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %id, ptr addrspace(8) %resource, i32 0, i32 %offset, i32 0)
  ret void
}

define amdgpu_kernel void @div_fmas(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = bitcast i32 %id to float
  %c = icmp eq i32 %id, 3
  %r = call float @llvm.amdgcn.div.fmas.f32(float %x, float %x, float %x, i1 %c)
  store float %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @dpp(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = xor i32 %id, 7
  %y = call i32 @llvm.amdgcn.update.dpp.i32(i32 %x, i32 %x, i32 273, i32 15, i32 15, i1 false)
  %r = call i32 @llvm.amdgcn.update.dpp.i32(i32 %y, i32 %y, i32 274, i32 15, i32 15, i1 false)
  store i32 %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @wide_store(ptr addrspace(1) %p) {
  %far = getelementptr i32, ptr addrspace(1) %p, i32 100
  store <4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr addrspace(1) %p
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store <4 x i32> <i32 5, i32 6, i32 7, i32 8>, ptr addrspace(1) %far
  ret void
}

define amdgpu_kernel void @setreg(ptr addrspace(1) %p) {
  call void @llvm.amdgcn.s.setreg(i32 2305, i32 3)
  %r = call i32 @llvm.amdgcn.s.getreg(i32 2305)
  store i32 %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @sendmsg(ptr addrspace(1) %p) {
  call void @llvm.amdgcn.s.sendmsg(i32 1, i32 0)
  ret void
}

define amdgpu_kernel void @select(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %c = icmp ult i32 %id, 9
  %r = select i1 %c, i32 %id, i32 3
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i32 %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @first_lane(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  store volatile i32 %id, ptr addrspace(1) %p
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %x = xor i32 %id, 7
  %r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i32 %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @trans(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = uitofp i32 %id to float
  %y = call float @llvm.amdgcn.rcp.f32(float %x)
  %r = fadd float %y, 2.0
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store float %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @partial_write(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  store volatile i32 %id, ptr addrspace(1) %p
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %x = bitcast i32 %id to float
  %h = fptrunc float %x to half
  %bits = bitcast half %h to i16
  %wide = zext i16 %bits to i32
  %high = shl i32 %wide, 16
  %r = xor i32 %high, %id
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i32 %r, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @uniform_branch(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x = load i32, ptr addrspace(1) %p
  %at = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  store volatile i32 %id, ptr addrspace(3) %at
  %c = icmp eq i32 %x, 0
  br i1 %c, label %then, label %done
then:
  store i32 %id, ptr addrspace(1) %p
  br label %done
done:
  ret void
}

define amdgpu_kernel void @divergent_branch(ptr addrspace(1) %p) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %c = icmp ult i32 %id, 9
  br i1 %c, label %then, label %done
then:
  store i32 %id, ptr addrspace(1) %p
  br label %done
done:
  %far = getelementptr i32, ptr addrspace(1) %p, i32 100
  store i32 %id, ptr addrspace(1) %far
  ret void
}
