; LLVM 22 can no longer write code object version 2, so scale.co is kept beside its source:
;   llc-14 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 --amdhsa-code-object-version=2 -filetype=obj scale.ll -o scale.o
;   ld.lld-22 -shared scale.o -o scale.co

@cache = internal addrspace(3) global [64 x i32] undef

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @scale(i32 %factor, i32 addrspace(1)* %values) !reqd_work_group_size !0 {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, i32 addrspace(1)* %values, i32 %lane
  %value = load i32, i32 addrspace(1)* %place
  %scaled = mul i32 %value, %factor
  %slot = getelementptr [64 x i32], [64 x i32] addrspace(3)* @cache, i32 0, i32 %lane
  store volatile i32 %scaled, i32 addrspace(3)* %slot
  store i32 %scaled, i32 addrspace(1)* %place
  ret void
}

define amdgpu_kernel void @clear(i32 addrspace(1)* %values) {
  store i32 0, i32 addrspace(1)* %values
  ret void
}

!0 = !{i32 64, i32 2, i32 1}
