# Rewrites a code object as the last step of its build. For a HIP library or program, the step is the same.
GCNREWRITE ?= gcnrewrite
CLANG ?= clang-22

spmv.hsaco: ../spmv.cl
	$(CLANG) --target=amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib -O3 $< -o $@
	$(GCNREWRITE) $@ $@

# If the rewrite fails, the next make must not take the file for finished.
.DELETE_ON_ERROR:
