; Kernels that report what a launch gave them.
target triple = "amdgcn-amd-amdhsa"

@counter = internal addrspace(1) global i32 40
@pointer = internal addrspace(1) global ptr addrspace(1) @counter

; Counts its launches, through a pointer that the loader must relocate.
define amdgpu_kernel void @count(ptr addrspace(1) %out) {
  %p = load volatile ptr addrspace(1), ptr addrspace(1) @pointer
  %old = atomicrmw add ptr addrspace(1) %p, i32 1 monotonic
  store i32 %old, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @preloaded(ptr addrspace(1) inreg %out) {
  store i32 7, ptr addrspace(1) %out
  ret void
}

; Adds 1, then each global id, to four words.
define amdgpu_kernel void @ids(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %sizes.at = getelementptr i8, ptr addrspace(4) %hidden, i32 12
  %sizes = load <3 x i16>, ptr addrspace(4) %sizes.at, align 4
  %size = zext <3 x i16> %sizes to <3 x i32>
  %gx = call i32 @llvm.amdgcn.workgroup.id.x()
  %gy = call i32 @llvm.amdgcn.workgroup.id.y()
  %gz = call i32 @llvm.amdgcn.workgroup.id.z()
  %lx = call i32 @llvm.amdgcn.workitem.id.x()
  %ly = call i32 @llvm.amdgcn.workitem.id.y()
  %lz = call i32 @llvm.amdgcn.workitem.id.z()
  %sx = extractelement <3 x i32> %size, i32 0
  %sy = extractelement <3 x i32> %size, i32 1
  %sz = extractelement <3 x i32> %size, i32 2
  %bx = mul i32 %gx, %sx
  %by = mul i32 %gy, %sy
  %bz = mul i32 %gz, %sz
  %x = add i32 %bx, %lx
  %y = add i32 %by, %ly
  %z = add i32 %bz, %lz
  %out.x = getelementptr i32, ptr addrspace(1) %out, i32 1
  %out.y = getelementptr i32, ptr addrspace(1) %out, i32 2
  %out.z = getelementptr i32, ptr addrspace(1) %out, i32 3
  atomicrmw add ptr addrspace(1) %out, i32 1 monotonic
  atomicrmw add ptr addrspace(1) %out.x, i32 %x monotonic
  atomicrmw add ptr addrspace(1) %out.y, i32 %y monotonic
  atomicrmw add ptr addrspace(1) %out.z, i32 %z monotonic
  ret void
}

define amdgpu_kernel void @echo(ptr addrspace(1) %out, ptr addrspace(1) %in, i8 %byte, half %h, double %d, i32 %word,
                                ptr addrspace(3) %shared, ptr addrspace(1) %nothing) {
  %first = load i32, ptr addrspace(1) %in
  store volatile i32 %first, ptr addrspace(3) %shared
  %again = load volatile i32, ptr addrspace(3) %shared
  %is.null = icmp eq ptr addrspace(1) %nothing, null
  %flag = zext i1 %is.null to i8
  %r0 = insertvalue <{ i32, i8, i8, half, double, i32 }> poison, i32 %again, 0
  %r1 = insertvalue <{ i32, i8, i8, half, double, i32 }> %r0, i8 %byte, 1
  %r2 = insertvalue <{ i32, i8, i8, half, double, i32 }> %r1, i8 %flag, 2
  %r3 = insertvalue <{ i32, i8, i8, half, double, i32 }> %r2, half %h, 3
  %r4 = insertvalue <{ i32, i8, i8, half, double, i32 }> %r3, double %d, 4
  %r5 = insertvalue <{ i32, i8, i8, half, double, i32 }> %r4, i32 %word, 5
  store <{ i32, i8, i8, half, double, i32 }> %r5, ptr addrspace(1) %out
  ret void
}

; What an OpenCL program brings: a constructor, an alias, opaque arguments and printf. It reports the size of the printf
; buffer.
@other_name = alias i32, ptr addrspace(1) @counter

define amdgpu_kernel void @opaque(ptr addrspace(1) %out, ptr addrspace(4) %image, ptr addrspace(4) %sampler,
                                  ptr addrspace(1) %pipe, ptr addrspace(1) %queue) "device-init"
    !kernel_arg_base_type !1 !kernel_arg_type_qual !2 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %buffer.at = getelementptr i8, ptr addrspace(4) %hidden, i32 72
  %buffer = load ptr addrspace(1), ptr addrspace(4) %buffer.at
  %size.at = getelementptr i32, ptr addrspace(1) %buffer, i32 1
  %size = load i32, ptr addrspace(1) %size.at
  store i32 %size, ptr addrspace(1) %out
  ret void
}

!llvm.printf.fmts = !{!0}
!0 = !{!"1:1:4:%d"}
!1 = !{!"int*", !"image2d_t", !"sampler_t", !"int", !"queue_t"}
!2 = !{!"", !"", !"", !"pipe", !""}
