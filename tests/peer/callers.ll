; Calls each function of callees.ll, and writes 16 words for each work-item.
target triple = "amdgcn-amd-amdhsa"

%record = type { i8, i32, <2 x i16>, double }

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workitem.id.y()
declare i32 @llvm.amdgcn.workitem.id.z()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare hidden signext i8 @small_types(i1 zeroext, i8 signext, i16, half, <3 x i8>, <3 x i16>, <2 x half>)
declare hidden i64 @stack_arguments([30 x i32], i64, i8, i128)
declare hidden %record @aggregates(%record, ptr addrspace(5) byval(%record) align 8, ptr addrspace(5) byref(i32))
declare hidden void @explicit_result(ptr addrspace(5) sret(i64), i32)
declare hidden [40 x i32] @hidden_result(i32, i32)
declare hidden i32 @pass_scalars(i32, i32)
declare hidden i32 @implicit_inputs()
declare hidden i32 @preserving(i32)
declare hidden i32 @tail_calling(i32)
declare i32 @recursive(i32)

; Overwrites some of the registers that a caller can't rely on, and some that it can.
define hidden i32 @call_back(i32 %x) {
  call void asm sideeffect "v_mov_b32 v8, 0\0Av_mov_b32 v39, 0\0Av_mov_b32 v41, 0\0As_mov_b32 s20, 0\0As_mov_b32 s40, 0",
                           "~{v8},~{v39},~{v41},~{s20},~{s40}"()
  %result = xor i32 %x, 21845
  ret i32 %result
}

define amdgpu_kernel void @main(ptr addrspace(1) %out, i32 %seed) "amdgpu-flat-work-group-size"="1,128" {
  %copy = alloca %record, align 8, addrspace(5)
  %cell = alloca i64, align 8, addrspace(5)
  ; llc sizes a kernel's registers by its own module alone.
  call void asm sideeffect "", "~{v127},~{a127},~{s99}"()
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %y12 = mul i32 %y, 12
  %z48 = mul i32 %z, 48
  %group96 = mul i32 %group, 96
  %xy = add i32 %x, %y12
  %xyz = add i32 %xy, %z48
  %lane = add i32 %xyz, %group96
  %word = mul i32 %lane, 305419897

  %flag = trunc i32 %lane to i1
  %byte = trunc i32 %word to i8
  %short = trunc i32 %word to i16
  %h = uitofp i32 %x to half
  %bytes = insertelement <3 x i8> <i8 1, i8 2, i8 3>, i8 %byte, i32 2
  %shorts = insertelement <3 x i16> <i16 4, i16 5, i16 6>, i16 %short, i32 1
  %halves = insertelement <2 x half> <half 2.0, half 3.0>, half %h, i32 1
  %small = call signext i8 @small_types(i1 zeroext %flag, i8 signext -9, i16 %short, half 7.0, <3 x i8> %bytes,
                                        <3 x i16> %shorts, <2 x half> %halves)
  %r0 = sext i8 %small to i32

  %long = sext i32 %word to i64
  %wide = sext i32 %word to i128
  %wider = mul i128 %wide, 1234567890123456789
  %filler = insertvalue [30 x i32] zeroinitializer, i32 %lane, 29
  %stacked = call i64 @stack_arguments([30 x i32] %filler, i64 %long, i8 %byte, i128 %wider)
  %r1 = trunc i64 %stacked to i32
  %stacked_high = lshr i64 %stacked, 32
  %r2 = trunc i64 %stacked_high to i32

  %in = insertvalue %record { i8 1, i32 2, <2 x i16> <i16 3, i16 4>, double 5.5 }, i32 %lane, 1
  store %record %in, ptr addrspace(5) %copy
  store i32 %word, ptr addrspace(5) %cell
  %returned = call %record @aggregates(%record %in, ptr addrspace(5) byval(%record) align 8 %copy,
                                       ptr addrspace(5) byref(i32) %cell)
  %r3 = extractvalue %record %returned, 1
  %real = extractvalue %record %returned, 3
  %r4 = fptosi double %real to i32
  %field = getelementptr %record, ptr addrspace(5) %copy, i32 0, i32 1
  %r5 = load volatile i32, ptr addrspace(5) %field

  call void @explicit_result(ptr addrspace(5) sret(i64) %cell, i32 %word)
  %cell_high = getelementptr i32, ptr addrspace(5) %cell, i32 1
  %r6 = load i32, ptr addrspace(5) %cell_high
  %many = call [40 x i32] @hidden_result(i32 %lane, i32 %word)
  %r7 = extractvalue [40 x i32] %many, 0
  %r8 = extractvalue [40 x i32] %many, 39

  %r9 = call i32 @pass_scalars(i32 %seed, i32 %lane)
  %r10 = call i32 @implicit_inputs()
  %r11 = call i32 @preserving(i32 %word)
  %r12 = call i32 @tail_calling(i32 %word)
  %depth = urem i32 %lane, 5
  %r13 = call i32 @recursive(i32 %depth)
  %either = select i1 %flag, ptr @tail_calling, ptr @preserving
  %is_shallow = icmp ult i32 %depth, 2
  %callee = select i1 %is_shallow, ptr @recursive, ptr %either
  %r14 = call i32 %callee(i32 %depth)

  %v0 = insertelement <16 x i32> zeroinitializer, i32 %r0, i32 0
  %v1 = insertelement <16 x i32> %v0, i32 %r1, i32 1
  %v2 = insertelement <16 x i32> %v1, i32 %r2, i32 2
  %v3 = insertelement <16 x i32> %v2, i32 %r3, i32 3
  %v4 = insertelement <16 x i32> %v3, i32 %r4, i32 4
  %v5 = insertelement <16 x i32> %v4, i32 %r5, i32 5
  %v6 = insertelement <16 x i32> %v5, i32 %r6, i32 6
  %v7 = insertelement <16 x i32> %v6, i32 %r7, i32 7
  %v8 = insertelement <16 x i32> %v7, i32 %r8, i32 8
  %v9 = insertelement <16 x i32> %v8, i32 %r9, i32 9
  %v10 = insertelement <16 x i32> %v9, i32 %r10, i32 10
  %v11 = insertelement <16 x i32> %v10, i32 %r11, i32 11
  %v12 = insertelement <16 x i32> %v11, i32 %r12, i32 12
  %v13 = insertelement <16 x i32> %v12, i32 %r13, i32 13
  %v14 = insertelement <16 x i32> %v13, i32 %r14, i32 14
  %row = getelementptr <16 x i32>, ptr addrspace(1) %out, i32 %lane
  store <16 x i32> %v14, ptr addrspace(1) %row
  ret void
}
