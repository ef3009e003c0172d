; Only amdcc compiles this: llc's callers put inreg arguments where its own callees don't look for them.
target triple = "amdgcn-amd-amdhsa"

declare hidden i32 @scalar_arguments(i32 inreg, i32, i64 inreg, <4 x i32> inreg)
declare hidden i32 @two_scalars(i32 inreg, i32, i32 inreg)

define hidden i32 @pass_scalars(i32 %seed, i32 %lane) {
  %seeds = insertelement <4 x i32> zeroinitializer, i32 %seed, i32 3
  %mixed = call i32 @two_scalars(i32 inreg %seed, i32 %lane, i32 inreg 12345)
  %result = call i32 @scalar_arguments(i32 inreg %seed, i32 %mixed, i64 inreg 81985529216486895, <4 x i32> inreg %seeds)
  ret i32 %result
}
