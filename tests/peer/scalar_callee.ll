; llc-22 doesn't compile this: it looks for so many inreg arguments in other registers than llc-19 does.
target triple = "amdgcn-amd-amdhsa"

define hidden i32 @scalar_arguments(i32 inreg %a, i32 %x, i64 inreg %b, <4 x i32> inreg %c) {
  %high = lshr i64 %b, 32
  %d = trunc i64 %high to i32
  %e = extractelement <4 x i32> %c, i32 3
  %f = mul i32 %a, %x
  %g = add i32 %f, %d
  %h = xor i32 %g, %e
  ret i32 %h
}
