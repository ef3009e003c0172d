; The end of the chain. calls.sh replaces CODE and CLOBBERS to overwrite nearly every SGPR, and v0 to v39.
target triple = "amdgcn-amd-amdhsa"

declare ptr addrspace(4) @llvm.amdgcn.queue.ptr()

define hidden i32 @overwrite(i32 %x) {
  %queue = call ptr addrspace(4) @llvm.amdgcn.queue.ptr()
  %address = ptrtoint ptr addrspace(4) %queue to i64
  %high = lshr i64 %address, 32
  %both = xor i64 %address, %high
  %folded = trunc i64 %both to i32
  %result = add i32 %x, %folded
  call void asm sideeffect "CODE", "CLOBBERS"()
  ret i32 %result
}

define weak_odr hidden i32 @increment(i32 %x) {
  call void asm sideeffect "CODE", "CLOBBERS"()
  %result = add i32 %x, 1
  ret i32 %result
}
