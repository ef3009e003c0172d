; The middle of the chain, which must keep for its caller what its callee overwrites.
target triple = "amdgcn-amd-amdhsa"

@table = protected addrspace(1) global <32 x i32> <i32 3, i32 10, i32 31, i32 66, i32 115, i32 178, i32 255, i32 346,
    i32 451, i32 570, i32 703, i32 850, i32 1011, i32 1186, i32 1375, i32 1578,
    i32 1795, i32 2026, i32 2271, i32 2530, i32 2803, i32 3090, i32 3391, i32 3706,
    i32 4035, i32 4378, i32 4735, i32 5106, i32 5491, i32 5890, i32 6303, i32 6730>

declare hidden i32 @overwrite(i32)

; The linker keeps the copy of chain_leaf.ll, which comes first.
define linkonce_odr hidden i32 @increment(i32 %x) noinline {
  %result = add i32 %x, 1
  ret i32 %result
}

define hidden i32 @tail_relay(i32 %x) {
  %result = tail call i32 @overwrite(i32 %x)
  ret i32 %result
}

define hidden i32 @weak_relay(i32 %x) {
  %next = call i32 @increment(i32 %x)
  %result = mul i32 %next, %x
  ret i32 %result
}

define hidden i32 @pressed_relay(i32 %x, ptr %call_back) {
  %kept = load <32 x i32>, ptr addrspace(1) @table, !amdgpu.noclobber !{}
  %answer = call i32 @overwrite(i32 %x)
  %from_lds = call i32 %call_back()
  %folded = call i32 @llvm.vector.reduce.add.v32i32(<32 x i32> %kept)
  %sum = add i32 %answer, %folded
  %result = xor i32 %sum, %from_lds
  ret i32 %result
}

declare i32 @llvm.vector.reduce.add.v32i32(<32 x i32>)
