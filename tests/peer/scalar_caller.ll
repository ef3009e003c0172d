; Only amdcc compiles this: llc-19's callers put inreg arguments where its own callees don't look for them.
target triple = "amdgcn-amd-amdhsa"

declare hidden i32 @scalar_arguments(i32 inreg, i32, i64 inreg, <4 x i32> inreg)

define hidden i32 @pass_scalars(i32 %seed, i32 %lane) {
  %seeds = insertelement <4 x i32> zeroinitializer, i32 %seed, i32 3
  %result = call i32 @scalar_arguments(i32 inreg %seed, i32 %lane, i64 inreg 81985529216486895, <4 x i32> inreg %seeds)
  ret i32 %result
}
