; One function for each part of the calling convention. callers.ll calls them.
target triple = "amdgcn-amd-amdhsa"

%record = type { i8, i32, <2 x i16>, double }

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workitem.id.y()
declare i32 @llvm.amdgcn.workitem.id.z()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
declare i32 @llvm.vector.reduce.xor.v32i32(<32 x i32>)
declare hidden i32 @call_back(i32)

define hidden signext i8 @small_types(i1 zeroext %flag, i8 signext %byte, i16 %short, half %h, <3 x i8> %bytes,
                                      <3 x i16> %shorts, <2 x half> %halves) {
  %from_half = fptosi half %h to i8
  %second_half = extractelement <2 x half> %halves, i32 1
  %from_halves = fptosi half %second_half to i8
  %last_byte = extractelement <3 x i8> %bytes, i32 2
  %last_short = extractelement <3 x i16> %shorts, i32 2
  %middle_short = extractelement <3 x i16> %shorts, i32 1
  %a = add i16 %short, %last_short
  %b = mul i16 %a, %middle_short
  %c = trunc i16 %b to i8
  %d = select i1 %flag, i8 %byte, i8 %last_byte
  %e = add i8 %c, %d
  %f = xor i8 %e, %from_half
  %g = sub i8 %f, %from_halves
  ret i8 %g
}

; The i64 straddles the last register and the stack.
define hidden i64 @stack_arguments([30 x i32] %filler, i64 %straddling, i8 %byte, i128 %wide) {
  %last = extractvalue [30 x i32] %filler, 29
  %a = zext i32 %last to i64
  %b = zext i8 %byte to i64
  %top = lshr i128 %wide, 48
  %c = trunc i128 %top to i64
  %d = mul i64 %straddling, %a
  %e = add i64 %d, %b
  %f = xor i64 %e, %c
  ret i64 %f
}

define hidden %record @aggregates(%record %in, ptr addrspace(5) byval(%record) align 8 %copy,
                                  ptr addrspace(5) byref(i32) %reference) {
  %field = getelementptr %record, ptr addrspace(5) %copy, i32 0, i32 1
  %copied = load i32, ptr addrspace(5) %field
  store volatile i32 0, ptr addrspace(5) %field
  %referred = load i32, ptr addrspace(5) %reference
  %own = extractvalue %record %in, 1
  %a = mul i32 %own, %copied
  %b = add i32 %a, %referred
  %out = insertvalue %record %in, i32 %b, 1
  ret %record %out
}

define hidden void @explicit_result(ptr addrspace(5) sret(i64) %result, i32 %x) {
  %wide = sext i32 %x to i64
  %product = mul i64 %wide, -123456789
  store i64 %product, ptr addrspace(5) %result
  ret void
}

define hidden [40 x i32] @hidden_result(i32 %x, i32 %y) {
  %first = insertvalue [40 x i32] zeroinitializer, i32 %x, 0
  %both = insertvalue [40 x i32] %first, i32 %y, 39
  ret [40 x i32] %both
}

define hidden i32 @two_scalars(i32 inreg %a, i32 %x, i32 inreg %b) {
  %product = mul i32 %a, %x
  %result = sub i32 %product, %b
  ret i32 %result
}

define hidden i32 @implicit_inputs() {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %grid_field = getelementptr i8, ptr addrspace(4) %packet, i64 12
  %grid = load i32, ptr addrspace(4) %grid_field
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %groups = load i32, ptr addrspace(4) %hidden
  %a = mul i32 %x, 1000003
  %b = mul i32 %y, 10007
  %c = mul i32 %z, 101
  %d = add i32 %a, %b
  %e = add i32 %d, %c
  %f = mul i32 %e, %grid
  %g = add i32 %f, %group
  %h = xor i32 %g, %groups
  ret i32 %h
}

; Keeps 32 values across a call of its own, in a realigned frame, with only some lanes active.
define hidden i32 @preserving(i32 %x) {
entry:
  %table = alloca <32 x i32>, align 128, addrspace(5)
  %one = insertelement <32 x i32> poison, i32 %x, i32 0
  %all = shufflevector <32 x i32> %one, <32 x i32> poison, <32 x i32> zeroinitializer
  store volatile <32 x i32> %all, ptr addrspace(5) %table
  %slot = and i32 %x, 31
  %item = getelementptr i32, ptr addrspace(5) %table, i32 %slot
  %address = ptrtoint ptr addrspace(5) %table to i32
  %misalignment = and i32 %address, 127
  store volatile i32 %misalignment, ptr addrspace(5) %item
  %kept = load volatile <32 x i32>, ptr addrspace(5) %table
  %is_odd = trunc i32 %x to i1
  br i1 %is_odd, label %call, label %done
call:
  %answer = call i32 @call_back(i32 %x)
  br label %done
done:
  %extra = phi i32 [ 5, %entry ], [ %answer, %call ]
  %folded = call i32 @llvm.vector.reduce.xor.v32i32(<32 x i32> %kept)
  %result = add i32 %folded, %extra
  ret i32 %result
}

define hidden i32 @tail_calling(i32 %x) {
  %next = mul i32 %x, 3
  %result = tail call i32 @call_back(i32 %next)
  ret i32 %result
}

define i32 @recursive(i32 %depth) {
entry:
  %is_last = icmp eq i32 %depth, 0
  br i1 %is_last, label %done, label %deeper
deeper:
  %less = sub i32 %depth, 1
  %below = call i32 @recursive(i32 %less)
  %scaled = mul i32 %below, 7
  %sum = xor i32 %scaled, %depth
  br label %done
done:
  %result = phi i32 [ 1, %entry ], [ %sum, %deeper ]
  ret i32 %result
}
