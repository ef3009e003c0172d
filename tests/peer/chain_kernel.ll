; The first of three modules that call each other in turn. It keeps 64 values in SGPRs across its calls.
target triple = "amdgcn-amd-amdhsa"

@cell = internal addrspace(3) global i32 poison

declare hidden i32 @tail_relay(i32)
declare hidden i32 @pressed_relay(i32, ptr)
declare hidden i32 @weak_relay(i32)

; llc's code finds the variable in a table, by the kernel's number in s15.
define hidden i32 @read_cell() {
  %value = load volatile i32, ptr addrspace(3) @cell
  ret i32 %value
}

define amdgpu_kernel void @main(ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="1,128" {
  ; llc sizes a kernel's registers by its own module alone.
  call void asm sideeffect "", "~{v127},~{s99}"()
  store volatile i32 4321, ptr addrspace(3) @cell
  %low = load <32 x i32>, ptr addrspace(1) %out
  %upper = getelementptr <32 x i32>, ptr addrspace(1) %out, i32 1
  %high = load <32 x i32>, ptr addrspace(1) %upper
  %first = call i32 @tail_relay(i32 5)
  %second = call i32 @pressed_relay(i32 %first, ptr @read_cell)
  %third = call i32 @weak_relay(i32 %second)
  %new_high = insertelement <32 x i32> %high, i32 %third, i32 0
  store <32 x i32> %new_high, ptr addrspace(1) %out
  store <32 x i32> %low, ptr addrspace(1) %upper
  ret void
}
